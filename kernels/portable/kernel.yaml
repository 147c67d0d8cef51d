name: portable
op: [gemm, grouped_gemm]
source: gemm.cu
plan: planner.py:PortablePlanner
params:
  # SPLIT_K blocks share each tile's k. With 0, the planner chooses which tiles to split and how many ways.
  # STATIC makes a compile-time constant of each of m, n and k that all groups share.
  THREADS,BLOCK_M,BLOCK_N,SPLIT_K,STATIC:
    - [256, 128, 128, 1, 0]
    - [256, 256, 128, 1, 0]
    - [256, 128, 256, 1, 0]
    - [128, 128, 128, 1, 0]
    - [128, 128, 64, 1, 0]
    - [128, 64, 128, 1, 0]
    - [256, 128, 64, 1, 0]
    - [256, 64, 128, 1, 0]
    - [128, 64, 64, 1, 0]
    - [64, 16, 64, 1, 0]
    - [64, 16, 16, 1, 0]
    - [256, 128, 128, 2, 0]
    - [256, 128, 128, 3, 0]
    - [128, 64, 64, 2, 0]
    - [128, 64, 64, 3, 0]
    - [128, 64, 64, 5, 0]
    - [128, 64, 64, 8, 0]
    - [128, 64, 64, 32, 0]
    - [128, 64, 64, 64, 0]
    - [64, 16, 64, 8, 0]
    - [256, 128, 128, 0, 0]
    - [256, 256, 128, 0, 0]
    - [256, 128, 256, 0, 0]
    - [128, 128, 128, 0, 0]
    - [128, 128, 64, 0, 0]
    - [128, 64, 128, 0, 0]
    - [256, 64, 128, 0, 0]
    - [128, 64, 64, 0, 0]
    - [64, 16, 64, 0, 0]
    - [256, 64, 64, 0, 0]
    - [128, 128, 32, 0, 0]
    - [128, 32, 128, 0, 0]
    - [128, 32, 64, 0, 0]
    - [128, 32, 32, 0, 0]
    - [128, 16, 32, 0, 0]
    - [256, 128, 128, 1, 1]
    - [256, 256, 128, 1, 1]
    - [256, 128, 256, 1, 1]
    - [128, 128, 128, 1, 1]
    - [128, 128, 64, 1, 1]
    - [128, 64, 128, 1, 1]
    - [256, 128, 64, 1, 1]
    - [256, 64, 128, 1, 1]
    - [64, 16, 16, 1, 1]
where:
  # 128 sums of eight bytes do not fit in a thread's registers.
  - acc.dtype != "fp64" or BLOCK_M * BLOCK_N <= 64 * THREADS
  # Narrower operands would give these tiles' threads too little to copy and to multiply.
  - dtype == "fp32" or min(BLOCK_M, BLOCK_N) >= 64 and BLOCK_M * BLOCK_N >= 32 * THREADS or THREADS == 64
