# matmul_reduce without TMA.
name: matmul_reduce_plain
source: ../../kernels/matrix/matmul_reduce_plain.cu
function: matmul_reduce_plain
reference: ../../kernels/matrix/reference.py:matmul_reduce

problem: {m: 8192, n: 4, k: 8192}
check: {m: 37, n: 5, k: 2311}

params:
  THREADS: [64, 128, 256, 512]
  VECTORS: [1, 2, 4, 8]  # 16-byte loads of each input that a thread has in flight
baseline: {THREADS: 256, VECTORS: 1}

# TMA needs rows of a multiple of 16 bytes, so they are padded. The padding must be finite.
args:
  - {name: total, dtype: float64, shape: [1], role: inout, fill: zeros}
  - {name: a, dtype: float32, shape: [m, "round_up(k, 4)"], role: in, fill: {uniform: [0.5, 1]}}
  - {name: bt, dtype: float32, shape: [n, "round_up(k, 4)"], role: in, fill: {uniform: [0.5, 1]}}
  - {name: m, dtype: int32, value: m}
  - {name: n, dtype: int32, value: n}
  - {name: k, dtype: int32, value: k}
launch:
  grid: ["ceil_div(m, THREADS // 32)"]
  block: [THREADS]

# Lanes sum in float32 and blocks in float64. Every product is at least 0.25, and one that is
# missing shows up to m * n * k = 2 million.
tolerance: {rtol: 2.0e-7, atol: 0}
work: {flops: 2 * m * n * k, bytes: 4 * (m * k + k * n)}
