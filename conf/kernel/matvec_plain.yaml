# matvec without TMA.
name: matvec_plain
source: ../../kernels/matrix/matvec_plain.cu
function: matvec_plain
reference: ../../kernels/matrix/reference.py:matvec

problem: {m: 8192, k: 8192}
check: {m: 37, k: 2311}

params:
  THREADS: [64, 128, 256, 512]
  VECTORS: [1, 2, 4, 8]  # 16-byte loads of each input that a thread has in flight
baseline: {THREADS: 256, VECTORS: 1}

# TMA needs rows of a multiple of 16 bytes, so they are padded. The padding must be finite.
args:
  - {name: y, dtype: float32, shape: [m], role: out}
  - {name: a, dtype: float32, shape: [m, "round_up(k, 4)"], role: in, fill: {uniform: [0.5, 1]}}
  - {name: x, dtype: float32, shape: [k], role: in, fill: {uniform: [0.5, 1]}}
  - {name: m, dtype: int32, value: m}
  - {name: k, dtype: int32, value: k}
launch:
  grid: ["ceil_div(m, THREADS // 32)"]
  block: [THREADS]

# A lane adds k / 32 positive terms in a row. Each is at least 0.25, and one that is missing shows
# up to k = 20,000.
tolerance: {rtol: 1.0e-6 + 5.0e-8 * sqrt(k), atol: 0}
work: {flops: 2 * m * k, bytes: 4 * (m * k + k + m)}
