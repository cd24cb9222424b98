// From an 8-bit photograph to a blurred, motion-streaked brightness.

constexpr int ROW_THREADS = 32;  // a warp lies along a row

// Takes whole pixels, and looks up each channel at a different place in the table.
__global__ void decode(linear_array linear, const photo_array photo, const gamma_array gamma) {
  const int x = blockIdx.x * ROW_THREADS + threadIdx.x, y = blockIdx.y * ROWS + threadIdx.y;
  if (y >= photo.extent(0) || x >= photo.extent(1)) return;
  const auto pixel = photo[y][x];
  const float cover = pixel.a * (1.0f / 255);
  linear[y][x] = {cover * gamma[pixel.r], cover * gamma[pixel.g], cover * gamma[pixel.b]};
}

// A warp reads along rows, and all of it the same weight.
__global__ void blur(brightness_array brightness, const linear_array linear,
                     const weights_array weights) {
  const int x = blockIdx.x * ROW_THREADS + threadIdx.x, y = blockIdx.y * ROWS + threadIdx.y;
  const int height = linear.extent(0), taps = weights.size();
  if (y >= height || x >= linear.extent(1)) return;
  float sum = 0;
  for (int tap = 0; tap < taps; ++tap) {
    const auto pixel = linear[min(max(y + tap - taps / 2, 0), height - 1)][x];
    sum += weights[tap] * (0.25f * pixel.r + 0.625f * pixel.g + 0.125f * pixel.b);
  }
  brightness[y][x] = sum;
}

// A thread walks along a row, so a warp reads down a column: it wants the other order.
__global__ void streak(streaked_array streaked, const brightness_array brightness, float kept) {
  const int y = blockIdx.x * BLOCK + threadIdx.x;
  if (y >= brightness.extent(0)) return;
  float trail = 0;
  for (int x = 0; x < brightness.extent(1); ++x) {
    trail = kept * trail + (1 - kept) * brightness[y][x];
    streaked[y][x] = trail;
  }
}
