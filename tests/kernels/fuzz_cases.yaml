# Starting points that reach every solution of every bundled kernel:
#   pytest tests/kernels/fuzz_cases.yaml --rig-fuzz=10 -n auto
kernels: bundled

cases:
  - name: grouped
    op: grouped_gemm
    groups: {m: [200, 24], n: 136, k: 264}
    dtype: fp16
    solutions: all
    # Narrow tiles need k to be contiguous, and take a different operand when swapped.
    layout: RCR
  - name: types
    op: gemm
    m: 200
    n: 136
    k: 264
    sweep:
      dtype: [bf16, fp32, fp64, int8, int4, fp8_e4m3, {a: fp8_e5m2, b: fp8_e4m3, c: fp32}, {a: int8, b: int8, c: int32}]
  - name: fp32 # the portable kernel's direct copies, and the tiles that only they use
    op: gemm
    m: 300
    n: 137
    k: 265
    dtype: fp32
    kernels: portable
    solutions: all
  - name: one-group # the Hopper kernel's equal tiles, and the clusters and tall tiles that only they use
    op: gemm
    m: 520
    n: 392
    k: 328
    dtype: fp16
    kernels: hopper
    solutions: all
  - name: fused
    op: grouped_gemm
    groups: {m: [200], n: 136, k: 264}
    dtype: bf16
    alpha: 0.3
    beta: -1.5
    ds: [{shape: n}, {shape: mn}]
    epilogue: gelu_tanh(acc + d0) * d1
    sweep: {a_op: [a, 2*a]}
  - name: scaled
    op: grouped_gemm
    groups: {m: [200], n: 256, k: 384}
    dtype: {a: fp8_e4m3, b: fp8_e4m3, c: bf16}
    sweep:
      scales: [{a: row, b: column}, {a: {block: [1, 128]}, b: {block: [128, 128]}}]

  - name: transpose
    op: transpose
    m: 300
    n: 200
    solutions: all
    sweep: {dtype: [int8, fp32]}
  - name: permute
    op: permute
    shape: [6, 40, 9, 24]
    order: [0, 2, 3, 1]
    dtype: fp16
    solutions: all
  - name: permute-scaled
    op: permute
    shape: [3, 5, 6, 40, 9, 8]
    order: [5, 3, 1, 4, 0, 2]
    elementwise: 2*x + 1
    sweep: {dtype: [bf16, fp64]}
  - name: im2col
    op: im2col
    n: 2
    c: 3
    input: [30, 20]
    filter: 3
    pad: 1
    solutions: all
    sweep: {dtype: [int8, fp32]}
  - name: slices
    op: slice_transfer
    source: {n: 2, hi: 20, c: 8}
    transforms:
      - {pad: hi, to: hp, by: [1, 1]}
      - {embed: hp, to: {fy: 3, ho: 20}, steps: [1, 1]}
      - {merge: [n, ho], to: m}
      - {merge: [fy, c], to: k}
    window: {m: 16, k: 8}
    moves: [{k: 8}]
    dtype: fp16
    solutions: all
