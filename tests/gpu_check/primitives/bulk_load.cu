// Each block takes its row in by one bulk copy, and writes it out by ordinary stores.
#include <acta/primitives.cuh>

extern "C" __global__ void bulk_load(int* out, const int* x) {
  int* tile = reinterpret_cast<int*>(acta::dynamic_shared());
  __shared__ acta::Mbarrier landed;
  if (threadIdx.x == 0) {
    acta::mbarrier_init(&landed, 1);
    acta::mbarrier_init_fence();
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    acta::mbarrier_arrive_expect_tx(&landed, 4 * WORDS);
    acta::bulk_load(tile, x + blockIdx.x * WORDS, 4 * WORDS, &landed);
  }
  acta::mbarrier_wait(&landed, 0);
  for (int i = threadIdx.x; i < WORDS; i += blockDim.x) out[blockIdx.x * WORDS + i] = tile[i];
}
