name: deadlock
source: deadlock.cu
function: deadlock
reference: reference.py:deadlock
params: {STUCK: [1, 0]}
args: [{name: done, dtype: int32, shape: [64], role: out}]
launch: {grid: [1], block: [64]}
