# Two launches, and between them a scratch buffer whose size a parameter sets.
name: reduction
source: reduction.cu
function: block_sums
reference: reference.py:total
tolerance: {rtol: 1e-5}

problem: {n: 2**26}
check: {n: 10007}

params:
  BLOCK: [128, 256, 512]
  BLOCKS_PER_SM: [1, 2, 4, 8]
constraints:
  - BLOCK * BLOCKS_PER_SM <= 2048
pass_as: {BLOCKS_PER_SM: none} # the source never reads it, so its values share one binary

args:
  - {name: total, dtype: float32, shape: [1], role: out}
  - {name: partial, dtype: float32, shape: [BLOCKS_PER_SM * sm_count], role: scratch}
  - {name: x, dtype: float32, shape: [n], role: in, fill: {uniform: [0, 1]}}
  - {name: n, dtype: int32, value: n}
  - {name: blocks, dtype: int32, value: BLOCKS_PER_SM * sm_count}

launches:
  - {args: [partial, x, n], grid: BLOCKS_PER_SM * sm_count, block: BLOCK}
  - {args: [total, partial, blocks], grid: 1, block: BLOCK}

work: {flops: n, bytes: 4 * n}
