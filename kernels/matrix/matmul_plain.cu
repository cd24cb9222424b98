// C = A B with matmul's arithmetic, without TMA. The next tiles wait in registers while the
// present ones are multiplied.
#include "outputs.cuh"

// A thread's share of a tile of `rows` x `columns`, on its way to shared memory.
template <int rows, int columns>
struct Staged {
  static constexpr int kAcross = columns / 4, kCount = rows * kAcross / 256;
  float4 vectors[kCount];

  __device__ __forceinline__ void fetch(const float* from, int top, int left, int height,
                                        int width) {
#pragma unroll
    for (int v = 0; v < kCount; ++v) {
      const int i = 256 * v + threadIdx.x, row = top + i / kAcross, at = left + i % kAcross * 4;
      const long long pitch = acta::padded4(width);
      const bool inside = row < height && at < width;
      vectors[v] = inside ? *reinterpret_cast<const float4*>(from + row * pitch + at)
                          : acta::splat4(0);
    }
  }

  __device__ __forceinline__ void put(float4* tile) const {
#pragma unroll
    for (int v = 0; v < kCount; ++v) tile[256 * v + threadIdx.x] = vectors[v];
  }
};

extern "C" __global__ void __launch_bounds__(256, BLOCKS_PER_SM)
    matmul_plain(float* c, const float* __restrict__ a, const float* __restrict__ b, int m, int n,
                 int k) {
  __shared__ float4 tile_a[ROWS * DEPTH / 4], tile_b[DEPTH * COLUMNS / 4];
  const int across = (n + COLUMNS - 1) / COLUMNS;
  const int top = blockIdx.x / across * ROWS, left = blockIdx.x % across * COLUMNS;
  Staged<ROWS, DEPTH> next_a;
  Staged<DEPTH, COLUMNS> next_b;
  Outputs outputs;
  next_a.fetch(a, top, 0, m, k);
  next_b.fetch(b, 0, left, k, n);
  for (int at = 0; at < k; at += DEPTH) {
    next_a.put(tile_a);
    next_b.put(tile_b);
    __syncthreads();
    next_a.fetch(a, top, at + DEPTH, m, k);
    next_b.fetch(b, at + DEPTH, left, k, n);
    outputs.add_product<DEPTH>(tile_a, tile_b);
    __syncthreads();
  }
  outputs.store(c, top, left, m, n);
}
