// Two warps hand rows over through one slot, guarded by two mbarriers alone.
#include <acta/primitives.cuh>

extern "C" __global__ void mbarrier(int* out, const int* x) {
  __shared__ acta::Mbarrier full, empty;
  __shared__ int slot[32];
  if (threadIdx.x == 0) {
    acta::mbarrier_init(&full, 32);
    acta::mbarrier_init(&empty, 32);
    acta::mbarrier_init_fence();
  }
  __syncthreads();
  const unsigned lane = acta::lane_index();
  for (int row = 0; row < ROWS; ++row) {
    if (acta::warp_index() == 0) {
      acta::mbarrier_wait(&empty, (row + 1) % 2);
      slot[lane] = x[32 * row + lane];
      acta::mbarrier_arrive(&full);
    } else {
      acta::mbarrier_wait(&full, row % 2);
      out[32 * row + lane] = slot[lane];
      acta::mbarrier_arrive(&empty);
    }
  }
}
