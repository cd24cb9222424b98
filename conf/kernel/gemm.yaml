# C = alpha op(A) op(B) + beta C, column-major as in BLAS. docs/gemm.md is the manual.
name: gemm
source: ../../kernels/gemm/gemm.cu
function: gemm
reference: ../../kernels/gemm/reference.py:gemm

problem:
  m: 4096
  n: 4096
  k: 4096
  dtype: float32  # or float64, complex64, complex128
  op_a: 0         # 0 plain, 1 transposed, 2 transposed and conjugated
  op_b: 0
  alpha_real: 1
  alpha_imag: 0
  beta_real: 0
  beta_imag: 0
check:  # one whole tile and three ragged ones, aligned as the problem is, so the same binary runs
  m: BM + 4 + m % 4
  n: BN + 4 + n % 4
  k: 3 * round_up(BK, 4) + 4 + k % 4
  alpha_real: 1.5
  alpha_imag: -0.75
  beta_real: -0.5
  beta_imag: 0.25

params:
  BM: {min: 8, max: 256, step: 8}  # a block's tile
  BN: {min: 8, max: 256, step: 8}
  BK: [4, 8, 16, 32]
  DX: [4, 8, 12, 16, 32]           # its threads, as they multiply
  DY: [4, 8, 12, 16, 32]
  XA: [1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256]  # as they load A; x runs down a column
  YA: [1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256]
  XB: [1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256]  # and as they load B
  YB: [1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256]
defines:
  ELEMENT: dtype
  COMPLEX: dtype in ('complex64', 'complex128')
  BYTES: sizeof(dtype)
  REAL: "'float64' if BYTES == (16 if COMPLEX else 8) else 'float32'"
  OP_A: op_a
  OP_B: op_b
  THREADS: DX * DY
  TM: BM // DX
  TN: BN // DY
  # Elements in one access: as many of 16 bytes as the tile and the matrix's alignment allow.
  RUN_A: gcd(16 // BYTES, (BK if op_a else BM) // XA, k if op_a else m)
  RUN_B: gcd(16 // BYTES, (BN if op_b else BK) // XB, n if op_b else k)
  RUN_M: gcd(16 // BYTES, TM)
  RUN_N: gcd(16 // BYTES, TN)
  RUN_C: gcd(RUN_M, m)
  TILE_BYTES: BK * ((BM + BN) * BYTES + 32)
  # A second pair of tiles saves a barrier a step. The 48 KiB of the paper's GPU had no room for it.
  BUFFERS: 2 if max_shared_bytes > max(48 * 1024, 4 * TILE_BYTES) else 1
  # An estimate: the sums, two sets of factors, the prefetch, and 16 for addresses and counters.
  REGISTERS: BYTES // 4 * (TM * TN + 2 * (TM + TN) + BK * (BM + BN) // THREADS) + 16
  BLOCKS: resident_blocks(THREADS, REGISTERS, BUFFERS * TILE_BYTES)
  # The paper's 2 blocks and 512 threads are what a Fermi holds of threads with every register.
  FULL_BLOCKS: resident_blocks(256, max_thread_registers)
constraints:
  - dtype in ('float32', 'float64', 'complex64', 'complex128')
  - op_a in (0, 1, 2) and op_b in (0, 1, 2)
  # The hardware's
  - DX * DY % 32 == 0
  - BYTES // 4 * (TM * TN + TM + TN) <= max_thread_registers
  # The implementation's
  - BK % 2 == 0
  - BM % DX == 0
  - BN % DY == 0
  - XA * YA == DX * DY
  - XB * YB == DX * DY
  - (BK if op_a else BM) % XA == 0
  - (BM if op_a else BK) % YA == 0
  - (BN if op_b else BK) % XB == 0
  - (BK if op_b else BN) % YB == 0
pruning:
  keep: 1500
  heuristics:
    # The paper's
    threads: {of: BLOCKS * THREADS, at_least: 256 * FULL_BLOCKS}
    blocks: {of: BLOCKS, at_least: FULL_BLOCKS}
    register_reuse:
      of: reuse(TM, TN) * (2 if COMPLEX else 1)
      at_least: "5 if dtype == 'complex64' else 3 if dtype == 'float32' else 2"
      aim: "8 if dtype == 'complex64' else 4"
    # Ours. They bind only when tightened.
    spare_registers: {of: "min(max_thread_registers - REGISTERS, 0)", aim: 0}
    balance:  # the share of the SMs' time that goes into entries of C
      of: m * n / (BM * BN * round_up(ceil_div(m, BM) * ceil_div(n, BN), sm_count))
      aim: 0.9
    shared_reuse: {of: "reuse(BM, BN) * BYTES", aim: 192}
    read_bytes: {of: "min(RUN_M, RUN_N) * BYTES", aim: 16}
    load_bytes: {of: "min(RUN_A, RUN_B) * BYTES", aim: 16}
    column_bytes: {of: "min(XA * RUN_A, XB * RUN_B) * BYTES", aim: 32}
baseline: {BM: 128, BN: 128, BK: 8, DX: 16, DY: 16, XA: 32, YA: 8, XB: 2, YB: 128}

args:  # a shape is [columns, rows]
  - {name: c, dtype: ELEMENT, shape: [n, m], role: inout}
  - {name: a, dtype: ELEMENT, shape: [m if op_a else k, k if op_a else m], role: in}
  - {name: b, dtype: ELEMENT, shape: [k if op_b else n, n if op_b else k], role: in}
  - {name: m, dtype: int32, value: m}
  - {name: n, dtype: int32, value: n}
  - {name: k, dtype: int32, value: k}
  - {name: alpha, dtype: REAL, value: [alpha_real, alpha_imag]}
  - {name: beta, dtype: REAL, value: [beta_real, beta_imag]}
launch:
  grid: ["ceil_div(m, BM)", "ceil_div(n, BN)"]
  block: [THREADS]
  shared_bytes: BUFFERS * TILE_BYTES

work:
  flops: (8 if COMPLEX else 2) * m * n * k
  bytes: BYTES * (m * k + k * n + (2 if beta_real or beta_imag else 1) * m * n)
