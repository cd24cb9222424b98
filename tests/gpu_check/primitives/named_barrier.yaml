name: named_barrier
source: named_barrier.cu
function: named_barrier
reference: reference.py:reversed_rows

params: {GROUP: [64, 256]}
args:
  - {name: out, dtype: int32, shape: [2, GROUP], role: out}
  - {name: x, dtype: int32, shape: [2, GROUP], role: in, fill: {arange: 1}}
launch: {grid: [1], block: [2 * GROUP]}
