# A matrix multiply whose rows and columns are both jammed.
name: matmul_jam
source: ../../kernels/jam/matmul.cu
function: matmul_jam
reference: ../../kernels/jam/reference.py:matmul

problem: {m: 4096, n: 4096, k: 1024}
check: {m: 75, n: 293, k: 19}

params:
  WARPS: [2, 4, 8]
  ROWS: [1, 2, 4, 8]
  COLUMNS: [1, 2, 4, 8]
baseline: {WARPS: 4, ROWS: 1, COLUMNS: 1}

args:
  - {name: c, dtype: float32, shape: [m, n], role: out}
  - {name: a, dtype: float32, shape: [m, k], role: in, fill: {uniform: [0.5, 1]}}
  - {name: b, dtype: float32, shape: [k, n], role: in, fill: {uniform: [0.5, 1]}}
  - {name: m, dtype: int32, value: m}
  - {name: n, dtype: int32, value: n}
  - {name: k, dtype: int32, value: k}
launch:
  grid: ["ceil_div(n, 32 * COLUMNS)", "ceil_div(m, WARPS * ROWS)"]
  block: [32, WARPS]

# Each term is at least 0.25, and one that is missing shows up to k = 8,000.
tolerance: {rtol: 1.0e-6 + 2.0e-7 * sqrt(k), atol: 0}
work: {flops: 2 * m * n * k, bytes: 4 * (m * k + k * n + m * n)}
