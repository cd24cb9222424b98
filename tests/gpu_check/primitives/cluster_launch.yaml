name: cluster_launch
source: cluster_launch.cu
function: cluster_launch
reference: reference.py:reversed_rows

params: {BLOCKS: [2, 8]}
args:
  - {name: out, dtype: int32, shape: [2, 32 * BLOCKS], role: out}
  - {name: x, dtype: int32, shape: [2, 32 * BLOCKS], role: in, fill: {arange: 1}}
launch: {grid: [2 * BLOCKS], block: [32], cluster: [BLOCKS]}
