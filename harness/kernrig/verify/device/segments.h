// Walking all elements of all groups of a tensor in one launch, on a GPU or as a loop on the host.
#pragma once
#include "formats.h"

constexpr int MAX_RANK = 8;
constexpr int THREADS = 256;

// One group. Its elements are start..start+size of the dense array, and lie from `offset` on in strided memory.
struct Segment {
    i64 start, offset, size, rank;
    i64 shape[MAX_RANK], strides[MAX_RANK];
};

#ifdef KERNRIG_HOST
#define ENTRY extern "C" void
#define ROLLED
#define FOR_GROUPS(group, count) for (i64 group = 0; group < (count); ++group)
#define FOR_ELEMENTS(i, size) for (i64 i = 0, end = (size); i < end; ++i)

INLINE void add_to(u64* total, u64 mine) { *total += mine; }
INLINE void raise_to(u64* most, u64 mine) { *most = mine > *most ? mine : *most; }
INLINE int count_ones(u64 bits) { return __builtin_popcountll(bits); }
#else
#define ENTRY extern "C" __global__ __launch_bounds__(THREADS) void
#define ROLLED _Pragma("unroll 1")  // unrolling doubles the time to compile, which a first run waits for
#define FOR_GROUPS(group, count) for (i64 group = blockIdx.y; group < (count); group += gridDim.y)
#define FOR_ELEMENTS(i, size) \
    ROLLED for (i64 i = i64(blockIdx.x) * THREADS + threadIdx.x, end = (size); i < end; i += i64(gridDim.x) * THREADS)

template <bool MAX>
INLINE void reduce(u64* result, u64 mine) {
    __shared__ u64 partial[THREADS];
    if (!__syncthreads_or(mine != 0)) return;
    partial[threadIdx.x] = mine;
    ROLLED for (unsigned half = THREADS / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x >= half) continue;
        const u64 other = partial[threadIdx.x + half];
        partial[threadIdx.x] = mine = MAX ? (other > mine ? other : mine) : mine + other;
    }
    if (threadIdx.x == 0) MAX ? atomicMax(result, mine) : atomicAdd(result, mine);
}

INLINE void add_to(u64* total, u64 mine) { reduce<false>(total, mine); }
INLINE void raise_to(u64* most, u64 mine) { reduce<true>(most, mine); }
INLINE int count_ones(u64 bits) { return __popcll(bits); }
#endif

// Replaces `index` by the quotient and returns the remainder. GPUs divide 32-bit numbers several times faster.
INLINE i64 split_off(i64& index, i64 length) {
    const i64 quotient = (index | length) >> 32 ? index / length : i64(unsigned(index) / unsigned(length));
    const i64 remainder = index - quotient * length;
    index = quotient;
    return remainder;
}

INLINE i64 locate(const Segment& segment, i64 index) {
    i64 offset = segment.offset;
    ROLLED for (int axis = int(segment.rank) - 1; axis > 0; --axis) {
        offset += split_off(index, segment.shape[axis]) * segment.strides[axis];
    }
    return offset + index * segment.strides[0];
}

INLINE u64 mix(u64 x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
    x = (x ^ x >> 27) * 0x94d049bb133111ebull;
    return x ^ x >> 31;
}

// SplitMix64's output number `counter` from `seed`.
INLINE u64 draw(u64 seed, u64 counter) { return mix(seed + (counter + 1) * 0x9e3779b97f4a7c15ull); }
