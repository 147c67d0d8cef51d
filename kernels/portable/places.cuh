// From a tile's number to its group, and its place in that group's C.
#pragma once
#include "problem.cuh"

namespace portable {

struct Groups {
#if GROUPED
  const Group* table;
  Index count;

  // Each thread tries one row. A binary search would wait for memory once for each halving.
  __device__ __forceinline__ const Group& group_of(unsigned tile) const {
    const Group* first = global(table);
    for (unsigned left = count; left > 1;) {
      const unsigned step = tiles_in(left, blockDim.x), mine = threadIdx.x * step;
      const unsigned skipped = (__syncthreads_count(mine < left && first[mine].first_tile <= tile) - 1) * step;
      first += skipped;
      left = smaller(step, left - skipped);
    }
    return *first;
  }
#else
  Group only;  // as an argument, it arrives with the launch

  __device__ __forceinline__ const Group& group_of(unsigned) const { return only; }
#endif

  // Tiles go down bands of a few rows, so that the blocks that run together share operands in L2.
  __device__ __forceinline__ Place place_of(unsigned tile) const {
    constexpr unsigned BAND = 8;
    const Group& group = group_of(tile);
    const Index m = FIXED_M ? FIXED_M : group.m, n = FIXED_N ? FIXED_N : group.n;
    const unsigned down = tiles_in<size_t>(m, BLOCK_M), across = tiles_in<size_t>(n, BLOCK_N);
    const unsigned index = tile - group.first_tile;
    const unsigned top = index / across / BAND * BAND, height = smaller(down - top, BAND), rest = index - top * across;
    const Index row = Index(top + rest % height) * BLOCK_M, column = Index(rest / height) * BLOCK_N;
    return {group, row, column, m % BLOCK_M == 0 && FIXED_M ? BLOCK_M : int(smaller<Index>(m - row, BLOCK_M)),
            n % BLOCK_N == 0 && FIXED_N ? BLOCK_N : int(smaller<Index>(n - column, BLOCK_N))};
  }
};

}  // namespace portable
