// The heavier function of elementwise_k: the sum of x^p / (p + 1) for p up to DEGREE, by Horner.
#pragma once

#include <acta/float4.cuh>

__device__ __forceinline__ float4 series(float4 x) {
  float4 sum = acta::splat4(1.0f / (DEGREE + 1));
#pragma unroll
  for (int power = DEGREE - 1; power >= 0; --power) {
    sum = acta::fma4(sum, x, acta::splat4(1.0f / (power + 1)));
  }
  return sum;
}
