name: hopper
op: [gemm, grouped_gemm]
source: gemm.cu
plan: planner.py:HopperGemm
backends: [cuda]
arch: [sm_90a]
params:
  TILE_ROWS: [128, 64, 192]
  TILE_COLUMNS: [256, 128, 64, 32, 16]  # the widest; the planner narrows tiles to fit the problem
  SWAP: [0, 1]  # 1 computes the transpose of c, so that m runs along the tile's columns
  # A cluster's blocks either share loads, one above the other and abreast, or split k and send their sums to the first.
  MULTICAST,ABREAST,SPLIT_K:
    [[1, 1, 1], [2, 1, 1], [1, 2, 1], [4, 1, 1], [1, 4, 1], [4, 2, 1], [2, 4, 1], [1, 1, 2], [1, 1, 4], [1, 1, 8]]
where:
  - TILE_ROWS < 192 or (SPLIT_K == 1 and TILE_COLUMNS >= 64)
  - SPLIT_K == 1 or TILE_ROWS * TILE_COLUMNS * max(4, SPLIT_K) <= 32768  # the partial sums must fit
