// y = A x, without TMA. A warp takes one row, and x comes through L1.
#include <acta/float4.cuh>
#include <acta/reduce.cuh>

extern "C" __global__ void __launch_bounds__(THREADS)
    matvec_plain(float* y, const float* __restrict__ a, const float* __restrict__ x, int m, int k) {
  const long long row = (long long)blockIdx.x * (THREADS / 32) + threadIdx.x / 32;
  if (row >= m) return;
  const float* elements = a + row * acta::padded4(k);
  float sum = 0;
  for (int left = 0; left < k; left += 4 * 32 * VECTORS) {
    float4 part[VECTORS], weights[VECTORS];
    acta::read_run<32>(part, elements, left, k);
    acta::read_run<32>(weights, x, left, k);
#pragma unroll
    for (int v = 0; v < VECTORS; ++v) sum = acta::dot4(part[v], weights[v], sum);
  }
  sum = acta::warp_sum(sum);
  if (threadIdx.x % 32 == 0) y[row] = sum;
}
