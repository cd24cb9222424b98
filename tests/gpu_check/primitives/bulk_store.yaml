name: bulk_store
source: bulk_store.cu
function: bulk_store
reference: reference.py:same

params: {WORDS: [4, 4096]}
args:
  - {name: out, dtype: int32, shape: [3, WORDS], role: out}
  - {name: x, dtype: int32, shape: [3, WORDS], role: in, fill: {arange: 1}}
launch: {grid: [3], block: [64], shared_bytes: 4 * WORDS}
