// Each block of a cluster sends one row to all, and writes out the row that the next block sent.
#include <acta/cluster.cuh>

extern "C" __global__ void __cluster_dims__(BLOCKS, 1, 1)
    multicast(int* out, const __grid_constant__ acta::TensorMap map) {
  int* rows = reinterpret_cast<int*>(acta::dynamic_shared());
  const int own = acta::cluster_rank(), next = (own + 1) % BLOCKS;
  __shared__ acta::Mbarrier landed;
  if (threadIdx.x == 0) {
    acta::mbarrier_init(&landed, 1);
    acta::mbarrier_init_fence();
  }
  acta::cluster_sync();
  if (threadIdx.x == 0) {
    acta::mbarrier_arrive_expect_tx(&landed, 128 * BLOCKS);
    acta::tensor_multicast(rows + 32 * own, map, 0, own, &landed, (1 << BLOCKS) - 1);
  }
  acta::mbarrier_wait(&landed, 0);
  out[32 * next + threadIdx.x] = rows[32 * next + threadIdx.x];
  acta::cluster_sync();  // no block leaves while its copy may be in flight to another
}
