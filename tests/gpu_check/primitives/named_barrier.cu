// Two groups of warps each reverse a row, behind a barrier of their own.
#include <acta/primitives.cuh>

extern "C" __global__ void named_barrier(int* out, const int* x) {
  __shared__ int rows[2][GROUP];
  const int row = threadIdx.x / GROUP, column = threadIdx.x % GROUP;
  rows[row][column] = x[threadIdx.x];
  acta::named_barrier_sync(1 + row, GROUP);
  out[threadIdx.x] = rows[row][GROUP - 1 - column];
}
