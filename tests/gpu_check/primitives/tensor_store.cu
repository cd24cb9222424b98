// 2 x 2 boxes cover the output and overhang both its edges, where nothing may be written.
#include <acta/primitives.cuh>

extern "C" __global__ void tensor_store(const __grid_constant__ acta::TensorMap map, const int* x) {
  int* tile = reinterpret_cast<int*>(acta::dynamic_shared());
  const int left = blockIdx.x * COLUMNS, top = blockIdx.y * ROWS;
  for (int i = threadIdx.x; i < ROWS * COLUMNS; i += blockDim.x) {
    tile[i] = x[(top + i / COLUMNS) * 2 * COLUMNS + left + i % COLUMNS];
  }
  acta::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x != 0) return;
  acta::tensor_store(map, left, top, tile);
  acta::bulk_commit();
  acta::bulk_wait_read();
}
