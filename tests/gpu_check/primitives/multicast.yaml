name: multicast
source: multicast.cu
function: multicast
reference: reference.py:same

params: {BLOCKS: [2, 4]}
args:
  - {name: out, dtype: int32, shape: [BLOCKS, 32], role: out}
  - {name: x, dtype: int32, shape: [BLOCKS, 32], role: in, fill: {arange: 1}}
  - {name: map, tensor_map: {of: x, box: [1, 32]}}
launch: {grid: [BLOCKS], block: [32], cluster: [BLOCKS], shared_bytes: 128 * BLOCKS}
