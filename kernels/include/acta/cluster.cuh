// What the blocks of a cluster do together. This file holds the contracts, as primitives.cuh does.
//
// A block's shared memory goes when it exits, so it must outlive every arrival and every copy that
// another block aims at it.
#pragma once

#include <acta/primitives.cuh>

namespace acta {

// This block's place in its cluster, with x fastest.
__device__ __forceinline__ unsigned cluster_rank();

// Waits for every thread of the cluster that has not exited. It must come between a block's
// mbarrier_init_fence() and any other block's use of those barriers.
__device__ __forceinline__ void cluster_sync();

// Arrives at the barrier that lies in block `rank_` where `barrier_` lies in this one. It gives up
// a slot that has been read; it does not publish this thread's writes to that block.
__device__ __forceinline__ void mbarrier_arrive_in(unsigned rank_, Mbarrier* barrier_);

// tensor_load into each block whose rank is a bit of `ranks_`, with one read of L2. The tile and
// the barrier lie at the same place in each, and each block announces its own bytes.
__device__ __forceinline__ void tensor_multicast(void* shared_, const TensorMap& map_, int x_,
                                                 int y_, Mbarrier* barrier_, unsigned short ranks_);

}  // namespace acta

#ifdef ACTA_EMULATOR
#include <acta/cluster_host.cuh>
#else
#include <acta/cluster_ptx.cuh>
#endif
