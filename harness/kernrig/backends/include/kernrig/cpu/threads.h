// Thread coordinates, barriers, and warp-wide functions in both CUDA's and HIP's forms.
#pragma once

#include "kernrig/cpu/runtime.h"

// The runtime changes these only while another fiber runs.
extern __thread const uint3 threadIdx KERNRIG_PER_THREAD("kernrig_thread_index");
extern __thread const uint3 blockIdx KERNRIG_PER_THREAD("kernrig_block_index");
extern __thread const dim3 blockDim KERNRIG_PER_THREAD("kernrig_block_shape");
extern __thread const dim3 gridDim KERNRIG_PER_THREAD("kernrig_grid_shape");

inline void __syncthreads() { kernrig_barrier(false); }
inline int __syncthreads_count(int predicate) { return kernrig_barrier(predicate).agreed; }
inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
inline int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
inline void __nanosleep(unsigned) { kernrig_polled(); }
inline long long clock64() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000LL + now.tv_nsec;
}
[[noreturn]] inline void __trap() { kernrig_fault("the kernel called __trap()"); }
[[noreturn]] inline void __brkpt() { kernrig_fault("the kernel called __brkpt()"); }

namespace kernrig::cpu {

// Not KERNRIG_WARP_SIZE, so that this header is precompiled once for both sizes.
extern __thread const int warp_size KERNRIG_PER_THREAD("kernrig_warp_size");
extern __thread const int lane KERNRIG_PER_THREAD("kernrig_lane");

template <class Mask> KERNRIG_INLINE Lanes masked(Mask mask) { return {lanes_of(mask), 0}; }
KERNRIG_INLINE Lanes converged(int line) { return {~uint64_t(0), line}; }

// For modelling matrix instructions. Every lane of the warp calls it, and gets all lanes' values, indexed by lane.
// They stay valid until this lane's next warp-wide call.
template <class T> const T* warp_gather(const T& mine) {
  static_assert(sizeof(T) <= gather_limit, "warp_gather takes at most 128 bytes a lane");
  return (const T*)kernrig_exchange(masked(~0u), Exchange::gather, uintptr_t(&mine), sizeof(T));
}

template <class T> KERNRIG_INLINE uint64_t word(T value) {
  static_assert(sizeof(T) <= 8, "warp-wide functions take at most 8 bytes");
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  return bits;
}

template <class T> KERNRIG_INLINE T shuffle(Lanes lanes, T value, int source) {
  uint64_t bits = kernrig_exchange(lanes, Exchange::shuffle, word(value), source);
  __builtin_memcpy((void*)&value, &bits, sizeof(T));
  return value;
}

KERNRIG_INLINE int lane_at(int index, int width) { return (lane & -width) | (index & (width - 1)); }
KERNRIG_INLINE int lane_up(int by, int width) { return (lane & (width - 1)) >= by ? lane - by : lane; }
KERNRIG_INLINE int lane_down(int by, int width) { return (lane & (width - 1)) + by < width ? lane + by : lane; }
KERNRIG_INLINE int lane_xor(int bits, int width) { return (lane ^ bits) <= (lane | (width - 1)) ? lane ^ bits : lane; }
KERNRIG_INLINE uint64_t ballot(Lanes lanes, bool vote) { return kernrig_exchange(lanes, Exchange::ballot, vote, 0); }

template <class T, class Combine> T reduce(Lanes lanes, T value, Combine combine) {
  uint64_t present = ballot(lanes, true);
  T total = shuffle(lanes, value, __builtin_ctzll(present));
  while (present &= present - 1) total = combine(total, shuffle(lanes, value, __builtin_ctzll(present)));
  return total;
}

}  // namespace kernrig::cpu

#define KERNRIG_SHUFFLE(name, source)                                                                        \
  template <class Mask, class T>                                                                             \
  KERNRIG_INLINE T name##_sync(Mask mask, T value, int by, int width = kernrig::cpu::warp_size) {            \
    return kernrig::cpu::shuffle(kernrig::cpu::masked(mask), value, kernrig::cpu::source(by, width));        \
  }                                                                                                          \
  template <class T>                                                                                         \
  KERNRIG_INLINE T name(T value, int by, int width = kernrig::cpu::warp_size, int line = __builtin_LINE()) { \
    return kernrig::cpu::shuffle(kernrig::cpu::converged(line), value, kernrig::cpu::source(by, width));     \
  }
KERNRIG_SHUFFLE(__shfl, lane_at)
KERNRIG_SHUFFLE(__shfl_up, lane_up)
KERNRIG_SHUFFLE(__shfl_down, lane_down)
KERNRIG_SHUFFLE(__shfl_xor, lane_xor)
#undef KERNRIG_SHUFFLE

inline unsigned long long __ballot(int vote, int line = __builtin_LINE()) {
  return kernrig::cpu::ballot(kernrig::cpu::converged(line), vote);
}
inline int __any(int vote, int line = __builtin_LINE()) { return __ballot(vote, line) != 0; }
inline int __all(int vote, int line = __builtin_LINE()) { return __ballot(!vote, line) == 0; }
template <class Mask> int __any_sync(Mask mask, int vote) {
  return kernrig::cpu::ballot(kernrig::cpu::masked(mask), vote) != 0;
}
template <class Mask> int __all_sync(Mask mask, int vote) { return !__any_sync(mask, !vote); }

#define KERNRIG_REDUCTION(name, result)                                                          \
  template <class Mask, class T> T __reduce_##name##_sync(Mask mask, T value) {                  \
    return kernrig::cpu::reduce(kernrig::cpu::masked(mask), value, [](T a, T b) { return result; }); \
  }
KERNRIG_REDUCTION(add, a + b) KERNRIG_REDUCTION(min, min(a, b)) KERNRIG_REDUCTION(max, max(a, b))
KERNRIG_REDUCTION(and, a & b) KERNRIG_REDUCTION(or, a | b) KERNRIG_REDUCTION(xor, a ^ b)
#undef KERNRIG_REDUCTION

template <class Mask = unsigned> void __syncwarp(Mask mask = ~0u) { __any_sync(mask, 0); }
inline unsigned __lane_id() { return kernrig::cpu::lane; }
