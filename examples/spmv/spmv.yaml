# Structured data from an `inputs` function, which also decides the shapes that are left out.
name: spmv
source: spmv.cu
function: spmv
inputs: matrix.py:random_matrix
reference: matrix.py:product

problem: {rows: 2**20, per_row: 16}
check: {rows: 301}

params:
  BLOCK: [128, 256, 512]
  LANES: {min: 1, max: 32, factor: 2}

args:
  - {name: y, dtype: float32, shape: [rows], role: out}
  - {name: starts, dtype: int32, shape: [rows + 1], role: in}
  - {name: columns, dtype: int32, role: in}
  - {name: values, dtype: float32, role: in}
  - {name: x, dtype: float32, shape: [rows], role: in}
  - {name: rows, dtype: int32, value: rows}

launch:
  grid: ceil_div(rows * LANES, BLOCK)
  block: BLOCK

work: {flops: 2 * rows * per_row, bytes: 8 * rows * per_row + 12 * rows}
