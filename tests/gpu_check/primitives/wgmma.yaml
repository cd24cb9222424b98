name: wgmma
source: wgmma.cu
function: wgmma
reference: reference.py:product

params: {SPAN: [128, 64, 32], ELEMENT: [bfloat16, float16]}
constraints: [SPAN == 128 or ELEMENT == 'bfloat16']
defines: {N: 256 if SPAN == 128 else 48}
args:
  - {name: out, dtype: float32, shape: [64, N], role: out}
  - {name: a, dtype: ELEMENT, shape: [64, SPAN // 2], role: in}
  - {name: a_map, tensor_map: {of: a, box: [64, SPAN // 2], swizzle: SPAN}}
  - {name: b, dtype: ELEMENT, shape: [N, SPAN // 2], role: in}
  - {name: b_map, tensor_map: {of: b, box: [N, SPAN // 2], swizzle: SPAN}}
launch: {grid: [1], block: [128], shared_bytes: (64 + N) * SPAN + 1024}
