# A __constant__ array, macros derived from the problem, and dynamic shared memory.
name: convolution
source: convolution.cu
function: convolve
reference: reference.py:convolve

problem: {height: 4096, width: 4096, taps: 7}
check: {height: 75, width: 133}

params:
  BLOCK_X: [32, 64]
  BLOCK_Y: [4, 8]
  ROWS: [1, 2, 4]
defines:
  FILTER: taps
  TILE_HEIGHT: BLOCK_Y * ROWS + FILTER - 1
  TILE_WIDTH: BLOCK_X + FILTER - 1

args:
  - {name: out, dtype: float32, shape: [height, width], role: out}
  - {name: image, dtype: float32, shape: [height + taps - 1, width + taps - 1], role: in}
  - {name: filter, dtype: float32, shape: [taps, taps], constant: true} # copied, and not passed
  - {name: height, dtype: int32, value: height}
  - {name: width, dtype: int32, value: width}

launch:
  grid: ["ceil_div(width, BLOCK_X)", "ceil_div(height, BLOCK_Y * ROWS)"]
  block: [BLOCK_X, BLOCK_Y]
  shared_bytes: 4 * TILE_HEIGHT * TILE_WIDTH

work: {flops: 2 * taps**2 * height * width, bytes: 8 * height * width}
