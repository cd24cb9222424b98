// C = alpha op(A) op(B) + beta C, column-major as in BLAS. A block of DX x DY threads owns BM x BN
// of C. In each step it does BK rank-1 updates from shared tiles, while the next tiles are on their
// way into registers.
#include "operand.cuh"

using A = Operand<BM, OP_A != 0, OP_A == 2, XA, YA, RUN_A>;
using B = Operand<BN, OP_B == 0, OP_B == 2, XB, YB, RUN_B>;
constexpr int kTileOfA = BK * kPitch<BM>, kTiles = kTileOfA + BK * kPitch<BN>;

// A thread's TM rows are runs of RUN_M, DX runs apart, so that a warp reads a tile's row in wide
// accesses without bank conflicts. Its columns are dealt in the same way.
struct Factors {
  Run<RUN_M> a[TM / RUN_M];
  Run<RUN_N> b[TN / RUN_N];

  __device__ __forceinline__ void read(const ELEMENT* tiles, int depth, int x, int y) {
    const auto* as = reinterpret_cast<const Run<RUN_M>*>(tiles + depth * kPitch<BM>);
    const auto* bs = reinterpret_cast<const Run<RUN_N>*>(tiles + kTileOfA + depth * kPitch<BN>);
#pragma unroll
    for (int i = 0; i < TM / RUN_M; ++i) a[i] = as[x + i * DX];
#pragma unroll
    for (int j = 0; j < TN / RUN_N; ++j) b[j] = bs[y + j * DY];
  }

  // Down one column and up the next, so that each multiply-add reuses a factor of the one before.
  __device__ __forceinline__ void update(ELEMENT (&sums)[TN][TM]) const {
#pragma unroll
    for (int j = 0; j < TN; ++j) {
#pragma unroll
      for (int step = 0; step < TM; ++step) {
        const int i = j % 2 ? TM - 1 - step : step;
        add_product(sums[j][i], a[i / RUN_M].at[i % RUN_M], b[j / RUN_N].at[j % RUN_N]);
      }
    }
  }
};

// Where it can, a warp is 8 x 4 threads, in which each lane has its A in common with one neighbour
// and its B with another. Shared memory serves a wide read in fewer passes when lanes pair up.
__device__ __forceinline__ int2 place_in_block() {
  const int thread = threadIdx.x, warp = thread / 32, lane = thread % 32;
  if (DX % 8 || DY % 4) return {thread % DX, thread / DX};
  constexpr int down = (DX + 7) / 8;
  return {warp % down * 8 + lane / 2 % 8, warp / down * 4 + lane / 16 * 2 + lane % 2};
}

// As in BLAS, a beta of zero leaves C unread, so it may hold anything.
__device__ __forceinline__ void store(ELEMENT* c, const ELEMENT (&sums)[TN][TM], int top, int left,
                                      int m, int n, Scale alpha, Scale beta) {
#pragma unroll
  for (int j = 0; j < TN; ++j) {
    const int column = left + j / RUN_N * RUN_N * DY + j % RUN_N;
#pragma unroll
    for (int i = 0; i < TM; i += RUN_C) {
      const int row = top + i / RUN_M * RUN_M * DX + i % RUN_M;
      if (row >= m || column >= n) continue;
      auto* place = reinterpret_cast<Run<RUN_C>*>(c + size_t(column) * m + row);
      Run<RUN_C> before{}, after{};
      if (!is_zero(beta)) before = *place;
#pragma unroll
      for (int v = 0; v < RUN_C; ++v) {
        add_product(after.at[v], element_of(beta), before.at[v]);
        add_product(after.at[v], element_of(alpha), sums[j][i + v]);
      }
      *place = after;
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS ? BLOCKS : 1)
    gemm(ELEMENT* __restrict__ c, const ELEMENT* __restrict__ a, const ELEMENT* __restrict__ b,
         int m, int n, int k, Scale alpha, Scale beta) {
  extern __shared__ __align__(16) unsigned char shared[];
  const int top = blockIdx.x * BM, left = blockIdx.y * BN;
  const int2 place = place_in_block();
  A as(a, m, top, k);
  B bs(b, n, left, k);
  const bool inside = as.spans_tile() && bs.spans_tile();

  ELEMENT* const first = reinterpret_cast<ELEMENT*>(shared);
  ELEMENT sums[TN][TM] = {};
  Factors factors[2];
  as.fetch<true>(k), bs.fetch<true>(k);
  as.stash(first), bs.stash(first + kTileOfA);
  __syncthreads();
  factors[0].read(first, 0, place.x, place.y);

  int offset = 0;
#pragma unroll 1
  for (int k_left = k - BK; k_left > -BK; k_left -= BK) {
    if (inside && k_left >= BK) {
      as.fetch<false>(k_left), bs.fetch<false>(k_left);
    } else {
      as.fetch<true>(k_left), bs.fetch<true>(k_left);
    }
#pragma unroll
    for (int depth = 0; depth < BK; ++depth) {
      // The tiles change before the last update, whose arithmetic then hides the first new read.
      if (depth == BK - 1) {
        if (BUFFERS == 1) __syncthreads();
        else offset ^= kTiles;
        as.stash(first + offset), bs.stash(first + offset + kTileOfA);
        __syncthreads();
      }
      factors[(depth + 1) % 2].read(first + offset, (depth + 1) % BK, place.x, place.y);
      factors[depth % 2].update(sums);
    }
  }
  store(c, sums, top + place.x * RUN_M, left + place.y * RUN_N, m, n, alpha, beta);
}
