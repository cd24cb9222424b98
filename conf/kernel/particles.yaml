# An application: three kernels that share an array of particles, and want it laid out differently.
name: particles
source: ../../kernels/particles/particles.cu
inputs: ../../kernels/particles/reference.py:inputs
reference: ../../kernels/particles/reference.py:step

# Each particle has k neighbours, at most `spread` places away in the array.
problem: {n: 2**21, k: 16, spread: 4096, substeps: 4, softening: 0.25}
check: {n: 1001, k: 3, substeps: 2}
decide_by: [spread]
defines: {SOFTENING: softening}
pass_as: {SOFTENING: constexpr}

args:
  - name: particles
    shape: [n]
    role: inout
    fields:
      x: float32
      y: float32
      z: float32
      mass: {dtype: float32, fill: {uniform: [0.5, 2]}}
      vx: float32
      vy: float32
      vz: float32
      species: {dtype: uint8, fill: {uniform: [0, 8]}}
  - {name: forces, shape: [n], role: scratch, fields: {x: float32, y: float32, z: float32}}
  - {name: neighbours, dtype: int32, shape: [n, k], role: in, layout: {read: [global, readonly]}}
  - {name: strength, dtype: float32, shape: [8, 8], role: in, layout: {order: ij}}
  - {name: potential, dtype: float32, shape: [n], role: out}
  - {name: dt, dtype: float32, value: 0.05}

launches:
  - function: interact
    args: [forces, particles, neighbours, strength]
    reads: [particles]
    params: {BLOCK: [256, 128, 512]}
    cache: [default, l1]
    grid: ceil_div(n, BLOCK)
    block: BLOCK
  - function: move
    args: [particles, forces, dt]
    reads: [forces]
    params: {BLOCK: [256, 128, 512]}
    repeat: substeps
    grid: ceil_div(n, BLOCK)
    block: BLOCK
  - function: weigh
    args: [potential, particles]
    reads: [particles]
    params: {BLOCK: [256, 128, 512]}
    grid: ceil_div(n, BLOCK)
    block: BLOCK

baseline: {particles_layout: aos, forces_layout: aos}
