# What a `stencil` section expands to: this file, then hexagonal.yaml or one_step.yaml, then the
# user's own keys. In each, the entry for the stencil's axes is laid over `all`. The section itself
# defines DIMS, RADIUS, UPDATE, FLOPS, and LINES_READ (its offsets along a 3-D grid's y).
all:
  reference: {function: reference.py:stencil, device: gpu}
  defines: {REAL: dtype}
  # Rounding differs where the GPU fuses a multiply and an add. This suits updates that do not
  # amplify errors.
  tolerance:
    float32: {rtol: 1.0e-4, atol: 1.0e-5}
    float64: {rtol: 1.0e-11, atol: 1.0e-12}
  constraints:
    - steps >= 1
    - dtype in ('float32', 'float64', 'float', 'double')
1d:
  problem: {nx: 67108864, steps: 256, dtype: float32}
  args:
    - {name: result, dtype: REAL, shape: [nx], role: out}
    - {name: spare, dtype: REAL, shape: [nx], role: scratch}
    - {name: initial, dtype: REAL, shape: [nx], role: in}
    - {name: size_x, dtype: int32, value: nx}
    - {name: size_y, dtype: int32, value: 1}
    - {name: size_z, dtype: int32, value: 1}
    - {name: steps, dtype: int32, value: steps}
    - {name: launch, dtype: int32, value: launch_index}
  work: {flops: FLOPS * nx * steps, bytes: 2 * sizeof(REAL) * nx * steps}
2d:
  problem: {nx: 8192, ny: 8192, steps: 256, dtype: float32}
  args:
    - {name: result, dtype: REAL, shape: [nx, ny], role: out}
    - {name: spare, dtype: REAL, shape: [nx, ny], role: scratch}
    - {name: initial, dtype: REAL, shape: [nx, ny], role: in}
    - {name: size_x, dtype: int32, value: nx}
    - {name: size_y, dtype: int32, value: 1}
    - {name: size_z, dtype: int32, value: ny}
    - {name: steps, dtype: int32, value: steps}
    - {name: launch, dtype: int32, value: launch_index}
  work: {flops: FLOPS * nx * ny * steps, bytes: 2 * sizeof(REAL) * nx * ny * steps}
3d:
  problem: {nx: 512, ny: 512, nz: 512, steps: 64, dtype: float32}
  args:
    - {name: result, dtype: REAL, shape: [nx, ny, nz], role: out}
    - {name: spare, dtype: REAL, shape: [nx, ny, nz], role: scratch}
    - {name: initial, dtype: REAL, shape: [nx, ny, nz], role: in}
    - {name: size_x, dtype: int32, value: nx}
    - {name: size_y, dtype: int32, value: ny}
    - {name: size_z, dtype: int32, value: nz}
    - {name: steps, dtype: int32, value: steps}
    - {name: launch, dtype: int32, value: launch_index}
  work: {flops: FLOPS * nx * ny * nz * steps, bytes: 2 * sizeof(REAL) * nx * ny * nz * steps}
