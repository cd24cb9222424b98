// y = A x. A block takes ROWS rows at a time, and streams them in boxes of ROWS x COLUMNS. A tile
// of x stays while the boxes under it pass. Each warp sums its own rows.
#include <acta/float4.cuh>
#include <acta/queue.cuh>
#include <acta/reduce.cuh>

constexpr int kRowsPerWarp = ROWS / WARPS;

extern "C" __global__ void __launch_bounds__(32 * WARPS + 32, BLOCKS_PER_SM)
    matvec(float* y, const __grid_constant__ acta::TensorMap a, const float* x, int m, int k) {
  acta::open_queues();
  AQueue boxes;
  XQueue xs;
  if (acta::is_producer()) {
    acta::for_each_step<ROWS>(m, [&](int top) {
      for (int left = 0; left < k; left += COLUMNS) {
        if (left % TILE_X == 0) xs.push(x, left, k);
        boxes.push(a, left, top);
      }
    });
    return;
  }
  const int lane = threadIdx.x % 32, first_row = threadIdx.x / 32 * kRowsPerWarp;
  acta::for_each_step<ROWS>(m, [&](int top) {
    float sums[kRowsPerWarp] = {};
    for (int left = 0; left < k; left += COLUMNS) {
      const float4* weights = xs.peek<float4>() + left % TILE_X / 4;
      const float4* rows = boxes.peek<float4>() + first_row * (COLUMNS / 4);
      acta::for_each_index<COLUMNS / 4, 32>(lane, [&](unsigned i) {
        const float4 weight = weights[i];
#pragma unroll
        for (int r = 0; r < kRowsPerWarp; ++r) {
          sums[r] = acta::dot4(rows[r * (COLUMNS / 4) + i], weight, sums[r]);
        }
      });
      boxes.pop();
      if ((left + COLUMNS) % TILE_X == 0 || left + COLUMNS >= k) xs.pop();
    }
#pragma unroll
    for (int r = 0; r < kRowsPerWarp; ++r) {
      const float sum = acta::warp_sum(sums[r]);
      if (lane == 0 && top + first_row + r < m) y[top + first_row + r] = sum;
    }
  });
}
