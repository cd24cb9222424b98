# An application: two kernels that want images stored by rows, and one that wants them by columns.
name: image_pipeline
source: ../../kernels/image_pipeline/image_pipeline.cu
inputs: ../../kernels/image_pipeline/reference.py:inputs
reference: ../../kernels/image_pipeline/reference.py:pipeline

problem: {height: 4096, width: 2048, taps: 9}
check: {height: 37, width: 45, taps: 5}

args:
  - name: photo
    shape: [height, width]
    role: in
    fields: {r: uint8, g: uint8, b: uint8, a: uint8}
    fill: {uniform: [0, 256]}
    layout: {read: [global, readonly]}
  - name: linear
    shape: [height, width]
    role: scratch
    fields: {r: float32, g: float32, b: float32}
  - {name: brightness, dtype: float32, shape: [height, width], role: scratch, layout: auto}
  - {name: streaked, dtype: float32, shape: [height, width], role: out, layout: auto}
  - {name: gamma, dtype: float32, shape: [256], role: in, layout: auto}
  - {name: weights, dtype: float32, shape: [taps], role: in, layout: auto}
  - {name: kept, dtype: float32, value: 0.875}

launches:
  - function: decode
    args: [linear, photo, gamma]
    params: {ROWS: [8, 4, 16]}
    grid: [ceil_div(width, 32), ceil_div(height, ROWS)]
    block: [32, ROWS]
  - function: blur
    args: [brightness, linear, weights]
    reads: [linear]
    params: {ROWS: [8, 4, 16]}
    cache: [default, l1]
    grid: [ceil_div(width, 32), ceil_div(height, ROWS)]
    block: [32, ROWS]
  - function: streak
    args: [streaked, brightness, kept]
    reads: [brightness]
    params: {BLOCK: [32, 64, 128]}
    grid: ceil_div(height, BLOCK)
    block: BLOCK

baseline: {photo_layout: aos, linear_layout: aos}
