// With STUCK, the barrier expects an arrival that never comes.
#include <acta/primitives.cuh>

extern "C" __global__ void deadlock(int* done) {
  __shared__ acta::Mbarrier barrier;
  if (threadIdx.x == 0) {
    acta::mbarrier_init(&barrier, blockDim.x + STUCK);
    acta::mbarrier_init_fence();
  }
  __syncthreads();
  acta::mbarrier_arrive(&barrier);
  acta::mbarrier_wait(&barrier, 0);
  done[threadIdx.x] = 1;
}
