// A cluster reverses a row: each block reads the shared memory of the block opposite.
#include <cooperative_groups.h>

extern "C" __global__ void __cluster_dims__(BLOCKS, 1, 1) cluster_launch(int* out, const int* x) {
  __shared__ int part[32];
  auto cluster = cooperative_groups::this_cluster();
  const int i = 32 * blockIdx.x + threadIdx.x;
  part[threadIdx.x] = x[i];
  cluster.sync();
  out[i] = cluster.map_shared_rank(part, BLOCKS - 1 - cluster.block_rank())[31 - threadIdx.x];
  cluster.sync();  // no block may leave while its memory is being read
}
