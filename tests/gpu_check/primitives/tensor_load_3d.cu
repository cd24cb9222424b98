// 2 x 2 x 2 boxes cover the array and overhang three faces, where zeros must arrive.
#include <acta/primitives.cuh>

extern "C" __global__ void tensor_load_3d(int* out, const __grid_constant__ acta::TensorMap map) {
  int* tile = reinterpret_cast<int*>(acta::dynamic_shared());
  __shared__ acta::Mbarrier landed;
  if (threadIdx.x == 0) {
    acta::mbarrier_init(&landed, 1);
    acta::mbarrier_init_fence();
  }
  __syncthreads();
  const int left = blockIdx.x * COLUMNS, top = blockIdx.y * ROWS, front = blockIdx.z * PLANES;
  if (threadIdx.x == 0) {
    acta::mbarrier_arrive_expect_tx(&landed, 4 * PLANES * ROWS * COLUMNS);
    acta::tensor_load(tile, map, left, top, front, &landed);
  }
  acta::mbarrier_wait(&landed, 0);
  for (int i = threadIdx.x; i < PLANES * ROWS * COLUMNS; i += blockDim.x) {
    const int plane = front + i / (ROWS * COLUMNS), row = top + i / COLUMNS % ROWS;
    out[(plane * 2 * ROWS + row) * 2 * COLUMNS + left + i % COLUMNS] = tile[i];
  }
}
