// What both stencil kernels share. The description defines REAL, DIMS, RADIUS, and UPDATE: the new
// value of a cell, in terms of u(dx, dy, dz). Cells within RADIUS of a face keep their values.
//
// Here x is the first axis and z the last, which is contiguous. A 2-D grid has no y, and a 1-D grid
// has only x; an absent axis has one cell and no radius.
#pragma once

using real = REAL;

// A lambda that was left as a function would put the arrays that it indexes in local memory.
#define INLINED __attribute__((always_inline))

constexpr int kRadiusX = RADIUS;
constexpr int kRadiusY = DIMS == 3 ? RADIUS : 0;
constexpr int kRadiusZ = DIMS >= 2 ? RADIUS : 0;

template <typename Neighbours>
__device__ __forceinline__ real updated(Neighbours u) {
  return UPDATE;
}

// Whether `at` is on an axis of `size` cells, and at least `margin` from both of its ends.
__device__ __forceinline__ bool within(int at, int size, int margin = 0) {
  return unsigned(at - margin) < unsigned(max(size - 2 * margin, 0));
}

struct Grid {
  real* result;
  real* spare;
  const real* initial;
  int nx, ny, nz, steps;

  // Times alternate between two arrays, so that the last lands in `result`. That is safe in any
  // legal order: whatever overwrites a value depends on all that read it.
  __device__ __forceinline__ real* written_at(int time) const {
    return (steps - time) & 1 ? spare : result;
  }
  __device__ __forceinline__ const real* read_at(int time) const {
    return time ? written_at(time) : initial;
  }
  __device__ __forceinline__ long long offset(int x, int y, int z) const {
    return DIMS == 1 ? x : (DIMS == 2 ? x : (long long)x * ny + y) * (long long)nz + z;
  }
};
