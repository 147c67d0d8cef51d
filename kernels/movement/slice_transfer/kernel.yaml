name: chain-gather
op: [slice_transfer, im2col]
source: gather.cu
entry: gather_windows
plan: planner.py:GatherPlanner
params:
  TILE: [2048, 4096, 8192, 16384]  # about the most bytes that a block writes
  BY_PIECES: [0, 1]                # each thread builds a piece of y in registers, from unaligned stretches of x
---
name: chain-host
op: [slice_transfer, im2col]
source: host.cpp
entry: transfer_windows
plan: planner.py:HostPlanner
host: true
backends: [cpu]
options: [-pthread]
params:
  STREAM: [0, 1]      # with AVX2, write past the caches
  WORKERS: [1, 2, 4]  # threads, at most
