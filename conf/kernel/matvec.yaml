# y = A x. A streams through a 2-D tensor map, and x is stationary.
name: matvec
source: ../../kernels/matrix/matvec.cu
function: matvec
reference: ../../kernels/matrix/reference.py:matvec

problem: {m: 8192, k: 8192}
check:  # two jobs for each block, each a lap of the longer ring and more; both edges are ragged
  m: 2 * sm_count * BLOCKS_PER_SM * ROWS - 3
  k: max(COLUMNS * SLOTS_A, TILE_X * SLOTS_X) + COLUMNS // 2 + 1

params:
  ROWS: [4, 8, 16, 32]
  COLUMNS: [64, 128, 256]
  SLOTS_A: [1, 2, 3, 4, 6, 8]
  TILE_X: {min: 64, max: 2048, factor: 2}
  SLOTS_X: [1, 2, 4, 8]
  WARPS: [4, 8]  # consumers
  BLOCKS_PER_SM: [1, 2, 4]
constraints:
  - ROWS % WARPS == 0
  - TILE_X % COLUMNS == 0
  # All of an SM's blocks are resident at once.
  - BLOCKS_PER_SM * 4 * (ROWS * COLUMNS * SLOTS_A + TILE_X * SLOTS_X) <= max_shared_bytes - 4096
baseline: {ROWS: 8, COLUMNS: 256, SLOTS_A: 2, TILE_X: 1024, SLOTS_X: 2, WARPS: 8, BLOCKS_PER_SM: 1}

# TMA needs rows of a multiple of 16 bytes, so they are padded. The padding must be finite.
args:
  - {name: y, dtype: float32, shape: [m], role: out}
  - {name: a, dtype: float32, shape: [m, "round_up(k, 4)"], role: in, fill: {uniform: [0.5, 1]}}
  - {name: a_map, tensor_map: {of: a, box: [ROWS, COLUMNS]}}
  - {name: x, dtype: float32, shape: [k], role: in, fill: {uniform: [0.5, 1]}}
  - {name: m, dtype: int32, value: m}
  - {name: k, dtype: int32, value: k}
queues:
  - {name: AQueue, of: a_map, slots: SLOTS_A}
  - {name: XQueue, of: x, tile: TILE_X, slots: SLOTS_X, kind: stationary,
     passes: "ceil_div(m, ROWS)"}
launch:
  grid: ["min(ceil_div(m, ROWS), sm_count * BLOCKS_PER_SM)"]
  block: [32 * WARPS + 32]

# A lane adds k / 32 positive terms in a row. Each is at least 0.25, and one that is missing shows
# up to k = 20,000.
tolerance: {rtol: 1.0e-6 + 5.0e-8 * sqrt(k), atol: 0}
work: {flops: 2 * m * k, bytes: 4 * (m * k + k + m)}
