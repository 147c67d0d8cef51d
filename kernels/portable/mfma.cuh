// AMD's 16 x 16 MFMA (gfx90a, gfx942) as an Instruction (see gemm.cu).
#pragma once
#include "problem.cuh"
#ifdef KERNRIG_CPU
#include "cpu_model.h"
#endif

namespace portable {

struct Instruction {
#ifdef __gfx90a__
  static constexpr int INT8_PER_LANE = 4;
#else
  static constexpr int INT8_PER_LANE = 8;
#endif
  static constexpr int PER_LANE = FORMAT == Format::fp32 ? 1 : FORMAT == Format::int8 ? INT8_PER_LANE : 4;
  static constexpr int LANES = 64, M = 16, N = 16, K = 4 * PER_LANE, OUTPUTS = 4, NEIGHBOURS = 1;
  static constexpr bool READS_ALONG_K = true;
  using FragmentA = Words<PER_LANE * sizeof(Element)>;
  using FragmentB = FragmentA;

  static __device__ __forceinline__ int row(int lane, int output) { return lane / 16 * 4 + output; }
  static __device__ __forceinline__ int column(int lane, int) { return lane % 16; }

  template <class Tile> static __device__ __forceinline__ FragmentA load_a(Tile& tile, int first, int k, int lane) {
    return tile.template along_k<PER_LANE>(first + lane % 16, k + lane / 16 * PER_LANE);
  }

  template <class Tile> static __device__ __forceinline__ FragmentB load_b(Tile& tile, int first, int k, int lane) {
    return load_a(tile, first, k, lane);
  }

  template <int I, int J>
  static __device__ __forceinline__ void multiply(Sum (&sums)[I][J][OUTPUTS], const FragmentA (&a)[I],
                                                  const FragmentB (&b)[J]) {
#ifdef KERNRIG_CPU
    model::multiply<model::Mfma<K>, Element, I, J>(&sums[0][0][0], a, b);
#else
#pragma unroll
    for (int i = 0; i < I; ++i)
#pragma unroll
      for (int j = 0; j < J; ++j) {
        const auto result = bit_cast<Vector<Sum, OUTPUTS>>(mfma<FORMAT>(a[i], b[j], sums[i][j]));
#pragma unroll
        for (int output = 0; output < OUTPUTS; ++output) sums[i][j][output] = result.at[output];
      }
#endif
  }

#ifndef KERNRIG_CPU
 private:
  template <class T> using Four = T __attribute__((ext_vector_type(4)));

#define MFMA(variant, Input, Output) \
  __builtin_amdgcn_mfma_##variant(bit_cast<Input>(a), bit_cast<Input>(b), bit_cast<Four<Output>>(c), 0, 0, 0)

  template <Format F, class Fragment, class Sums>
  static __device__ __forceinline__ auto mfma(const Fragment& a, const Fragment& b, const Sums& c) {
    if constexpr (F == Format::fp16) return MFMA(f32_16x16x16f16, Four<_Float16>, float);
    else if constexpr (F == Format::bf16) return MFMA(f32_16x16x16bf16_1k, Four<short>, float);
    else if constexpr (F == Format::fp32) return MFMA(f32_16x16x4f32, float, float);
    else if constexpr (sizeof(Fragment) == 4) return MFMA(i32_16x16x16i8, int, int);
    else return MFMA(i32_16x16x32_i8, long, int);
  }
#endif
};

}  // namespace portable
