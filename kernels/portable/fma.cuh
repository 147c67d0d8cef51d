// Plain multiply-adds as an Instruction (see gemm.cu): 4 x 8 lanes, each with a square of outputs.
#pragma once
#include "problem.cuh"

namespace portable {

struct Instruction {
  static constexpr int SIDE = sizeof(Element) == 8 || BLOCK_M * BLOCK_N * SLICES < 16 * THREADS ? 2 : 4;
  static constexpr int LANES = 32, M = 4 * SIDE, N = 8 * SIDE, K = 1, OUTPUTS = SIDE * SIDE, NEIGHBOURS = SIDE;
  static constexpr bool READS_ALONG_K = false;
  using FragmentA = Vector<Element, SIDE>;
  using FragmentB = Vector<Element, SIDE>;

  // Neighbouring lanes form 2 x 2 squares, the pattern in which shared memory serves 16-byte reads fastest. Squares
  // and outputs both follow C's lines, so that the sums reach shared memory without bank conflicts.
  static __device__ __forceinline__ int row(int lane, int output) {
    const int down = (C_ROW_MAJOR ? lane / 16 : lane / 4 % 2) * 2 + lane % 2;
    return down * SIDE + (C_ROW_MAJOR ? output / SIDE : output % SIDE);
  }
  static __device__ __forceinline__ int column(int lane, int output) {
    const int across = C_ROW_MAJOR ? lane / 2 % 8 : lane / 8 * 2 + lane / 2 % 2;
    return across * SIDE + (C_ROW_MAJOR ? output % SIDE : output / SIDE);
  }

  template <class Tile> static __device__ __forceinline__ FragmentA load_a(Tile& tile, int first, int k, int lane) {
    return *reinterpret_cast<const FragmentA*>(&tile.at(first + row(lane, 0), k));
  }

  template <class Tile> static __device__ __forceinline__ FragmentB load_b(Tile& tile, int first, int k, int lane) {
    return *reinterpret_cast<const FragmentB*>(&tile.at(first + column(lane, 0), k));
  }

  template <int I, int J>
  static __device__ __forceinline__ void multiply(Sum (&sums)[I][J][OUTPUTS], const FragmentA (&a)[I],
                                                  const FragmentB (&b)[J]) {
    // Back and forth along C's lines, so that each multiply-add shares a factor with the one before.
    constexpr int LINES = (C_ROW_MAJOR ? I : J) * SIDE, LENGTH = (C_ROW_MAJOR ? J : I) * SIDE;
#pragma unroll
    for (int line = 0; line < LINES; ++line)
#pragma unroll
      for (int step = 0; step < LENGTH; ++step) {
        const int along = line % 2 ? LENGTH - 1 - step : step;
        const int i = C_ROW_MAJOR ? line : along, j = C_ROW_MAJOR ? along : line;
        Sum& sum = sums[i / SIDE][j / SIDE][line % SIDE * SIDE + along % SIDE];
        sum += Sum(a[i / SIDE].at[i % SIDE]) * Sum(b[j / SIDE].at[j % SIDE]);
#ifdef KERNRIG_HIP
        asm volatile("" : "+v"(sum));  // or the compiler defers a whole tile's arithmetic, and spills its fragments
#endif
      }
  }
};

}  // namespace portable
