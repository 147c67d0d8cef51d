// Operand tiles in shared memory, and a warp's fragments of them.
#pragma once
#include "warps.cuh"

namespace portable {

constexpr int CHUNK = 16 / sizeof(Element);  // elements that a thread moves at once

// ROWS x BLOCK_K elements in shared memory. Each line is padded by 16 bytes to spread the lines over the banks.
template <int ROWS, bool K_IS_CONTIGUOUS> struct alignas(16) SharedTile {
  static constexpr bool K_CONTIGUOUS = K_IS_CONTIGUOUS;
  Element lines[K_CONTIGUOUS ? ROWS : BLOCK_K][(K_CONTIGUOUS ? BLOCK_K : ROWS) + CHUNK];

  __device__ __forceinline__ Element& at(int row, int k) { return K_CONTIGUOUS ? lines[row][k] : lines[k][row]; }

  // N elements of one row, from a k that is a multiple of N.
  template <int N> __device__ __forceinline__ Words<N * sizeof(Element)> along_k(int row, int k) {
    using Result = Words<N * sizeof(Element)>;
    if constexpr (K_CONTIGUOUS) {
      return *reinterpret_cast<const Result*>(&at(row, k));
    } else {
      Vector<Element, N> run;
#pragma unroll
      for (int i = 0; i < N; ++i) run.at[i] = at(row, k + i);
      return bit_cast<Result>(run);
    }
  }
};

struct Stage {
  SharedTile<BLOCK_M, Instruction::READS_ALONG_K && OperandA::K_CONTIGUOUS> a;
  SharedTile<BLOCK_N, Instruction::READS_ALONG_K && OperandB::K_CONTIGUOUS> b;
};

// A warp takes its slice of a stage in this many instructions' depths.
constexpr int STEPS = BLOCK_K / SLICES / Instruction::K;
static_assert(STEPS % 2 == 0, "fragments are double-buffered, and each stage must start with the first set");

struct Fragments {
  Instruction::FragmentA a[Warp::I];
  Instruction::FragmentB b[Warp::J];

  __device__ __forceinline__ void load(Stage& stage, int step) {
    const int k = (step * SLICES + Warp::slice()) * Instruction::K;
#pragma unroll
    for (int i = 0; i < Warp::I; ++i)
      a[i] = Instruction::load_a(stage.a, Warp::first_row() + i * Warp::ROW_STEP, k, Warp::lane());
#pragma unroll
    for (int j = 0; j < Warp::J; ++j)
      b[j] = Instruction::load_b(stage.b, Warp::first_column() + j * Instruction::N, k, Warp::lane());
  }
};

}  // namespace portable
