# A 2-D convolution whose output rows are jammed.
name: conv2d
source: ../../kernels/jam/conv2d.cu
function: conv2d
reference: ../../kernels/jam/reference.py:conv2d

problem: {height: 4096, width: 4096, side: 7}
check: {height: 75, width: 45}
defines: {SIDE: side}

params:
  WARPS: [2, 4, 8]
  ROWS: [1, 2, 4, 8, 16]
baseline: {WARPS: 4, ROWS: 1}

args:
  - {name: out, dtype: float32, shape: [height, width], role: out}
  - name: image
    dtype: float32
    shape: [height + side - 1, width + side - 1]
    role: in
    fill: {uniform: [0.5, 1]}
  - name: weights
    dtype: float32
    shape: [side, side]
    role: in
    constant: true
    fill: {uniform: [0.5, 1]}
  - {name: height, dtype: int32, value: height}
  - {name: width, dtype: int32, value: width}
launch:
  grid: ["ceil_div(width, 32)", "ceil_div(height, WARPS * ROWS)"]
  block: [32, WARPS]

tolerance: {rtol: 1.0e-6 + 2.0e-7 * side, atol: 0}
work: {flops: 2 * height * width * side * side, bytes: 8 * height * width}
