// The largest value of each row, one block a row.
#include <cmath>
#include <cub/block/block_reduce.cuh>

template <int Threads, cub::BlockReduceAlgorithm Algorithm>
__global__ void row_max(float* largest, const float* __restrict__ x, int columns) {
  using Reduce = cub::BlockReduce<float, Threads, Algorithm>;
  __shared__ typename Reduce::TempStorage storage;

  const float* row = x + size_t(blockIdx.x) * columns;
  float own = -INFINITY;
  for (int i = threadIdx.x; i < columns; i += Threads) own = fmaxf(own, row[i]);
  const float all = Reduce(storage).Reduce(own, [](float a, float b) { return fmaxf(a, b); });
  if (threadIdx.x == 0) largest[blockIdx.x] = all;
}
