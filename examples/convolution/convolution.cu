// Filters an image that already has its border. Each block stages its tile in shared memory, and
// each thread computes ROWS pixels of one column.
__constant__ float filter[FILTER][FILTER];

__global__ void convolve(float* out, const float* __restrict__ image, int height, int width) {
  extern __shared__ float tile[];
  const int top = blockIdx.y * BLOCK_Y * ROWS, left = blockIdx.x * BLOCK_X;
  const int image_height = height + FILTER - 1, image_width = width + FILTER - 1;

  for (int y = threadIdx.y; y < TILE_HEIGHT && top + y < image_height; y += BLOCK_Y)
    for (int x = threadIdx.x; x < TILE_WIDTH && left + x < image_width; x += BLOCK_X)
      tile[y * TILE_WIDTH + x] = image[(top + y) * image_width + left + x];
  __syncthreads();

  for (int row = 0; row < ROWS; ++row) {
    const int y = row * BLOCK_Y + threadIdx.y, x = threadIdx.x;
    if (top + y >= height || left + x >= width) return;
    float sum = 0;
#pragma unroll
    for (int i = 0; i < FILTER; ++i)
#pragma unroll
      for (int j = 0; j < FILTER; ++j) sum += filter[i][j] * tile[(y + i) * TILE_WIDTH + x + j];
    out[(top + y) * width + left + x] = sum;
  }
}
