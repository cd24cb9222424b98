// Smooths each row of an image with a filter, in the conventions of Kernel Tuner.
__constant__ float weights[taps];

__global__ void smooth(float* out, const float* image, const float* global_weights, int width,
                       int height) {
  const int y = blockIdx.y * block_size_y + threadIdx.y;
  for (int tile = 0; tile < tile_size_x; ++tile) {
    const int x = (blockIdx.x * tile_size_x + tile) * block_size_x + threadIdx.x;
    if (x >= width || y >= height) return;
    const float* window = image + y * (width + taps - 1) + x;
    float sum = 0;
#pragma unroll loop_unroll_factor_taps
    for (int i = 0; i < taps; ++i) sum += window[i] * (use_cmem ? weights[i] : global_weights[i]);
    out[y * width + x] = sum;
  }
}
