// One time step a launch. A thread updates ROWS cells along x, and L1 serves their neighbours.
#include "stencil.cuh"

// In 1-D a thread's cells lie a block apart, so that a warp's accesses are contiguous.
constexpr int kStride = DIMS == 1 ? THREADS : 1;
constexpr int kBlockZ = DIMS == 1 ? 1 : THREADS / LINES;

__device__ __forceinline__ void advance(real* __restrict__ to, const real* __restrict__ from,
                                        const Grid& grid, int x, int y, int z) {
  const long long first = grid.offset(x, y, z);
  const auto next = [&](int row) INLINED {
    return updated([&](int dx, int dy, int dz) INLINED {
      return from[first + grid.offset(row * kStride + dx, dy, dz)];
    });
  };
  const bool inner = within(y, grid.ny, kRadiusY) && within(z, grid.nz, kRadiusZ);
  if (inner && x >= kRadiusX && x + (ROWS - 1) * kStride < grid.nx - kRadiusX) {
    // With no branch between rows, all the loads are in flight together, and each is done once.
    real values[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; ++row) values[row] = next(row);
#pragma unroll
    for (int row = 0; row < ROWS; ++row) to[first + grid.offset(row * kStride, 0, 0)] = values[row];
    return;
  }
#pragma unroll 1
  for (int row = 0; row < ROWS && x + row * kStride < grid.nx; ++row) {
    const long long at = first + grid.offset(row * kStride, 0, 0);
    to[at] = inner && within(x + row * kStride, grid.nx, kRadiusX) ? next(row) : from[at];
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    one_step(real* result, real* spare, const real* initial, int nx, int ny, int nz, int steps,
             int launch) {
  const Grid grid{result, spare, initial, nx, DIMS == 3 ? ny : 1, DIMS >= 2 ? nz : 1, steps};
  const unsigned across = (grid.nz + kBlockZ - 1) / kBlockZ, down = (grid.ny + LINES - 1) / LINES;
  const int z = blockIdx.x % across * kBlockZ + threadIdx.x % kBlockZ;
  const int y = blockIdx.x / across % down * LINES + threadIdx.x / kBlockZ % LINES;
  const int x = blockIdx.x / across / down * ROWS * kStride + threadIdx.x % kStride;
  if (y < grid.ny && z < grid.nz) {
    advance(grid.written_at(launch + 1), grid.read_at(launch), grid, x, y, z);
  }
}
