name: mbarrier
source: mbarrier.cu
function: mbarrier
reference: reference.py:same

params: {ROWS: [1, 9]}
args:
  - {name: out, dtype: int32, shape: [ROWS, 32], role: out}
  - {name: x, dtype: int32, shape: [ROWS, 32], role: in, fill: {arange: 1}}
launch: {grid: [1], block: [64]}
