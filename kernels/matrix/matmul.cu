// C = A B in float32, without tensor cores. A streams in boxes of ROWS x DEPTH_A. A box of B,
// DEPTH_B x COLUMNS, stays while those that it multiplies pass.
#include <acta/queue.cuh>

#include "outputs.cuh"

extern "C" __global__ void __launch_bounds__(256 + 32, BLOCKS_PER_SM)
    matmul(float* c, const __grid_constant__ acta::TensorMap a,
           const __grid_constant__ acta::TensorMap b, int m, int n, int k) {
  acta::open_queues();
  AQueue as;
  BQueue bs;
  // Neighbouring blocks share their rows of A, which the later ones then find in L2.
  const int across = (n + COLUMNS - 1) / COLUMNS, jobs = (m + ROWS - 1) / ROWS * across;
  for (int job = blockIdx.x; job < jobs; job += gridDim.x) {
    const int top = job / across * ROWS, left = job % across * COLUMNS;
    if (acta::is_producer()) {
      for (int at = 0; at < k; at += DEPTH_A) {
        if (at % DEPTH_B == 0) bs.push(b, left, at);
        as.push(a, at, top);
      }
      continue;
    }
    Outputs outputs;
    for (int at = 0; at < k; at += DEPTH_A) {
      const float4* rows_of_b = bs.peek<float4>() + at % DEPTH_B * (COLUMNS / 4);
      outputs.add_product<DEPTH_A>(as.peek<float4>(), rows_of_b);
      as.pop();
      if ((at + DEPTH_A) % DEPTH_B == 0 || at + DEPTH_A >= k) bs.pop();
    }
    outputs.store(c, top, left, m, n);
  }
}
