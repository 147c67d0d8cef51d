// Writes what a block has staged in shared memory to y.
#pragma once
#include "../vectors.cuh"

#if defined(KERNRIG_CUDA) && __CUDA_ARCH__ >= 900
#define BULK_STORES 1
#endif

// With IS_BULK, the copy engine does it where there is one, which spares the load and store unit.
template <unsigned MOST, bool IS_BULK>
__device__ __forceinline__ void store_vectors(Word128* to, const Word128* from, unsigned count) {
#ifdef BULK_STORES
  if constexpr (IS_BULK) {
    if (threadIdx.x != THREADS - 1 || count == 0) return;
    // CUDA 13.0's ptxas can lose the upper half of an address that it works out for this instruction in uniform
    // registers. A shuffle from this lane to itself hides the arithmetic from it.
    const unsigned long long target = __shfl_sync(1u << 31, reinterpret_cast<unsigned long long>(to), 31);
    const unsigned source = unsigned(__cvta_generic_to_shared(from));
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(target), "r"(source),
                 "r"(count * 16)
                 : "memory");
    asm volatile("cp.async.bulk.commit_group;");
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");  // the block must live until its source is read
    return;
  }
#endif
#pragma unroll
  for (unsigned first = 0; first < MOST; first += THREADS) {
    const unsigned vector = first + threadIdx.x;
    if (vector < count) {
      const Word128 items[] = {from[vector]};
      store_vector(to + vector, items);
    }
  }
}

// The whole block writes one contiguous run of up to MOST items: whole sectors as vectors, and its ends item by item.
// `from` is as far off a vector's boundary as `to`.
template <unsigned MOST, bool IS_BULK = false, class T>
__device__ __forceinline__ void store_run(T* to, const T* from, unsigned length) {
  constexpr unsigned PER_VECTOR = 16 / sizeof(T), PER_SECTOR = 32 / sizeof(T);
  const unsigned head = min((PER_SECTOR - misalignment<PER_SECTOR>(to)) % PER_SECTOR, length);
  const unsigned vectors = (length - head) / PER_VECTOR, tail = head + vectors * PER_VECTOR;
  store_vectors<MOST / PER_VECTOR, IS_BULK>(
    reinterpret_cast<Word128*>(to + head), reinterpret_cast<const Word128*>(from + head), vectors);
  const unsigned end = threadIdx.x < head ? threadIdx.x : tail + threadIdx.x - head;
  if (end < length) to[end] = from[end];
}

// A barrier, and then store_run, for a tile that is all one run.
template <unsigned MOST, class T>
__device__ __forceinline__ void await_and_store_tile(T* to, const T* from, unsigned length) {
  constexpr bool IS_BULK = MOST * sizeof(T) > 2 * 16 * THREADS;  // two vectors each would not repay its latency
#ifdef BULK_STORES
  if constexpr (IS_BULK) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
  __syncthreads();
  store_run<MOST, IS_BULK>(to, from, length);
}
