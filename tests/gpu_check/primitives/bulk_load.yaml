name: bulk_load
source: bulk_load.cu
function: bulk_load
reference: reference.py:same

params: {WORDS: [4, 4096]}
args:
  - {name: out, dtype: int32, shape: [3, WORDS], role: out}
  - {name: x, dtype: int32, shape: [3, WORDS], role: in, fill: {arange: 1}}
launch: {grid: [3], block: [64], shared_bytes: 4 * WORDS}
