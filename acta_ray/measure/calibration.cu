// The microbenchmarks of `acta calibrate`. The memory that they read holds zeros, which the
// compiler cannot know. Those that count cycles leave the count for each round in `cycles`.
#include <acta/primitives.cuh>

using u64 = unsigned long long;

constexpr unsigned kLineBytes = 128;

// An odd step visits every line of a power of two, and this one never the next line or DRAM page.
__device__ __forceinline__ unsigned next_line(unsigned line, unsigned lines) {
  return (line + 4099) & (lines - 1);
}

extern "C" __global__ void idle() {}

// Each address depends on the load before it. Loads bypass L1.
extern "C" __global__ void chase_loads(double* cycles, const char* memory, u64 lines, u64 rounds) {
  unsigned line = 0;
  const long long start = clock64();
  for (unsigned round = 0; round < rounds; ++round) {
    line = next_line(line, lines) + __ldcg((const unsigned*)(memory + line * kLineBytes));
  }
  *cycles = double(clock64() - start) / rounds + (line == ~0u);
}

extern "C" __global__ void read_plain(double* sink, const uint4* memory, u64 vectors) {
  const u64 stride = u64(gridDim.x) * blockDim.x;
  unsigned seen = 0;
#pragma unroll 4
  for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < vectors; i += stride) {
    const uint4 vector = __ldg(memory + i);
    seen |= vector.x | vector.y | vector.z | vector.w;
  }
  if (seen) *sink = seen;
}

extern "C" __global__ void sync_block(double* cycles, u64 rounds) {
  const long long start = clock64();
  for (unsigned round = 0; round < rounds; ++round) __syncthreads();
  if (threadIdx.x == 0) *cycles = double(clock64() - start) / rounds;
}

#if __CUDA_ARCH__ < 900

extern "C" __global__ void pass_barriers(double* cycles, u64 rounds) {
  const long long start = clock64();
  for (unsigned round = 0; round < rounds; ++round) __syncthreads();
  *cycles = double(clock64() - start) / rounds;
}

#else  // From here on a block has one thread. Its barrier follows its tile in shared memory.

__device__ __forceinline__ acta::Mbarrier* open_barrier(unsigned tile_bytes) {
  auto* barrier = reinterpret_cast<acta::Mbarrier*>(acta::dynamic_shared() + tile_bytes);
  acta::mbarrier_init(barrier, 1);
  acta::mbarrier_init_fence();
  return barrier;
}

// A round is one arrival and one wait.
extern "C" __global__ void pass_barriers(double* cycles, u64 rounds) {
  acta::Mbarrier* barrier = open_barrier(0);
  const long long start = clock64();
  for (unsigned round = 0; round < rounds; ++round) {
    acta::mbarrier_arrive(barrier);
    acta::mbarrier_wait(barrier, round % 2);
  }
  *cycles = double(clock64() - start) / rounds;
}

// A round issues `burst` copies of 16 bytes, and waits for them all.
extern "C" __global__ void chase_copies(double* cycles, const char* memory, u64 lines, u64 rounds,
                                        u64 burst) {
  acta::Mbarrier* barrier = open_barrier(16 * burst);
  unsigned line = 0;
  const long long start = clock64();
  for (unsigned round = 0; round < rounds; ++round) {
    acta::mbarrier_arrive_expect_tx(barrier, 16 * burst);
    for (unsigned copy = 0; copy < burst; ++copy, line = next_line(line, lines)) {
      acta::bulk_load(acta::dynamic_shared() + 16 * copy, memory + line * kLineBytes, 16, barrier);
    }
    acta::mbarrier_wait(barrier, round % 2);
  }
  *cycles = double(clock64() - start) / rounds;
}

// Each block keeps one copy in flight, so the grid decides the bytes in flight.
extern "C" __global__ void read_runs(const char* memory, u64 tile_bytes, u64 rounds) {
  acta::Mbarrier* barrier = open_barrier(tile_bytes);
  for (u64 round = 0; round < rounds; ++round) {
    const char* from = memory + (round * gridDim.x + blockIdx.x) * tile_bytes;
    acta::mbarrier_arrive_expect_tx(barrier, tile_bytes);
    acta::bulk_load(acta::dynamic_shared(), from, tile_bytes, barrier);
    acta::mbarrier_wait(barrier, round % 2);
  }
}

// The same with boxes of `rows` rows of 64 words, from an array that is 16 boxes wide.
extern "C" __global__ void read_boxes(const __grid_constant__ acta::TensorMap map, u64 rows,
                                      u64 rounds) {
  acta::Mbarrier* barrier = open_barrier(256 * rows);
  for (unsigned round = 0; round < rounds; ++round) {
    const unsigned box = round * gridDim.x + blockIdx.x;
    acta::mbarrier_arrive_expect_tx(barrier, 256 * rows);
    acta::tensor_load(acta::dynamic_shared(), map, box % 16 * 64, box / 16 * rows, barrier);
    acta::mbarrier_wait(barrier, round % 2);
  }
}

#endif
