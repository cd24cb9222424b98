// One thread's part of a ROWS x COLUMNS block of C, which 16 x 16 threads hold in registers.
#pragma once

#include <acta/float4.cuh>

// Eight neighbouring lanes, which a 16-byte shared load serves together, read one address of A and
// consecutive ones of B. So neither tile needs padding or a swizzle.
struct Outputs {
  static constexpr int kRows = ROWS / 16, kVectors = COLUMNS / 64;
  const int row = threadIdx.x / 16, vector = threadIdx.x % 16;
  float4 sums[kRows][kVectors] = {};

  // Adds the product of a, ROWS x `depth`, and b, `depth` x COLUMNS. Both are dense, by rows.
  template <int depth>
  __device__ __forceinline__ void add_product(const float4* a, const float4* b) {
#pragma unroll 2
    for (int quad = 0; quad < depth / 4; ++quad) {
      float4 left[kRows];
#pragma unroll
      for (int r = 0; r < kRows; ++r) left[r] = a[(row + 16 * r) * (depth / 4) + quad];
#pragma unroll
      for (int j = 0; j < 4; ++j) {
#pragma unroll
        for (int v = 0; v < kVectors; ++v) {
          const float4 right = b[(4 * quad + j) * (COLUMNS / 4) + vector + 16 * v];
#pragma unroll
          for (int r = 0; r < kRows; ++r) {
            const float4 l = left[r];
            const float factor = j == 0 ? l.x : j == 1 ? l.y : j == 2 ? l.z : l.w;
            sums[r][v] = acta::fma4(acta::splat4(factor), right, sums[r][v]);
          }
        }
      }
    }
  }

  // C is dense, so its rows are aligned to 16 bytes only if n is a multiple of 4.
  __device__ __forceinline__ void store(float* c, int top, int left, int m, int n) const {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const long long line = top + row + 16 * r;
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        const int column = left + 4 * (vector + 16 * v);
        if (line >= m || column >= n) continue;
        float* to = c + line * n + column;
        const float4 sum = sums[r][v];
        if (n % 4 == 0) {
          *reinterpret_cast<float4*>(to) = sum;
          continue;
        }
        to[0] = sum.x;
        if (column + 1 < n) to[1] = sum.y;
        if (column + 2 < n) to[2] = sum.z;
        if (column + 3 < n) to[3] = sum.w;
      }
    }
  }
};
