// The order in which a persistent grid visits the tiles of C.
#pragma once

#include <acta/cluster.cuh>

// Calls `visit(top, left)` for this block's tiles. A job is a cluster's tiles, and jobs go down
// each column of a band of BAND rows before the next: those that run together then cover a squarish
// patch of C, and find most of their operands in L2. A block whose tile lies outside C still takes
// part, since its neighbour needs its half of the copies.
template <class Visit>
__device__ __forceinline__ void for_each_tile(int m, int n, Visit visit) {
  const unsigned down = (m - 1u) / (BM * CLUSTER_M) + 1, across = (n - 1u) / (BN * CLUSTER_N) + 1;
  const unsigned rank = CLUSTER > 1 ? acta::cluster_rank() : 0;
#pragma unroll 1
  for (unsigned job = blockIdx.x / CLUSTER; job < down * across; job += gridDim.x / CLUSTER) {
    const unsigned first = job / (BAND * across) * BAND, within = job - first * across;
    const unsigned rows = down - first < BAND ? down - first : BAND;
    visit(((first + within % rows) * CLUSTER_M + rank % CLUSTER_M) * BM,
          (within / rows * CLUSTER_N + rank / CLUSTER_M) * BN);
  }
}
