// A warp holds 16 x 16 numbers as wgmma leaves its sums, and stores them as rows.
#include <acta/wgmma.cuh>

extern "C" __global__ void store_matrices(ELEMENT* out, const float* x) {
  __shared__ __align__(16) ELEMENT tile[16 * 16];
  const unsigned lane = threadIdx.x;
  unsigned pairs[4];
  for (int i = 0; i < 4; ++i) {
    const float* own = x + 16 * acta::wgmma_row(lane, 2 * i) + acta::wgmma_column(lane, 2 * i);
    pairs[i] = acta::pack_pair<ELEMENT>(own[0], own[1]);
  }
  acta::store_matrices(tile + lane % 16 * 16 + lane / 16 * 8, pairs[0], pairs[1], pairs[2],
                       pairs[3]);
  __syncwarp();
  for (int i = lane; i < 16 * 16; i += 32) out[i] = tile[i];
}
