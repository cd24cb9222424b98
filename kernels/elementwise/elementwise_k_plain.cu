// out = series(x), without TMA. A block takes one run, in which each thread keeps VECTORS 16-byte
// loads in flight.
#include <acta/float4.cuh>

#include "series.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    elementwise_k_plain(float* __restrict__ out, const float* __restrict__ x, long long n) {
  const long long at = (long long)blockIdx.x * (4 * THREADS * VECTORS);
  float4 a[VECTORS];
  acta::read_run<THREADS>(a, x, at, n);
#pragma unroll
  for (int v = 0; v < VECTORS; ++v) {
    acta::store4(out, at + 4 * (v * THREADS + threadIdx.x), n, series(a[v]));
  }
}
