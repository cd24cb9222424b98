name: store_matrices
source: store_matrices.cu
function: store_matrices
reference: reference.py:same

params: {ELEMENT: [bfloat16, float16]}
args:
  - {name: out, dtype: ELEMENT, shape: [16, 16], role: out}
  - {name: x, dtype: float32, shape: [16, 16], role: in, fill: {arange: 1}}
launch: {grid: [1], block: [32]}
tolerance: {rtol: 0, atol: 0}
