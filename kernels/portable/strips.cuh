// Sums leave their registers through shared memory, a strip of the tile at a time. So stores are contiguous whatever
// the instruction's layout, the slices of K meet, and the user's expression is compiled into small loops.
#pragma once
#include "warps.cuh"

namespace portable {

// HEIGHT instructions' rows from each warp, in C's layout.
template <int HEIGHT> class alignas(16) StripOf {
  static constexpr int ROWS = HEIGHT * Warp::ROW_STEP;
  static constexpr int LINES = C_ROW_MAJOR ? ROWS : BLOCK_N, LENGTH = C_ROW_MAJOR ? BLOCK_N : ROWS;
  // A vector store dictates its sums' registers. Swapping neighbours, here and back when they are read, puts each
  // sum in the other register bank from the factor that a multiply-add reads with it.
  static constexpr int SWAP = Instruction::NEIGHBOURS == 4;

  Sum lines[SLICES][LINES][LENGTH + RUN];

  __device__ __forceinline__ void fill(int i, const Sum (&sums)[Warp::J][Instruction::OUTPUTS]) {
    using Neighbours = Vector<Sum, Instruction::NEIGHBOURS>;
    auto& slice = lines[Warp::slice()];
#pragma unroll
    for (int j = 0; j < Warp::J; ++j)
#pragma unroll
      for (int first = 0; first < Instruction::OUTPUTS; first += Instruction::NEIGHBOURS) {
        const int row = Warp::first_row() + i * Warp::ROW_STEP + Instruction::row(Warp::lane(), first);
        const int column = Warp::first_column() + j * Instruction::N + Instruction::column(Warp::lane(), first);
        Neighbours neighbours;
#pragma unroll
        for (int each = 0; each < Instruction::NEIGHBOURS; ++each) neighbours.at[each ^ SWAP] = sums[j][first + each];
        *reinterpret_cast<Neighbours*>(C_ROW_MAJOR ? &slice[row][column] : &slice[column][row]) = neighbours;
      }
  }

  template <int N> __device__ __forceinline__ Vector<Sum, N> read(int slice, int line, int start) const {
    const auto stored = *reinterpret_cast<const Vector<Sum, N>*>(&lines[slice][line][N == 1 ? start ^ SWAP : start]);
    Vector<Sum, N> run;
#pragma unroll
    for (int i = 0; i < N; ++i) run.at[i] = stored.at[(i ^ SWAP) % N];
    return run;
  }

 public:
  // Holds each strip of the tile in turn, and calls `use` with its first row.
  template <class Use> __device__ __forceinline__ void pass(const Sums& sums, const Place& place, Use use) {
#pragma unroll 1
    for (int top = 0; top < BLOCK_M && top < place.rows; top += ROWS) {
      __syncthreads();
      // Registers take only constant indices.
#pragma unroll
      for (int i = 0; i < Warp::I; ++i)
        if (i / HEIGHT * ROWS == top) fill(i % HEIGHT, sums[i]);
      __syncthreads();
      use(top);
    }
  }

  // Deals the threads every N neighbours that start inside C, with the row and column of the first in the tile.
  template <int N, class Use> __device__ __forceinline__ void for_each_run(int top, const Place& place, Use use) const {
    constexpr int PER_LINE = LENGTH / N;
    static_assert(THREADS % PER_LINE == 0, "a thread keeps its place along the lines");
    const int start = threadIdx.x % PER_LINE * N, rows = place.rows - top;
    if (start >= (C_ROW_MAJOR ? place.columns : rows)) return;
    const int end = smaller(LINES, C_ROW_MAJOR ? rows : place.columns);
#pragma unroll 4
    for (int line = threadIdx.x / PER_LINE; line < end; line += THREADS / PER_LINE) {
      Vector<Sum, N> run = read<N>(0, line, start);
#pragma unroll
      for (int slice = 1; slice < SLICES; ++slice) run += read<N>(slice, line, start);
      use(run, top + (C_ROW_MAJOR ? line : start), C_ROW_MAJOR ? start : line);
    }
  }
};

// Taller strips need fewer barriers, and give a column-major C longer lines.
template <int HEIGHT = Warp::I> __host__ __device__ constexpr int tallest_that_fits() {
  if constexpr (HEIGHT == 1 || sizeof(StripOf<HEIGHT>) <= SHARED_BYTES) return HEIGHT;
  else return tallest_that_fits<HEIGHT / 2>();
}

using Strip = StripOf<tallest_that_fits()>;

}  // namespace portable
