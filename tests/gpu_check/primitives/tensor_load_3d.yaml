name: tensor_load_3d
source: tensor_load_3d.cu
function: tensor_load_3d
reference: reference.py:padded

params: {PLANES: [2, 5], ROWS: [3], COLUMNS: [8, 64]}
args:
  - {name: out, dtype: int32, shape: [2 * PLANES, 2 * ROWS, 2 * COLUMNS], role: out}
  - {name: x, dtype: int32, shape: [2 * PLANES - 1, 2 * ROWS - 1, 2 * COLUMNS - 4], role: in,
     fill: {arange: 1}}
  - {name: map, tensor_map: {of: x, box: [PLANES, ROWS, COLUMNS]}}
launch: {grid: [2, 2, 2], block: [64], shared_bytes: 4 * PLANES * ROWS * COLUMNS}
