name: scale
source: scale.cu
function: scale
reference: reference.py:scale

problem: {n: 2**26}
check: {n: 10007}

params:
  BLOCK: [128, 256, 512]
  ITEMS: {min: 1, max: 8, factor: 2}
constraints:
  - BLOCK * ITEMS <= 2048

args:
  - {name: y, dtype: float32, shape: [n], role: out}
  - {name: x, dtype: float32, shape: [n], role: in}
  - {name: factor, dtype: float32, value: 1.5}
  - {name: n, dtype: int32, value: n}

launch:
  grid: ceil_div(n, BLOCK * ITEMS)
  block: BLOCK

work: {flops: n, bytes: 8 * n}
