// A 2-D convolution without padding, as a cross-correlation. A thread takes ROWS outputs of one
// column. Their windows overlap, so jamming them reads each input row once for all.
__constant__ float weights[SIDE][SIDE];

extern "C" __global__ void conv2d(float* __restrict__ out, const float* __restrict__ image,
                                  int height, int width) {
  const int x = blockIdx.x * 32 + threadIdx.x;
  const int top = (blockIdx.y * WARPS + threadIdx.y) * ROWS;
  if (x >= width) return;
  const size_t pitch = width + SIDE - 1;
  const float* corner = image + top * pitch + x;
#pragma acta unroll_and_jam(ROWS)
  for (int r = 0; r < ROWS; ++r) {
    if (top + r < height) {
      float sum = 0;
#pragma unroll
      for (int dy = 0; dy < SIDE; ++dy) {
#pragma unroll
        for (int dx = 0; dx < SIDE; ++dx) sum += weights[dy][dx] * corner[(r + dy) * pitch + dx];
      }
      out[(size_t)(top + r) * width + x] = sum;
    }
  }
}
