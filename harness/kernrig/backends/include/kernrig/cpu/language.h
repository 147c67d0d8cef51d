// CUDA's keywords for a C++ compiler, and the standard headers that a GPU compiler includes unasked.
#pragma once

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#define __host__
#define __device__
#define __global__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(...) ((void)0)

// What compilers/respelling.py writes for clang's vectors, which HIP sources use.
#ifdef __clang__
#define KERNRIG_VECTOR_OF(type, ...) ext_vector_type(__VA_ARGS__)
#else
#define KERNRIG_VECTOR_OF(type, ...) vector_size(sizeof(type) * (__VA_ARGS__))
#endif

// A block runs on one system thread. An extern array stays undefined until the link, which gives them all one address.
// "used" keeps the optimiser from assuming that a variable starts at zero.
#define __shared__ thread_local __attribute__((aligned(16), used))
