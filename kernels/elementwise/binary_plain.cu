// out = x * y and out = x + y, without TMA. A block takes one run, in which each thread keeps
// VECTORS 16-byte loads of each input in flight.
#include <acta/float4.cuh>

constexpr int kSpan = 4 * THREADS * VECTORS;

template <class Combine>
__device__ __forceinline__ void zip(float* out, const float* x, const float* y, long long n,
                                    Combine combine) {
  const long long at = (long long)blockIdx.x * kSpan;
  float4 a[VECTORS], b[VECTORS];
  acta::read_run<THREADS>(a, x, at, n);
  acta::read_run<THREADS>(b, y, at, n);
#pragma unroll
  for (int v = 0; v < VECTORS; ++v) {
    acta::store4(out, at + 4 * (v * THREADS + threadIdx.x), n, combine(a[v], b[v]));
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    elementwise_plain(float* __restrict__ out, const float* __restrict__ x,
                      const float* __restrict__ y, long long n) {
  zip(out, x, y, n, [](float4 a, float4 b) { return acta::mul4(a, b); });
}

extern "C" __global__ void __launch_bounds__(THREADS)
    sum_vectors_plain(float* __restrict__ out, const float* __restrict__ x,
                      const float* __restrict__ y, long long n) {
  zip(out, x, y, n, [](float4 a, float4 b) { return acta::add4(a, b); });
}
