# sum_vectors without TMA.
name: sum_vectors_plain
source: ../../kernels/elementwise/binary_plain.cu
function: sum_vectors_plain
reference: ../../kernels/elementwise/reference.py:sum_vectors

problem: {n: 67108864}
check: {n: 20011}

params:
  THREADS: [64, 128, 256, 512]
  VECTORS: [1, 2, 4, 8]  # 16-byte loads of each input that a thread has in flight
baseline: {THREADS: 256, VECTORS: 1}

args:
  - {name: out, dtype: float32, shape: [n], role: out}
  - {name: x, dtype: float32, shape: [n], role: in}
  - {name: y, dtype: float32, shape: [n], role: in}
  - {name: n, dtype: int64, value: n}
launch:
  grid: ["ceil_div(n, 4 * THREADS * VECTORS)"]
  block: [THREADS]

tolerance: {rtol: 0, atol: 0}  # one rounding, the same as NumPy's
work: {flops: n, bytes: 12 * n}
