// Hopper's barriers, bulk copies and cluster instructions. Shared memory is addressed by 32-bit offsets.
#pragma once

using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

#define INLINE __device__ __forceinline__
#define QUOTED(text) #text
#define TEXT(macro) QUOTED(macro)

INLINE u32 shared_address(const void* pointer) { return (u32)__cvta_generic_to_shared(pointer); }

// True in one lane of a converged warp. Unlike a test of the lane, it lets ptxas use uniform registers behind it.
INLINE bool elect_one() {
  u32 elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected;
}

// Read through a shuffle, which tells ptxas that it is the same in the whole warp.
INLINE int warp_index() { return __shfl_sync(~0u, threadIdx.x / 32, 0); }

template <class T>
INLINE T from_lane(T value, int lane) {
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
  for (u32& word : words) word = __shfl_sync(~0u, word, lane);
  memcpy(&value, words, sizeof(T));
  return value;
}

template <int threads>
INLINE void named_sync(int barrier) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "n"(threads) : "memory");
}

INLINE u32 cluster_rank() {
  u32 rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

INLINE u32 in_block(u32 address, u32 rank) {
  u32 remote;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address), "r"(rank));
  return remote;
}

INLINE void cluster_arrive_relaxed() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
INLINE void cluster_wait() { asm volatile("barrier.cluster.wait.acquire;" ::: "memory"); }

// Stores in another block, and counts the bytes on that block's barrier.
INLINE void send(u32 address, uint4 v, u32 barrier) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(
                   address),
               "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w), "r"(barrier)
               : "memory");
}

INLINE void barrier_init(u32 barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

INLINE void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

INLINE void barrier_expect(u32 barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

INLINE void barrier_arrive(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

INLINE void barrier_arrive_in(u32 barrier, u32 rank) {
  asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(barrier, rank)) : "memory");
}

template <bool for_other_blocks = false>
INLINE void barrier_wait(u32 barrier, u32 parity) {
#define WAIT(scope)                                                                 \
  asm volatile(                                                                     \
      "{ .reg .pred done;\n"                                                        \
      "again: mbarrier.try_wait.parity" scope ".shared::cta.b64 done, [%0], %1;\n"  \
      "@!done bra again; }" ::"r"(barrier),                                         \
      "r"(parity)                                                                   \
      : "memory")
  if constexpr (for_other_blocks) WAIT(".acquire.cluster");
  else WAIT("");
}

// Tensor maps that lie in global memory need this in each block before their first use.
INLINE void acquire_map(const void* map) {
  asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map) : "memory");
}

INLINE void prefetch_map(const void* map) { asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory"); }
INLINE void prefetch_to_l2(const void* address) { asm volatile("prefetch.L2 [%0];" ::"l"(address)); }

// `x` counts along the contiguous axis. A multicast box arrives in each block whose rank's bit is set.
template <bool multicast = false>
INLINE void tma_load(u32 to, const void* map, int x, int y, u32 barrier, unsigned short ranks = 0) {
#define TMA_LOAD "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
  if constexpr (!multicast)
    asm volatile(TMA_LOAD " [%0], [%1, {%2, %3}], [%4];" ::"r"(to), "l"(map), "r"(x), "r"(y), "r"(barrier) : "memory");
  else
    asm volatile(TMA_LOAD ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to), "l"(map), "r"(x), "r"(y),
                 "r"(barrier), "h"(ranks)
                 : "memory");
}

INLINE void tma_prefetch(const void* map, int x, int y) {
  asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(map), "r"(x), "r"(y));
}

INLINE void tma_store(const void* map, int x, int y, u32 from) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(map), "r"(x), "r"(y),
               "r"(from)
               : "memory");
}

INLINE void tma_commit() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Until all but the latest `pending` committed stores have read their shared memory.
template <int pending>
INLINE void tma_wait_for_reads() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(pending) : "memory");
}

INLINE void publish_to_tma() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

template <bool transposed>
INLINE void store_matrices(u32 address, const u32* v) {
#define STMATRIX(form)                                                                                               \
  asm volatile("stmatrix.sync.aligned.m8n8.x4" form ".shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(v[0]), \
               "r"(v[1]), "r"(v[2]), "r"(v[3])                                                                       \
               : "memory")
  if constexpr (transposed) STMATRIX(".trans");
  else STMATRIX("");
}

// Keeps a branch a branch. The compiler would otherwise select among its registers, or index them in local memory.
template <int tag>
INLINE void keep_apart() {
  asm volatile("// %0" ::"n"(tag));
}

// The low `bytes` of `bits`.
template <int bytes>
INLINE void store_shared(u32 address, u64 bits) {
  if constexpr (bytes == 1) asm volatile("st.shared.u8 [%0], %1;" ::"r"(address), "r"((u32)bits) : "memory");
  if constexpr (bytes == 2) asm volatile("st.shared.u16 [%0], %1;" ::"r"(address), "r"((u32)bits) : "memory");
  if constexpr (bytes == 4) asm volatile("st.shared.u32 [%0], %1;" ::"r"(address), "r"((u32)bits) : "memory");
  if constexpr (bytes == 8) asm volatile("st.shared.u64 [%0], %1;" ::"r"(address), "l"(bits) : "memory");
}

INLINE void let_next_launch_start() { asm volatile("griddepcontrol.launch_dependents;"); }
INLINE void wait_for_previous_launch() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
