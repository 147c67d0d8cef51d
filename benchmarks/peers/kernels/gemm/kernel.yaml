# PyTorch lets cuBLAS add split-K partials in 16 bits. That is its fastest setting, so the peers keep it and admit to it.
name: peer-cublas
op: gemm
call: pytorch.py:matmul
arrays: torch
backends: [cuda]
supports: dtype in ("fp16", "bf16", "fp32") and epilogue == "acc"
numerics: {partials: bf16}
args: [a, b, c]
---
name: peer-scaled-mm
op: gemm
call: pytorch.py:scaled_mm
arrays: torch
backends: [cuda]
supports: dtype == "fp8_e4m3" and layout == "RCR"
args: [a, b, c]
---
name: peer-int-mm
op: gemm
call: pytorch.py:int_mm
arrays: torch
backends: [cuda]
supports: dtype == "int8"
args: [a, b, c]
---
name: peer-cublas-int8
op: gemm
call: ../../../../kernels/vendor/blas.py:gemm
backends: [cuda]
supports: dtype == "int8" and layout == "RCR"
args: [a, b, c, layout, stride_a, stride_b, stride_c, alpha, beta]
---
name: peer-eager
op: gemm
call: pytorch.py:gelu_of_sum
arrays: torch
backends: [cuda]
supports: epilogue == "gelu_tanh(acc + d0 + d1)" and dtype == "fp16"
numerics: {partials: fp16}
args: [a, b, d0, d1, c]
---
name: peer-cublas-loop
op: grouped_gemm
call: pytorch.py:loop
arrays: torch
backends: [cuda]
numerics: {partials: bf16}
args: [a, b, c]
---
name: peer-cublas-4-streams
op: grouped_gemm
call: pytorch.py:loop_on_streams
arrays: torch
backends: [cuda]
numerics: {partials: bf16}
args: [a, b, c]
---
name: peer-cublas-grouped
op: grouped_gemm
call: cublas_grouped.py:grouped
arrays: torch
backends: [cuda]
args: [a, b, c, layout, stride_a, stride_b, stride_c]
---
# It allocates its own output, so its time includes a copy to ours.
name: peer-grouped-mm-and-copy
op: grouped_gemm
call: pytorch.py:grouped_mm
arrays: torch
backends: [cuda]
supports: >-
  dtype == "bf16" and layout in ("RRR", "RCR") and min(n) == max(n) and min(k) == max(k)
  and max(n) % 8 == 0 and max(k) % 8 == 0
storage: {a: concat, b: stack, c: concat}
args: [a, b, c, {array: cumsum(m), dtype: int32}]
---
name: peer-triton
op: grouped_gemm
call: triton_grouped.py:grouped
arrays: torch
backends: [cuda]
arch: [sm_90a]
supports: dtype in ("fp16", "bf16") and layout == "RCR" and max(n % 8) == 0 and max(k % 8) == 0
args: [a, b, c]
