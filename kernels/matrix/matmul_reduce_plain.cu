// total += the sum of all the entries of A B, without TMA. A warp takes one row of A against four
// columns of B, which is stored transposed and comes through L1.
#include <acta/float4.cuh>
#include <acta/reduce.cuh>

extern "C" __global__ void __launch_bounds__(THREADS)
    matmul_reduce_plain(double* total, const float* __restrict__ a, const float* __restrict__ bt,
                        int m, int n, int k) {
  const long long row = (long long)blockIdx.x * (THREADS / 32) + threadIdx.x / 32;
  const long long pitch = acta::padded4(k);
  double sum = 0;
  for (int first = 0; first < n && row < m; first += 4) {
    float entries[4] = {};
    for (int at = 0; at < k; at += 4 * 32 * VECTORS) {
      float4 part[VECTORS], column[VECTORS];
      acta::read_run<32>(part, a + row * pitch, at, k);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        if (first + j >= n) break;
        acta::read_run<32>(column, bt + (first + j) * pitch, at, k);
#pragma unroll
        for (int v = 0; v < VECTORS; ++v) entries[j] = acta::dot4(part[v], column[v], entries[j]);
      }
    }
    sum += (double(entries[0]) + entries[1]) + (double(entries[2]) + entries[3]);
  }
  acta::add_block_sum(total, sum);
}
