// C = A B^T on Hopper's tensor cores, in bfloat16 or float16 with float32 sums. Blocks persist. In
// each, one thread of the last warpgroup feeds two queues, and the other warpgroups multiply: each
// takes its own rows of A's tile, and all of B's.
#include <acta/wgmma_queue.cuh>

#include "tiles.cuh"

using As = acta::WgmmaQueue<AQueue, CLUSTER_N>;  // blocks side by side need the same rows of A
using Bs = acta::WgmmaQueue<BQueue, CLUSTER_M>;

constexpr int kRowBytes = BK * sizeof(ELEMENT);
constexpr int kOwnRows = BM / CONSUMERS, kSlabs = kOwnRows / 64;  // a product has 64 rows
using Sums = float[BN / 2];

// With one consumer every thread has 255 registers already. Otherwise the consumers share what the
// producer leaves of the 65,536 / threads, rounded down to 8, that each thread is launched with.
constexpr unsigned kThreads = 128 * (CONSUMERS + 1), kLaunched = 65536 / kThreads / 8 * 8;
constexpr unsigned kProducerRegisters = CONSUMERS == 2 ? 40 : 32;
constexpr unsigned kConsumerRegisters =
    (kLaunched * (CONSUMERS + 1) - kProducerRegisters) / CONSUMERS / 8 * 8;

// One step's products run while the next step's are issued, so the tensor cores never drain.
__device__ __forceinline__ void multiply(Sums (&sums)[kSlabs], As& as, Bs& bs, int first_row,
                                         int k) {
#pragma unroll 1
  for (int at = 0; at < k; at += BK) {
    const unsigned long long a = as.take(first_row), b = bs.take();
    acta::wgmma_fence();
#pragma unroll
    for (int byte = 0; byte < kRowBytes; byte += 32) {
#pragma unroll
      for (int slab = 0; slab < kSlabs; ++slab) {
        acta::wgmma<ELEMENT>(sums[slab], acta::wgmma_advance(a, 64 * slab * kRowBytes + byte),
                             acta::wgmma_advance(b, byte), at > 0 || byte > 0);
      }
    }
    acta::wgmma_commit();
    acta::wgmma_wait<1>();
    if (at > 0) as.release(), bs.release();
  }
  acta::wgmma_wait<0>();
  as.release(), bs.release();
#pragma unroll
  for (int slab = 0; slab < kSlabs; ++slab) acta::wgmma_pin(sums[slab]);
}

__device__ __forceinline__ void store_directly(ELEMENT* c, int m, int pitch, int top, int left,
                                               const Sums& sums) {
  const unsigned thread = threadIdx.x % 128;
#pragma unroll
  for (int i = 0; i < BN / 2; i += 2) {
    const int row = top + acta::wgmma_row(thread, i), column = left + acta::wgmma_column(thread, i);
    if (row < m && column < pitch) {
      *reinterpret_cast<unsigned*>(c + size_t(row) * pitch + column) =
          acta::pack_pair<ELEMENT>(sums[i], sums[i + 1]);
    }
  }
  __syncwarp();  // the next product needs the warp whole
}

// A template, so that the way of storing that is not taken is not compiled.
template <int store_slots>
__device__ __forceinline__ void consume(unsigned warpgroup, ELEMENT* c,
                                        const acta::TensorMap& c_map, int m, int n, int k) {
  As as;
  Bs bs;
  acta::SumQueue<CQueue, 4 * CONSUMERS> cs;
  Sums sums[kSlabs];
  for_each_tile(m, n, [&](int top, int left) {
    multiply(sums, as, bs, warpgroup * kOwnRows, k);
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab) {
      const int row = top + warpgroup * kOwnRows + 64 * slab;
      if constexpr (store_slots > 0) {
        cs.send(c_map, left, row, sums[slab]);
      } else {
        store_directly(c, m, (n + 7) / 8 * 8, row, left, sums[slab]);
      }
    }
  });
  if constexpr (store_slots > 0) cs.drain();
}

__device__ __forceinline__ void produce(const acta::TensorMap& a, const acta::TensorMap& b, int m,
                                        int n, int k) {
  As as;
  Bs bs;
  for_each_tile(m, n, [&](int top, int left) {
#pragma unroll 1
    for (int at = 0; at < k; at += BK) as.push(a, at, top), bs.push(b, at, left);
  });
  as.drain(), bs.drain();
}

extern "C" __global__ void __launch_bounds__(kThreads, 1)
#if CLUSTER > 1
    __cluster_dims__(CLUSTER, 1, 1)
#endif
        gemm_hopper(ELEMENT* c, const __grid_constant__ acta::TensorMap c_map,
                    const __grid_constant__ acta::TensorMap a,
                    const __grid_constant__ acta::TensorMap b, int m, int n, int k) {
  if (threadIdx.x == 0) {
    As().open(4 * CONSUMERS), Bs().open(4 * CONSUMERS);
    acta::mbarrier_init_fence();
  }
  if (CLUSTER > 1) acta::cluster_sync();
  else __syncthreads();

  const unsigned warpgroup = acta::warpgroup_index();
  if (warpgroup == CONSUMERS) {
    if constexpr (CONSUMERS > 1) acta::shrink_registers<kProducerRegisters>();
    if (threadIdx.x == 128 * CONSUMERS) produce(a, b, m, n, k);
  } else {
    if constexpr (CONSUMERS > 1) acta::grow_registers<kConsumerRegisters>();
    consume<STORE_SLOTS>(warpgroup, c, c_map, m, n, k);
  }
}
