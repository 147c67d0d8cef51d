# One case for each path through the data movement kernels that cases/ leaves out.
cases:
  - {name: overlapping-tiles, op: transpose, m: 1000, n: 67, offset: {y: 5}, dtype: fp16, solutions: {TILE: 16384, VECTOR: 16}, kernels: tiled-permute}
  - {name: bands-with-idle-blocks, op: transpose, m: 1168, n: 64, dtype: fp64, solutions: {TILE: 2048, VECTOR: 16}, kernels: tiled-permute}
  - {name: swizzled, op: transpose, m: 256, n: 256, dtype: int8, solutions: {TILE: 16384, VECTOR: 16}, kernels: tiled-permute}
  - {name: interleaved-runs, op: permute, shape: [200, 6, 64], order: [2, 1, 0], dtype: int8, solutions: {TILE: 65536, VECTOR: 16}, kernels: tiled-permute}
  - {name: narrow-stores, op: transpose, m: 130, n: 250, dtype: int8, solutions: {TILE: 4096, VECTOR: 4}, kernels: tiled-permute}
  - {name: vectors-wrap, op: permute, shape: [21, 5, 19, 23], order: [3, 1, 2, 0], dtype: int8, kernels: tiled-permute}
  - {name: small-inner-swap, op: permute, shape: [900, 5, 7], order: [0, 2, 1], dtype: fp16, kernels: tiled-permute}
  - {name: odd-last-axis-stays, op: permute, shape: [31, 40, 37], order: [1, 0, 2], dtype: int8, kernels: tiled-permute}
  - {name: all-broadcast, op: permute, shape: [40, 50], order: [1, 0], strides_in: [0, 0], kernels: tiled-permute}
  - {name: overlapping-input, op: permute, shape: [90, 40], order: [1, 0], strides_in: [3, 1], dtype: fp16, kernels: tiled-permute}
  - {name: scattered-output, op: permute, shape: [20, 30], order: [1, 0], strides_out: [2, 61], kernels: tiled-permute}
  - {name: widening, op: permute, shape: [9, 11, 16], order: [1, 0, 2], dtype: {x: fp8_e5m2, y: fp64}, kernels: tiled-permute}
  - {name: narrowing, op: transpose, m: 70, n: 45, dtype: {x: fp64, y: fp16}, kernels: tiled-permute}
  - {name: integer-formula, op: permute, shape: [33, 65], order: [1, 0], elementwise: 3*x + 1, dtype: int8, kernels: tiled-permute}

  - name: streamed  # pieces that are no multiple of a cache line, from threads that start inside one
    op: im2col
    n: 3
    c: 3
    input: [13, 11]
    filter: 5
    pad: 2
    offset: {y: 3}
    dtype: fp16
    kernels: chain-host
    solutions: {STREAM: 1, WORKERS: 2}
  - {name: only-padding, op: im2col, n: 1, c: 2, input: [0], filter: 2, pad: 3, kernels: bundled}
  - {name: no-images, op: im2col, n: 0, c: 2, input: [4], filter: 2, kernels: bundled}
  - name: rows-and-columns-mix  # a merged axis that is embedded, so an offset is no sum of a row's and a column's part
    op: slice_transfer
    source: {a: 50, b: 7, c: 9}
    transforms:
      - {pad: b, by: [1, 0]}
      - {merge: [c, a, b], to: flat}
      - {embed: flat, to: {row: 20, column: 3000}, steps: [31, 1]}
    dtype: fp16
    kernels: bundled
  - name: far-window  # coordinates past 32 bits
    op: slice_transfer
    source: {h: 5, w: 8}
    transforms: [{pad: h, by: [2**32 + 1, 2]}]
    window: {h: 7, w: 8}
    moves: [{h: 2**32}]
    kernels: bundled
  - name: cut-rows  # staged rows leave one by one, each off alignment in its own way
    op: im2col
    n: 1
    c: 107
    input: [3, 4, 5]
    filter: 3
    pad: 1
    kernels: chain-gather
    solutions: {TILE: 16384, BY_PIECES: 0}
  - name: pieces  # several rows, parts of a row, parts of a run, and stretches with gaps
    op: im2col
    sweep:
      c,dtype,dilation: [[1, int8, 1], [3, fp16, 1], [57, int8, 1], [3, int8, 2]]
    n: 2
    input: [9, 29]
    filter: [3, 5]
    pad: 1
    offset: {x: 1, y: 2}
    kernels: chain-gather
    solutions: {TILE: 8192, BY_PIECES: 1}
  - name: pieces-of-padded-merges  # rows that are all padding, and columns that are
    op: slice_transfer
    source: {n: 3, w: 37, c: 3}
    transforms:
      - {pad: w, by: 2}
      - {embed: w, to: {tap: 5, out: 37}, steps: [1, 1]}
      - {merge: [n, out], to: m}
      - {merge: [tap, c], to: k}
      - {pad: m, multiple: 16}
      - {pad: k, multiple: 8}
    window: {m: 56, k: -1}
    moves: [{m: 56}]
    dtype: int8
    kernels: chain-gather
    solutions: {TILE: 2048, BY_PIECES: 1}
