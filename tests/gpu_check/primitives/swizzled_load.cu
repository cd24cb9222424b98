// Writes out a swizzled box of 16 rows just as it lies in shared memory.
#include <acta/primitives.cuh>

extern "C" __global__ void swizzled_load(int* out, const __grid_constant__ acta::TensorMap map) {
  unsigned char* start = acta::dynamic_shared();
  int* tile = reinterpret_cast<int*>(start + (0u - acta::shared_address(start)) % 1024);
  __shared__ acta::Mbarrier landed;
  if (threadIdx.x == 0) {
    acta::mbarrier_init(&landed, 1);
    acta::mbarrier_init_fence();
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    acta::mbarrier_arrive_expect_tx(&landed, 16 * SPAN);
    acta::tensor_load(tile, map, 0, 0, &landed);
  }
  acta::mbarrier_wait(&landed, 0);
  for (int i = threadIdx.x; i < 4 * SPAN; i += blockDim.x) out[i] = tile[i];
}
