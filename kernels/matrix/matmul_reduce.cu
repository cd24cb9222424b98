// total += the sum of all the entries of A B, for a narrow B that is stored transposed. A job is
// ROWS rows of A against four columns of B. A streams in boxes of ROWS x DEPTH_A, and a box of B,
// 4 x DEPTH_B, stays while those that it multiplies pass.
#include <acta/float4.cuh>
#include <acta/queue.cuh>
#include <acta/reduce.cuh>

constexpr int kRowsPerWarp = ROWS / WARPS;

extern "C" __global__ void __launch_bounds__(32 * WARPS + 32, BLOCKS_PER_SM)
    matmul_reduce(double* total, const __grid_constant__ acta::TensorMap a,
                  const __grid_constant__ acta::TensorMap bt, int m, int n, int k) {
  acta::open_queues();
  AQueue as;
  BQueue bs;
  const int lane = threadIdx.x % 32, first_row = threadIdx.x / 32 * kRowsPerWarp;
  const int across = (n + 3) / 4, jobs = (m + ROWS - 1) / ROWS * across;
  double sum = 0;
  for (int job = blockIdx.x; job < jobs; job += gridDim.x) {
    if (acta::is_producer()) {
      for (int at = 0; at < k; at += DEPTH_A) {
        if (at % DEPTH_B == 0) bs.push(bt, at, job % across * 4);
        as.push(a, at, job / across * ROWS);
      }
      continue;
    }
    float entries[kRowsPerWarp][4] = {};
    for (int at = 0; at < k; at += DEPTH_A) {
      const float4* columns = bs.peek<float4>() + at % DEPTH_B / 4;
      const float4* rows = as.peek<float4>() + first_row * (DEPTH_A / 4);
      acta::for_each_index<DEPTH_A / 4, 32>(lane, [&](unsigned i) {
        const int inside = k - at - 4 * i;  // both maps take in the padding, which must not count
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          float4 column = columns[j * (DEPTH_B / 4) + i];
          column.y = inside > 1 ? column.y : 0;
          column.z = inside > 2 ? column.z : 0;
          column.w = inside > 3 ? column.w : 0;
#pragma unroll
          for (int r = 0; r < kRowsPerWarp; ++r) {
            entries[r][j] = acta::dot4(rows[r * (DEPTH_A / 4) + i], column, entries[r][j]);
          }
        }
      });
      as.pop();
      if ((at + DEPTH_A) % DEPTH_B == 0 || at + DEPTH_A >= k) bs.pop();
    }
#pragma unroll
    for (int r = 0; r < kRowsPerWarp; ++r) {
#pragma unroll
      for (int j = 0; j < 4; ++j) sum += entries[r][j];
    }
  }
  acta::add_block_sum(total, sum);
}
