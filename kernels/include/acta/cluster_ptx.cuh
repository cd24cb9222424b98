// The GPU's side of cluster.cuh: PTX ISA 8.0, sm_90.
#pragma once

namespace acta {

__device__ __forceinline__ unsigned cluster_rank() {
  unsigned rank_;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank_));
  return rank_;
}

// Not the .aligned forms: one lane may have left its warp to initialise the barriers.
__device__ __forceinline__ void cluster_sync() {
  asm volatile("barrier.cluster.arrive.release;\nbarrier.cluster.wait.acquire;" ::: "memory");
}

// The default scope, the block. Releasing to the cluster would put a memory fence in every step.
__device__ __forceinline__ void mbarrier_arrive_in(unsigned rank_, Mbarrier* barrier_) {
  asm volatile(
      "{\n"
      ".reg .b32 theirs;\n"
      "mapa.shared::cluster.u32 theirs, %0, %1;\n"
      "mbarrier.arrive.shared::cluster.b64 _, [theirs];\n"
      "}" ::"r"(shared_address(barrier_)),
      "r"(rank_)
      : "memory");
}

__device__ __forceinline__ void tensor_multicast(void* shared_, const TensorMap& map_, int x_,
                                                 int y_, Mbarrier* barrier_,
                                                 unsigned short ranks_) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.tile.mbarrier::complete_tx::bytes"
      ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(shared_)),
      "l"(&map_), "r"(x_), "r"(y_), "r"(shared_address(barrier_)), "h"(ranks_)
      : "memory");
}

}  // namespace acta
