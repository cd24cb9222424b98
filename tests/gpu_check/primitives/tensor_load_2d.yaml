name: tensor_load_2d
source: tensor_load_2d.cu
function: tensor_load_2d
reference: reference.py:padded

params: {ROWS: [3, 32], COLUMNS: [8, 256]}
args:
  - {name: out, dtype: int32, shape: [2 * ROWS, 2 * COLUMNS], role: out}
  - {name: x, dtype: int32, shape: [2 * ROWS - 1, 2 * COLUMNS - 4], role: in, fill: {arange: 1}}
  - {name: map, tensor_map: {of: x, box: [ROWS, COLUMNS]}}
launch: {grid: [2, 2], block: [64], shared_bytes: 4 * ROWS * COLUMNS}
