// total += x . y, without TMA. A thread keeps VECTORS 16-byte loads of each array in flight.
#include <acta/float4.cuh>
#include <acta/reduce.cuh>

extern "C" __global__ void __launch_bounds__(THREADS)
    dot_plain(double* total, const float* __restrict__ x, const float* __restrict__ y,
              long long n) {
  constexpr long long kSpan = 4 * THREADS * VECTORS;
  float4 sums = acta::splat4(0);
  for (long long at = blockIdx.x * kSpan; at < n; at += gridDim.x * kSpan) {
    float4 a[VECTORS], b[VECTORS];
    acta::read_run<THREADS>(a, x, at, n);
    acta::read_run<THREADS>(b, y, at, n);
#pragma unroll
    for (int v = 0; v < VECTORS; ++v) sums = acta::fma4(a[v], b[v], sums);
  }
  acta::add_block_sum(total, acta::sum4<double>(sums));
}
