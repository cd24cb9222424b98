name: large_shared
source: large_shared.cu
function: large_shared
reference: reference.py:reversed_rows

params: {ALL: [false, true]}
defines:
  WORDS: max_shared_bytes // 4 if ALL else 12 * 1024 + 1
args:
  - {name: out, dtype: int32, shape: [1, WORDS], role: out}
  - {name: x, dtype: int32, shape: [1, WORDS], role: in, fill: {arange: 1}}
launch: {grid: [1], block: [256], shared_bytes: 4 * WORDS}
