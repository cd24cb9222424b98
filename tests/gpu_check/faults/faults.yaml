name: faults
source: faults.cu
function: faults
reference: reference.py:faults
problem: {n: 1000003}
check: {n: 1003}
params:
  BLOCK: [64, 128]
  FAULT: [0, 1, 2, 3, 4, 5, 6, 7]
args:
  - {name: y, dtype: float32, shape: [n], role: out}
  - {name: x, dtype: float32, shape: [n], role: in}
  - {name: counts, dtype: int32, shape: [1], role: inout, fill: zeros}
  - {name: n, dtype: int32, value: n}
launch: {grid: ["ceil_div(n, BLOCK)"], block: [BLOCK]}
work: {flops: n, bytes: 8 * n}
