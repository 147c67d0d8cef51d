// How a block's warps share its tile of C. In a small tile they form SLICES sets, each with a slice of every stage's K.
#pragma once
#include "problem.cuh"

namespace portable {

struct Extent {
  int m, n;
};

// Halves the longer side until every warp has a part, since a square needs the fewest fragments for its products.
__host__ __device__ constexpr Extent share_of(Extent whole, int warps) {
  if (warps == 1) return whole;
  return share_of(whole.m > whole.n ? Extent{whole.m / 2, whole.n} : Extent{whole.m, whole.n / 2}, warps / 2);
}

struct Warp {
  static constexpr int WARPS = THREADS / Instruction::LANES / SLICES;  // of one slice
  // A warp has I x J instructions' worth of outputs.
  static constexpr int I = share_of({BLOCK_M / Instruction::M, BLOCK_N / Instruction::N}, WARPS).m;
  static constexpr int J = share_of({BLOCK_M / Instruction::M, BLOCK_N / Instruction::N}, WARPS).n;
  static constexpr int COLUMNS = J * Instruction::N, ACROSS = BLOCK_N / COLUMNS;
  // Going down the tile the warps take turns, so that their i-th instructions together cover adjacent rows.
  static constexpr int ROW_STEP = BLOCK_M / I;

  static __device__ __forceinline__ int lane() { return threadIdx.x % Instruction::LANES; }
  static __device__ __forceinline__ int slice() { return SLICES == 1 ? 0 : threadIdx.x / Instruction::LANES / WARPS; }
  static __device__ __forceinline__ int index() { return threadIdx.x / Instruction::LANES - slice() * WARPS; }
  static __device__ __forceinline__ int first_row() { return index() / ACROSS * Instruction::M; }
  static __device__ __forceinline__ int first_column() { return index() % ACROSS * COLUMNS; }
};

using Sums = Sum[Warp::I][Warp::J][Instruction::OUTPUTS];

}  // namespace portable
