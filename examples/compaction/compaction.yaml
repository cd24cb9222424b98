# An output whose order varies from run to run, judged by a `compare` function.
name: compaction
source: compaction.cu
function: compact
reference: reference.py:compact
compare: reference.py:in_any_order

problem: {n: 2**24}
check: {n: 5003}

params:
  BLOCK: [128, 512]
  ITEMS: [1, 4, 16]
  BY_WARP: [false, true]

args:
  - {name: kept, dtype: float32, shape: [n], role: out}
  - {name: count, dtype: int32, shape: [1], role: inout, fill: zeros} # zeroed before each launch
  - {name: x, dtype: float32, shape: [n], role: in}
  - {name: threshold, dtype: float32, value: 0.5}
  - {name: n, dtype: int32, value: n}

launch:
  grid: ceil_div(n, BLOCK * ITEMS)
  block: BLOCK

work: {bytes: 5 * n}
