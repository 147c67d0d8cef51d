# Each path through the Hopper kernel. test_hopper_paths.py runs these.
op: grouped_gemm
kernels: hopper
dtype: fp16
cases:
  - name: every-tile
    groups: {m: [1200, 0, 24, 8, 648], n: [1096, 8, 40, 8, 2000], k: [328, 8, 0, 1032, 64]}
    layout: RCR
    solutions: all
  - name: layouts
    groups: {m: [3000, 200], n: [3016, 72], k: [136, 264]}
    dtype: bf16
    solutions: {TILE_ROWS: 128, TILE_COLUMNS: 256, SWAP: 0, MULTICAST: 2}
    sweep: {layout: [RRR, RRC, RCR, RCC, CRR, CRC, CCR, CCC]}
  - name: single-wave
    groups: {count: 1, m: size, n: size + 8, k: 520}
    sweep: {size: [8, 200, 1000, 1700, 1900]}
  - name: shared-loads  # with blocks past both ends
    groups: {m: [648], n: [1096], k: [1160]}
    solutions: {TILE_ROWS: rows, TILE_COLUMNS: 128, SWAP: 0, MULTICAST: down, ABREAST: across, SPLIT_K: 1}
    sweep:
      layout: [RCR, CRC]
      rows,down,across: [[64, 4, 2], [128, 2, 4], [192, 1, 2]]
  - name: narrowed  # to a last slab that is not whole, in one wave and in several
    groups: {count: 1, m: 6000, n: columns, k: 208}
    solutions: {TILE_ROWS: 128, TILE_COLUMNS: widest, SWAP: 0, MULTICAST: 1, ABREAST: 1, SPLIT_K: 1}
    sweep:
      columns,widest: [[48, 64], [80, 128], [2080, 256]]
      layout: [RRR, RCC]
      dtype: [bf16, int8, {a: fp8_e4m3, b: fp8_e4m3, c: fp32}]
  - name: narrow-and-transposed
    groups: {m: [200, 24], n: [136, 8], k: [328, 0]}
    layout: CRC
    sweep: {solutions: [{TILE_COLUMNS: 16}, {TILE_COLUMNS: 32, SPLIT_K: 4}]}
  - name: loaded-by-threads
    groups: {count: 1, m: rows, n: columns, k: depth}
    offset: 1
    sweep:
      rows,columns,depth: [[285, 1626, 19], [37, 75, 301], [1, 1, 1]]
      layout: [RCR, CRC]
  - {name: loaded-by-threads-and-fused, groups: {m: [136], n: [200], k: [77]}, beta: 2, ds: [{shape: n}]}
  - name: aligned-rows-of-odd-length
    groups: {m: [131, 1], n: [203, 7], k: [77, 3], stride_a: 208, stride_b: 208, stride_c: 208}
    sweep: {layout: [RCR, CRC]}
  - name: unaligned
    groups: {m: [2131, 1, 77], n: [2203, 7, 64], k: [177, 3, 0]}
    sweep: {layout: [RCR, CRC], offset: [0, 1]}
  - {name: unaligned-int4, groups: {m: [256, 9], n: [131, 7], k: 128}, layout: RCR, dtype: int4}
  - name: types
    groups: {m: [2064, 48], n: [2320, 16], k: [272, 0]}
    sweep:
      layout: [RCR, CRC]
      dtype:
        - int8
        - int4
        - fp8_e4m3
        - {a: int8, b: int8, c: int32}
        - {a: int8, b: int8, c: fp16}
        - {a: fp8_e4m3, b: fp8_e5m2, c: bf16}
        - {a: fp16, b: fp16, c: fp32}
  - name: narrow-outputs
    groups: {m: [208, 48], n: [80, 16], k: 144}
    layout: RCR
    sweep:
      dtype: [int8, {a: bf16, b: bf16, c: fp32}]
      solutions: [{TILE_COLUMNS: 16, SWAP: 0}, {TILE_COLUMNS: 32, SWAP: 0}, {TILE_COLUMNS: 16, SWAP: 1}]
  - name: fused
    groups: {m: [size, 24], n: [size + 64, 40], k: [200, 0]}
    ds: [{shape: n}, {shape: mn, dtype: fp32}, {shape: m}]
    alpha: 0.5
    beta: 2
    a_op: 2*a
    b_op: relu(b)
    epilogue: gelu_tanh(acc + d0) * d2 + d1
    sweep:
      size: [2400, 333]
      layout: [RCR, RCC]
      solutions: [best, {SWAP: 1, MULTICAST: 2}, {SPLIT_K: 2}]
  - name: one-fused-group
    groups: {count: 1, m: size, n: 1200, k: 200}
    ds: [{shape: n}, {shape: mn, dtype: fp32}]
    beta: 2
    sweep:
      size,layout: [[4400, RRR], [333, RCC]]
      solutions: [best, {MULTICAST: 4, ABREAST: 2}, {SPLIT_K: 2}]
  - name: one-scaled-group
    groups: {m: [1900], n: [2400], k: [528]}
    layout: RCR
    dtype: {a: fp8_e4m3, b: fp8_e4m3, c: bf16}
    solutions: {SWAP: 1, ABREAST: 2}
    sweep: {scales: [{a: row, b: column}, {a: {block: [1, 128]}, b: {block: [128, 128]}}]}
  - name: scales
    groups: {m: [1900, 24, 16], n: [2400, 200, 16], k: [528, 1024, 0]}
    layout: RCR
    sweep:
      dtype: [{a: fp8_e4m3, b: fp8_e4m3, c: bf16}, {a: int8, b: int8, c: fp32}]
      scales: [tensor, {a: row, b: column}, {a: {block: [1, 128]}, b: {block: [128, 128]}}]
      solutions: [{SWAP: 0}, {SWAP: 1}]
