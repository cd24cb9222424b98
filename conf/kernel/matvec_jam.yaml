# A matrix-vector product whose rows are jammed.
name: matvec_jam
source: ../../kernels/jam/matvec.cu
function: matvec_jam
reference: ../../kernels/jam/reference.py:matvec

problem: {m: 8192, k: 8192}
check: {m: 37, k: 1103}

params:
  THREADS: [64, 128, 256, 512]
  ROWS: [1, 2, 4, 8, 16, 32]
baseline: {THREADS: 256, ROWS: 1}

args:
  - {name: y, dtype: float32, shape: [m], role: out}
  - {name: a, dtype: float32, shape: [m, k], role: in, fill: {uniform: [0.5, 1]}}
  - {name: x, dtype: float32, shape: [k], role: in, fill: {uniform: [0.5, 1]}}
  - {name: m, dtype: int32, value: m}
  - {name: k, dtype: int32, value: k}
launch:
  grid: ["ceil_div(m, ROWS)"]
  block: [THREADS]

# Each term is at least 0.25, and one that is missing shows up to k = 20,000.
tolerance: {rtol: 1.0e-6 + 5.0e-8 * sqrt(k), atol: 0}
work: {flops: 2 * m * k, bytes: 4 * (m * k + k + m)}
