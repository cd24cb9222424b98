name: swizzled_load
source: swizzled_load.cu
function: swizzled_load
reference: reference.py:swizzled

params: {SPAN: [32, 64, 128]}
args:
  - {name: out, dtype: int32, shape: [16, SPAN // 4], role: out}
  - {name: x, dtype: int32, shape: [16, SPAN // 4], role: in, fill: {arange: 1}}
  - {name: map, tensor_map: {of: x, box: [16, SPAN // 4], swizzle: SPAN}}
launch: {grid: [1], block: [64], shared_bytes: 16 * SPAN + 1024}
