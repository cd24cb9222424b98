name: setmaxnreg
source: setmaxnreg.cu
function: setmaxnreg
reference: reference.py:same

params: {KEPT: [40]}
args:
  - {name: out, dtype: int32, shape: [256], role: out}
  - {name: x, dtype: int32, shape: [256], role: in, fill: {arange: 1}}
launch: {grid: [1], block: [384]}
