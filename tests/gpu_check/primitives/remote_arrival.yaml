name: remote_arrival
source: remote_arrival.cu
function: remote_arrival
reference: reference.py:same

params: {BLOCKS: [2]}
args:
  - {name: out, dtype: int32, shape: [BLOCKS, 32], role: out}
  - {name: x, dtype: int32, shape: [BLOCKS, 32], role: in, fill: {arange: 1}}
launch: {grid: [BLOCKS], block: [32], cluster: [BLOCKS]}
