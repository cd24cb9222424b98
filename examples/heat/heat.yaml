# Two kernels over shared arrays, whose layouts are tuned.
name: heat
source: heat.cu
reference: reference.py:heat

problem: {height: 2048, width: 4096}
check: {height: 9, width: 70}

args:
  - {name: cells, shape: [height, width], role: inout, fields: {heat: float32, is_wall: bool}}
  - {name: flux, dtype: float32, shape: [height, width], role: scratch, layout: auto}

launches:
  - function: flow
    args: [flux, cells]
    reads: [cells]
    params: {BLOCK: [128, 256]}
    cache: [default, l1]
    grid: [ceil_div(width, BLOCK), height]
    block: BLOCK
  - function: warm
    args: [cells, flux]
    params: {BLOCK: [64, 128]}
    repeat: 2
    grid: [ceil_div(height, BLOCK), width]
    block: BLOCK
