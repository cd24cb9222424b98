// An operand's way from global memory, through registers, into a shared tile of BK rows of `width`.
#pragma once

#include "numbers.cuh"

// The padding spreads a transposing store over the banks, and keeps every row aligned to 16 bytes.
template <int width>
constexpr int kPitch = width + 16 / sizeof(ELEMENT);

// The matrix is column-major, and its columns run along k if `along_k`. The block's threads cover
// its tile in patches of `x_threads` by `y_threads`, each taking `run` neighbours in a column. The
// columns' length is a multiple of `run`, so a run lies wholly inside the matrix or wholly outside.
template <int width, bool along_k, bool conjugated, int x_threads, int y_threads, int run>
class Operand {
  static constexpr int kDown = (along_k ? BK : width) / (x_threads * run);
  static constexpr int kAcross = (along_k ? width : BK) / y_threads;

 public:
  // `side` is m or n, and the block's tile starts at `first` along it.
  __device__ __forceinline__ Operand(const ELEMENT* matrix, int side, int first, int k)
      : x(threadIdx.x % x_threads * run),
        y(threadIdx.x / x_threads),
        pitch(along_k ? k : side),
        side_left(side - first),
        next(matrix + (along_k ? x + size_t(first + y) * pitch : first + x + size_t(y) * pitch)) {}

  __device__ __forceinline__ bool spans_tile() const { return side_left >= width; }

  // Loads the next tile. If `at_edge`, whatever lies outside the matrix is zero.
  template <bool at_edge>
  __device__ __forceinline__ void fetch(int k_left) {
    const int rows = along_k ? k_left : side_left, columns = along_k ? side_left : k_left;
#pragma unroll
    for (int j = 0; j < kAcross; ++j) {
#pragma unroll
      for (int i = 0; i < kDown; ++i) {
        const int row = i * x_threads * run, column = j * y_threads;
        held[j][i] = {};
        if (!at_edge || (x + row < rows && y + column < columns)) {
          held[j][i] = *reinterpret_cast<const Run<run>*>(next + size_t(column) * pitch + row);
        }
      }
    }
    next += along_k ? BK : size_t(BK) * pitch;
  }

  __device__ __forceinline__ void stash(ELEMENT* tile) const {
    tile += along_k ? x * kPitch<width> + y : y * kPitch<width> + x;
#pragma unroll
    for (int j = 0; j < kAcross; ++j) {
#pragma unroll
      for (int i = 0; i < kDown; ++i) {
        const int row = i * x_threads * run, column = j * y_threads;
        Run<run> values = held[j][i];
#pragma unroll
        for (int v = 0; v < run; ++v) {
          if (conjugated) values.at[v] = conjugate(values.at[v]);
          if (along_k) tile[(row + v) * kPitch<width> + column] = values.at[v];
        }
        if (!along_k) *reinterpret_cast<Run<run>*>(tile + column * kPitch<width> + row) = values;
      }
    }
  }

 private:
  const int x, y, pitch, side_left;
  const ELEMENT* next;
  Run<run> held[kAcross][kDown];
};
