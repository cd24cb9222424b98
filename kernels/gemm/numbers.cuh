// Arithmetic that reads the same on real and complex elements.
#pragma once

// A scalar argument. For real elements its imaginary part is ignored.
struct Scale {
  REAL x, y;
};

// Neighbours that move as one access.
template <int count>
struct alignas(count * sizeof(ELEMENT)) Run {
  ELEMENT at[count];
};

#if COMPLEX

__device__ __forceinline__ ELEMENT element_of(Scale scale) { return {scale.x, scale.y}; }
__device__ __forceinline__ bool is_zero(Scale scale) { return scale.x == 0 && scale.y == 0; }
__device__ __forceinline__ ELEMENT conjugate(ELEMENT a) { return {a.x, -a.y}; }

__device__ __forceinline__ void add_product(ELEMENT& sum, ELEMENT a, ELEMENT b) {
  sum.x = fma(a.x, b.x, fma(-a.y, b.y, sum.x));
  sum.y = fma(a.x, b.y, fma(a.y, b.x, sum.y));
}

#else

__device__ __forceinline__ ELEMENT element_of(Scale scale) { return scale.x; }
__device__ __forceinline__ bool is_zero(Scale scale) { return scale.x == 0; }
__device__ __forceinline__ ELEMENT conjugate(ELEMENT a) { return a; }

__device__ __forceinline__ void add_product(ELEMENT& sum, ELEMENT a, ELEMENT b) {
  sum = fma(a, b, sum);
}

#endif
