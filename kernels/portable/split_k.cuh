// Split-K: several blocks share a tile's K, and a second launch adds their sums.
#pragma once
#include "problem.cuh"

namespace portable {

// From sm_90 on, the second launch starts early and finds its place while the first still runs.
__device__ __forceinline__ void let_next_launch_start() {
#if OVERLAPS_LAUNCHES
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ __forceinline__ void wait_for_previous_launch() {
#if OVERLAPS_LAUNCHES
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Tiles before `first_tile` have one block each, and the others have `count`.
struct SplitK {
  using Run = Vector<Sum, RUN>;
  static constexpr int OUTPUTS = BLOCK_M * BLOCK_N;

  Sum* partials;  // a whole tile, in C's layout, for each block of a split tile
  unsigned first_tile, count;

  __device__ __forceinline__ bool splits_block() const { return blockIdx.x >= first_tile; }

  __device__ __forceinline__ unsigned tile_of_block() const {
    return splits_block() ? first_tile + (blockIdx.x - first_tile) / count : blockIdx.x;
  }

  __device__ __forceinline__ Range range_of_block(int k) const {
    if (!splits_block()) return {0, k};
    const Index share = tiles_in<unsigned>(tiles_in(k, BLOCK_K), count) * Index(BLOCK_K);
    const Index first = (blockIdx.x - first_tile) % count * share;
    return {int(smaller<Index>(first, k)), int(smaller<Index>(first + share, k))};
  }

  __device__ __forceinline__ Sum* partial_of_block() const {
    return splits_block() ? global(partials) + Index(blockIdx.x - first_tile) * OUTPUTS : nullptr;
  }

  static __device__ __forceinline__ int offset(int row, int column) {
    return C_ROW_MAJOR ? row * BLOCK_N + column : column * BLOCK_M + row;
  }

  static __device__ __forceinline__ void store(Sum* partial, const Run& run, int row, int column) {
    *reinterpret_cast<Run*>(partial + offset(row, column)) = run;
  }

  // Added in the same order every time. The loads of a batch are all on their way before the first is needed.
  __device__ __forceinline__ Run total(unsigned split_tile, int row, int column) const {
    constexpr unsigned BATCH = 16;
    const Sum* const first = global(partials) + Index(split_tile) * count * OUTPUTS + offset(row, column);
    Run sum = {};
#pragma unroll 1
    for (unsigned done = 0; done < count; done += BATCH) {
      Run runs[BATCH] = {};
#pragma unroll
      for (unsigned i = 0; i < BATCH; ++i)
        if (done + i < count) runs[i] = *reinterpret_cast<const Run*>(first + Index(done + i) * OUTPUTS);
#pragma unroll
      for (const Run& run : runs) sum += run;
    }
    return sum;
  }
};

}  // namespace portable
