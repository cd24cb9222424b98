# A template with a type parameter. Weigh time_ms against max_error in results.csv.
name: swiglu
source: swiglu.cu
function: swiglu<T, Width>
reference: reference.py:swiglu
tolerance:
  bfloat16: {rtol: 2**-7} # tighter than the default; the fp8 types keep theirs

problem: {n: 2**26}
check: {n: 10007}

params:
  T: [bfloat16, float8_e4m3, float8_e5m2]
  Width: [4, 8, 16]
  BLOCK: [128, 512]
constraints:
  - Width * sizeof(T) <= 16
pass_as: {BLOCK: none}

args:
  - {name: out, dtype: T, shape: [n], role: out}
  - {name: gate, dtype: T, shape: [n], role: in, fill: normal}
  - {name: up, dtype: T, shape: [n], role: in, fill: normal}
  - {name: n, dtype: int32, value: n}

launch:
  grid: ceil_div(n, BLOCK * Width)
  block: BLOCK

work: {bytes: 3 * n * sizeof(T)}
