// One warpgroup multiplies 64 rows of A by N rows of B, each as long as the swizzle's span.
#include <acta/wgmma.cuh>

extern "C" __global__ void wgmma(float* out, const __grid_constant__ acta::TensorMap a,
                                 const __grid_constant__ acta::TensorMap b) {
  unsigned char* start = acta::dynamic_shared();
  unsigned char* tiles = start + (0u - acta::shared_address(start)) % 1024;
  __shared__ acta::Mbarrier landed;
  if (threadIdx.x == 0) {
    acta::mbarrier_init(&landed, 1);
    acta::mbarrier_init_fence();
    acta::mbarrier_arrive_expect_tx(&landed, (64 + N) * SPAN);
    acta::tensor_load(tiles, a, 0, 0, &landed);
    acta::tensor_load(tiles + 64 * SPAN, b, 0, 0, &landed);
  }
  __syncthreads();
  acta::mbarrier_wait(&landed, 0);
  const auto first = acta::wgmma_descriptor<SPAN>(acta::shared_address(tiles));
  float sums[N / 2];
  acta::wgmma_fence();
#pragma unroll
  for (int byte = 0; byte < SPAN; byte += 32) {
    acta::wgmma<ELEMENT>(sums, acta::wgmma_advance(first, byte),
                         acta::wgmma_advance(first, 64 * SPAN + byte), byte > 0);
  }
  acta::wgmma_commit();
  acta::wgmma_wait();
  acta::wgmma_pin(sums);
#pragma unroll
  for (int i = 0; i < N / 2; ++i) {
    out[acta::wgmma_row(threadIdx.x, i) * N + acta::wgmma_column(threadIdx.x, i)] = sums[i];
  }
}
