__global__ void flow(flux_array flux, const cells_array cells) {
  const int x = blockIdx.x * BLOCK + threadIdx.x, y = blockIdx.y;
  if (x >= cells.extent(1)) return;
  const float above = cells[max(y - 1, 0)][x].heat;
  flux[y][x] = cells[y][x].is_wall ? 0 : above - cells[y][x].heat;
}

__global__ void warm(cells_array cells, const flux_array flux) {
  const int y = blockIdx.x * BLOCK + threadIdx.x, x = blockIdx.y;
  if (y < cells.extent(0)) cells[y][x].heat += flux[y][x] / 8;
}
