name: tensor_store
source: tensor_store.cu
function: tensor_store
reference: reference.py:clipped

params: {ROWS: [3, 32], COLUMNS: [8, 256]}
args:
  - {name: map, tensor_map: {of: out, box: [ROWS, COLUMNS]}}
  - {name: out, dtype: int32, shape: [2 * ROWS - 1, 2 * COLUMNS - 4], role: out}
  - {name: x, dtype: int32, shape: [2 * ROWS, 2 * COLUMNS], role: in, fill: {arange: 1}}
launch: {grid: [2, 2], block: [64], shared_bytes: 4 * ROWS * COLUMNS}
