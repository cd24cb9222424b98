// y = A x, with A in compressed sparse rows. LANES neighbouring threads share a row.
__global__ void spmv(float* y, const int* __restrict__ starts, const int* __restrict__ columns,
                     const float* __restrict__ values, const float* __restrict__ x, int rows) {
  const int thread = blockIdx.x * BLOCK + threadIdx.x;
  const int row = thread / LANES, lane = thread % LANES;

  float sum = 0;
  if (row < rows)
    for (int i = starts[row] + lane; i < starts[row + 1]; i += LANES)
      sum += values[i] * x[columns[i]];

  // Threads past the last row take part too, since the mask names the whole warp.
  for (int offset = LANES / 2; offset > 0; offset /= 2)
    sum += __shfl_down_sync(~0u, sum, offset, LANES);
  if (row < rows && lane == 0) y[row] = sum;
}
