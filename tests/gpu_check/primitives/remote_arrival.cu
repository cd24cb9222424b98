// No block of a cluster writes its row until each has arrived at its barrier.
#include <acta/cluster.cuh>

extern "C" __global__ void __cluster_dims__(BLOCKS, 1, 1) remote_arrival(int* out, const int* x) {
  __shared__ acta::Mbarrier met;
  if (threadIdx.x == 0) {
    acta::mbarrier_init(&met, BLOCKS);
    acta::mbarrier_init_fence();
  }
  acta::cluster_sync();
  if (threadIdx.x < BLOCKS) acta::mbarrier_arrive_in(threadIdx.x, &met);
  acta::mbarrier_wait(&met, 0);
  out[32 * acta::cluster_rank() + threadIdx.x] = x[32 * blockIdx.x + threadIdx.x];
}
