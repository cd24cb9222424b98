# Laid over common.yaml. A block is LINES lines of THREADS / LINES threads along the last axis.
all:
  source: one_step.cu
  function: one_step
  params:
    THREADS: [64, 128, 256, 512]
    ROWS: [1, 2, 4, 8, 16]
  baseline: {THREADS: 256, ROWS: 4}
  launch: {repeat: steps, block: THREADS}
1d:
  defines: {LINES: 1}
  check: {nx: 2 * THREADS * ROWS + 37, steps: 3}
  launch:
    grid: ceil_div(nx, THREADS * ROWS)
2d:
  defines: {LINES: 1}
  check: {nx: 3 * ROWS + 2 * RADIUS + 1, ny: THREADS + 7, steps: 3}
  launch:
    grid: ceil_div(nx, ROWS) * ceil_div(ny, THREADS)
3d:
  params:
    LINES: [1, 2, 4, 8]
  constraints:
    - THREADS % LINES == 0 and THREADS // LINES >= 32
  check:
    nx: 3 * ROWS + 2 * RADIUS + 1
    ny: LINES + 2 * RADIUS + 1
    nz: THREADS // LINES + 7
    steps: 3
  launch:
    grid: ceil_div(nx, ROWS) * ceil_div(ny, LINES) * ceil_div(nz, THREADS // LINES)
