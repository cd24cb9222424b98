// C = A B, straight from global memory. A thread takes ROWS x COLUMNS entries, and jamming both
// loops makes them a register tile. Its columns lie 32 apart, so that a warp's loads coalesce.
extern "C" __global__ void matmul_jam(float* __restrict__ c, const float* __restrict__ a,
                                      const float* __restrict__ b, int m, int n, int k) {
  const int top = (blockIdx.y * WARPS + threadIdx.y) * ROWS;
  const int left = blockIdx.x * 32 * COLUMNS + threadIdx.x;
#pragma acta unroll_and_jam(ROWS)
  for (int r = 0; r < ROWS; ++r) {
#pragma acta unroll_and_jam(COLUMNS)
    for (int s = 0; s < COLUMNS; ++s) {
      const int row = top + r, column = left + 32 * s;
      if (row < m && column < n) {
        float sum = 0;
        for (int l = 0; l < k; ++l) sum += a[(size_t)row * k + l] * b[(size_t)l * n + column];
        c[(size_t)row * n + column] = sum;
      }
    }
  }
}
