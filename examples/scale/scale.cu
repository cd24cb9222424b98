// y = factor * x. acta defines BLOCK and ITEMS.
__global__ void scale(float* y, const float* x, float factor, int n) {
  for (int item = 0; item < ITEMS; ++item) {
    int i = (blockIdx.x * ITEMS + item) * BLOCK + threadIdx.x;
    if (i < n) y[i] = factor * x[i];
  }
}
