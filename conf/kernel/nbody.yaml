# All-pairs gravity, with several bodies a thread jammed.
name: nbody
source: ../../kernels/jam/nbody.cu
function: nbody
reference: ../../kernels/jam/reference.py:nbody

# The reference takes n^2 steps on the host, once.
problem: {n: 32768}
check: {n: 301}

params:
  WARPS: [4, 8, 16]
  BODIES: [1, 2, 4, 8]
constraints:
  - WARPS * BODIES <= 96  # 48 KiB of partial sums
baseline: {WARPS: 16, BODIES: 1}

args:
  - {name: accelerations, dtype: float32, shape: [n, 4], role: out}
  - {name: bodies, dtype: float32, shape: [n, 4], role: in, fill: {uniform: [0.5, 1]}}
  - {name: n, dtype: int32, value: n}
  - {name: softening, dtype: float32, value: 0.01}
launch:
  grid: ["ceil_div(n, 32 * BODIES)"]
  block: [32, WARPS]

# Pulls of up to 40 cancel, so the bound is absolute: over ten times the rounding at full size.
tolerance: {rtol: 0, atol: 1.0e-5 * n + 5.0e-7 * n * sqrt(n)}
work: {flops: 20 * n * n, bytes: 32 * n}
