# elementwise_k without TMA.
name: elementwise_k_plain
source: ../../kernels/elementwise/elementwise_k_plain.cu
function: elementwise_k_plain
reference: ../../kernels/elementwise/reference.py:elementwise_k

problem: {n: 67108864, degree: 16}
check: {n: 20011}

params:
  THREADS: [64, 128, 256, 512]
  VECTORS: [1, 2, 4, 8]  # 16-byte loads of each input that a thread has in flight
defines: {DEGREE: degree}
baseline: {THREADS: 256, VECTORS: 1}

args:
  - {name: out, dtype: float32, shape: [n], role: out}
  - {name: x, dtype: float32, shape: [n], role: in}
  - {name: n, dtype: int64, value: n}
launch:
  grid: ["ceil_div(n, 4 * THREADS * VECTORS)"]
  block: [THREADS]

# Each step of Horner's rule rounds once, and on [-1, 1] the series stays above a half.
tolerance: {rtol: 2.0e-7 * (degree + 1), atol: 0}
work: {flops: 2 * degree * n, bytes: 8 * n}
