name: peer-cupy
op: [permute, transpose]
call: ../../../../kernels/movement/cupy_permute/transposed_copy.py:permute
args: [x, y, order]
---
name: peer-torch-compile
op: [permute, transpose]
call: pytorch.py:compiled_permute
arrays: torch
backends: [cuda]
args: [x, y, order]
---
name: ceiling-copy
op: permute
call: arrays.py:copy
supports: rank == 1
args: [x, y]
---
name: peer-torch-compile
op: im2col
call: pytorch.py:compiled_im2col
arrays: torch
backends: [cuda]
args: [x, y, output, filter, stride, dilation, pad]
---
name: peer-torch-compile-gather
op: im2col
call: pytorch.py:compiled_im2col_by_index
arrays: torch
backends: [cuda]
args: [x, y, output, filter, stride, dilation, pad]
---
name: peer-unfold
op: im2col
call: pytorch.py:unfold
arrays: torch
backends: [cuda]
supports: len(input) == 2 and dtype != "int8"
args: [x, y, filter, stride, dilation, pad]
---
name: peer-sliding-window
op: im2col
call: arrays.py:sliding_window
args: [x, y, filter, stride, dilation, pad]
