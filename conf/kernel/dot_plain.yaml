# dot without TMA.
name: dot_plain
source: ../../kernels/dot/dot_plain.cu
function: dot_plain
reference: ../../kernels/dot/reference.py:dot

problem: {n: 67108864}
check:  # two runs for each block; the last is ragged
  n: sm_count * BLOCKS_PER_SM * 8 * THREADS * VECTORS - 7

params:
  THREADS: [64, 128, 256, 512]
  VECTORS: [1, 2, 4, 8]  # 16-byte loads of each input that a thread has in flight
  BLOCKS_PER_SM: [2, 4, 8, 16]
baseline: {THREADS: 256, VECTORS: 1, BLOCKS_PER_SM: 4}

args:
  - {name: total, dtype: float64, shape: [1], role: inout, fill: zeros}
  - {name: x, dtype: float32, shape: [n], role: in, fill: {uniform: [0.5, 1]}}
  - {name: y, dtype: float32, shape: [n], role: in, fill: {uniform: [0.5, 1]}}
  - {name: n, dtype: int64, value: n}
launch:
  grid: ["min(ceil_div(n, 4 * THREADS * VECTORS), sm_count * BLOCKS_PER_SM)"]
  block: [THREADS]

tolerance: {rtol: 2.0e-7, atol: 0}  # see dot.yaml
work: {flops: 2 * n, bytes: 8 * n}
