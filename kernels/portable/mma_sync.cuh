// NVIDIA's mma.sync (sm_80 and later) as an Instruction (see gemm.cu): two m16n8 products side by side.
#pragma once
#include "problem.cuh"
#ifdef KERNRIG_CPU
#include "cpu_model.h"
#endif

namespace portable {

struct Instruction {
  static constexpr int PER_WORD = 4 / sizeof(Element);
  static constexpr int LANES = 32, M = 16, N = 16, K = 8 * PER_WORD, OUTPUTS = 8, NEIGHBOURS = C_ROW_MAJOR ? 2 : 1;
  static constexpr bool READS_ALONG_K = true;
  using FragmentA = Words<16>;
  using FragmentB = Words<16>;

  static __device__ __forceinline__ int row(int lane, int output) { return lane / 4 + output / 2 % 2 * 8; }
  static __device__ __forceinline__ int column(int lane, int output) {
    return output / 4 * 8 + lane % 4 * 2 + output % 2;
  }

  template <class Tile> static __device__ __forceinline__ FragmentA load_a(Tile& tile, int first, int k, int lane) {
    return load<true>(tile, first, k, lane);
  }

  template <class Tile> static __device__ __forceinline__ FragmentB load_b(Tile& tile, int first, int k, int lane) {
    return load<false>(tile, first, k, lane);
  }

  template <int I, int J>
  static __device__ __forceinline__ void multiply(Sum (&sums)[I][J][OUTPUTS], const FragmentA (&a)[I],
                                                  const FragmentB (&b)[J]) {
#ifdef KERNRIG_CPU
    model::multiply<model::MmaSync<Element>, Element, I, 2 * J>(&sums[0][0][0], a, b);
#else
#pragma unroll
    for (int i = 0; i < I; ++i)
#pragma unroll
      for (int j = 0; j < 2 * J; ++j) mma(sums[i][j / 2] + j % 2 * 4, a[i].at, b[j / 2].at + j % 2 * 2);
#endif
  }

 private:
  // A fragment is four quarters of 8 rows by K / 2, one to a register. A's go down the rows first, B's along K.
  template <bool ROWS_FIRST, class Tile>
  static __device__ __forceinline__ Words<16> load(Tile& tile, int first, int k, int lane) {
    const auto row_of = [=](int quarter) { return first + (ROWS_FIRST ? quarter % 2 : quarter / 2) * 8; };
    const auto k_of = [=](int quarter) { return k + (ROWS_FIRST ? quarter / 2 : quarter % 2) * (K / 2); };
    if constexpr (Tile::K_CONTIGUOUS) {
      return ldmatrix<false>(&tile.at(row_of(lane / 8) + lane % 8, k_of(lane / 8)));
    } else if constexpr (PER_WORD == 2) {
      return ldmatrix<true>(&tile.at(row_of(lane / 8), k_of(lane / 8) + lane % 8));
    } else {  // ldmatrix cannot transpose bytes
      Words<16> words;
#pragma unroll
      for (int quarter = 0; quarter < 4; ++quarter)
        words.at[quarter] =
            tile.template along_k<PER_WORD>(row_of(quarter) + lane / 4, k_of(quarter) + lane % 4 * PER_WORD).at[0];
      return words;
    }
  }

  template <bool TRANSPOSED> static __device__ __forceinline__ Words<16> ldmatrix(const Element* line) {
    Words<16> words;
#ifdef KERNRIG_CPU
    model::ldmatrix_x4<TRANSPOSED>(words.at, line);
#else
#define LDMATRIX(variant)                                                                       \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" variant ".shared.b16 {%0, %1, %2, %3}, [%4];"    \
               : "=r"(words.at[0]), "=r"(words.at[1]), "=r"(words.at[2]), "=r"(words.at[3])     \
               : "r"(unsigned(__cvta_generic_to_shared(line)))                                  \
               : "memory")
    if constexpr (TRANSPOSED) LDMATRIX(".trans");
    else LDMATRIX("");
#endif
    return words;
  }

#ifndef KERNRIG_CPU
#define MMA(variant, kind)                                                                                     \
  asm("mma.sync.aligned." variant " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"           \
      : kind(d[0]), kind(d[1]), kind(d[2]), kind(d[3])                                                         \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

  static __device__ __forceinline__ void mma(float* d, const unsigned* a, const unsigned* b) {
    if constexpr (FORMAT == Format::fp16) MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
    else MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
  }

  static __device__ __forceinline__ void mma(unsigned* d, const unsigned* a, const unsigned* b) {
    MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
  }
#endif
};

}  // namespace portable
