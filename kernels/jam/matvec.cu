// y = A x. A block takes ROWS rows, and jamming them reads each element of x once for all.
#include <acta/reduce.cuh>

extern "C" __global__ void matvec_jam(float* __restrict__ y, const float* __restrict__ a,
                                      const float* __restrict__ x, int m, int k) {
  __shared__ float by_warp[ROWS][THREADS / 32];
  const int first = blockIdx.x * ROWS;
  float sums[ROWS];
#pragma acta unroll_and_jam(ROWS)
  for (int r = 0; r < ROWS; ++r) {
    const float* row = a + (size_t)min(first + r, m - 1) * k;  // past the end, the last again
    float sum = 0;
    for (int j = threadIdx.x; j < k; j += THREADS) sum += row[j] * x[j];
    sums[r] = sum;
  }
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    const float sum = acta::warp_sum(sums[r]);
    if (threadIdx.x % 32 == 0) by_warp[r][threadIdx.x / 32] = sum;
  }
  __syncthreads();
  for (int r = threadIdx.x; r < ROWS && first + r < m; r += THREADS) {
    float sum = 0;
    for (int warp = 0; warp < THREADS / 32; ++warp) sum += by_warp[r][warp];
    y[first + r] = sum;
  }
}
