// Each block takes its row in by ordinary loads, and writes it out by one bulk copy.
#include <acta/primitives.cuh>

extern "C" __global__ void bulk_store(int* out, const int* x) {
  int* tile = reinterpret_cast<int*>(acta::dynamic_shared());
  for (int i = threadIdx.x; i < WORDS; i += blockDim.x) tile[i] = x[blockIdx.x * WORDS + i];
  acta::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x != 0) return;
  acta::bulk_store(out + blockIdx.x * WORDS, tile, 4 * WORDS);
  acta::bulk_commit();
  acta::bulk_wait();
}
