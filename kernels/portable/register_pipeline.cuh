// The main loop for operands of any type. They pass through registers, where they are converted and scaled.
#pragma once
#include "stages.cuh"

namespace portable {

// One thread's share of an operand's tiles. `fetch` only starts loads, and `store` is the first to need their
// results, so the arithmetic between the two hides the latency.
template <class Operand> class TileCopy {
  using Source = typename Operand::Source;
  using Chunk = Words<CHUNK * sizeof(Source)>;
  static constexpr bool K_CONTIGUOUS = Operand::K_CONTIGUOUS;
  // A line is contiguous in global memory. The block takes LINES_PER_PASS of them at a time.
  static constexpr int CHUNKS_PER_LINE = (K_CONTIGUOUS ? BLOCK_K : Operand::ROWS) / CHUNK;
  static constexpr int LINES_PER_PASS = THREADS / CHUNKS_PER_LINE;
  static constexpr int PASSES = Operand::ROWS * BLOCK_K / CHUNK / THREADS;
  static_assert(PASSES > 0 && THREADS % CHUNKS_PER_LINE == 0, "the threads must divide the tile");

  const Source* next;
  Index line_stride;
  int rows;
  bool aligned;
  Chunk chunks[PASSES];

  static __device__ __forceinline__ int line(int pass) { return threadIdx.x / CHUNKS_PER_LINE + pass * LINES_PER_PASS; }
  static __device__ __forceinline__ int start() { return threadIdx.x % CHUNKS_PER_LINE * CHUNK; }

  // How many of a chunk's elements exist: at most 0 for none, at least CHUNK for all.
  __device__ __forceinline__ int present(int pass, int depth) const {
    return line(pass) < (K_CONTIGUOUS ? rows : depth) ? (K_CONTIGUOUS ? depth : rows) - start() : 0;
  }

  static __device__ __forceinline__ Element converted(Source source, const Group& group, Index row, int k) {
    if constexpr (FORMAT == Format::int8 || FORMAT == Format::int32) {
      return Element(int(Operand::op(source)));
    } else if constexpr (Operand::SCALING == Scaling::operand) {
      return Element(Sum(Operand::op(source)) * Operand::template scale<Sum>(group, row, k));
    } else {
      return Element(Sum(Operand::op(source)));
    }
  }

 public:
  __device__ __forceinline__ TileCopy(const Matrix& matrix, Index first_row, int rows, int first_k)
      : line_stride(K_CONTIGUOUS ? matrix.row_stride : matrix.column_stride), rows(rows) {
    aligned = (matrix.address | line_stride * sizeof(Source)) % alignof(Chunk) == 0;
    next = matrix.data<const Source>() + ((K_CONTIGUOUS ? first_row : first_k) + line(0)) * line_stride +
           (K_CONTIGUOUS ? first_k : first_row) + start();
  }

  __device__ __forceinline__ bool is_regular() const { return aligned && rows == Operand::ROWS; }

  // The next tile of a regular operand, with all of its BLOCK_K columns.
  __device__ __forceinline__ void fetch_whole() {
#pragma unroll
    for (int pass = 0; pass < PASSES; ++pass)
      chunks[pass] = read_input(reinterpret_cast<const Chunk*>(next + pass * LINES_PER_PASS * line_stride));
    next += K_CONTIGUOUS ? BLOCK_K : BLOCK_K * line_stride;
  }

  // The next tile, where `depth` columns are left. What lies outside the matrix is zero.
  __device__ __forceinline__ void fetch(int depth) {
#pragma unroll
    for (int pass = 0; pass < PASSES; ++pass) {
      const Source* source = next + pass * LINES_PER_PASS * line_stride;
      const int count = present(pass, depth);
      if (aligned && count >= CHUNK) {
        chunks[pass] = read_input(reinterpret_cast<const Chunk*>(source));
      } else {
        auto elements = bit_cast<Vector<Source, CHUNK>>(Chunk{});
#pragma unroll
        for (int i = 0; i < CHUNK; ++i)
          if (i < count) elements.at[i] = read_input(source + i);
        chunks[pass] = bit_cast<Chunk>(elements);
      }
    }
    next += K_CONTIGUOUS ? BLOCK_K : BLOCK_K * line_stride;
  }

  // Writes the tile last fetched, whose first element is (first_row, first_k) and which had `depth` columns left.
  template <class Tile>
  __device__ __forceinline__ void store(Tile& tile, const Group& group, Index first_row, int first_k, int depth) const {
#pragma unroll
    for (int pass = 0; pass < PASSES; ++pass) {
      const int row = K_CONTIGUOUS ? line(pass) : start(), k = K_CONTIGUOUS ? start() : line(pass);
      Words<16> words;
      if constexpr (Operand::COPIED) {
        words = chunks[pass];
      } else {
        const auto sources = bit_cast<Vector<Source, CHUNK>>(chunks[pass]);
        // Padding must stay zero, which an element-wise op need not leave it, and it has no scales.
        const int count = Operand::PLAIN && Operand::SCALING != Scaling::operand ? CHUNK : present(pass, depth);
        auto elements = bit_cast<Vector<Element, CHUNK>>(Words<16>{});
#pragma unroll
        for (int i = 0; i < CHUNK; ++i)
          if (i < count)
            elements.at[i] = converted(sources.at[i], group, first_row + row + (K_CONTIGUOUS ? 0 : i),
                                       first_k + k + (K_CONTIGUOUS ? i : 0));
        words = bit_cast<Words<16>>(elements);
      }
      if constexpr (Tile::K_CONTIGUOUS == K_CONTIGUOUS) {
        *reinterpret_cast<Words<16>*>(&tile.at(row, k)) = words;
      } else {
        const auto elements = bit_cast<Vector<Element, CHUNK>>(words);
#pragma unroll
        for (int i = 0; i < CHUNK; ++i) tile.at(row, k + i) = elements.at[i];
      }
    }
  }
};

// Both shared memory and the fragments are double-buffered: while one step multiplies, the next step's fragments
// are on their way from shared memory, and the next tile from global memory.
class Pipeline {
  const Place& place;
  Stage* stages;
  int current = 0;
  int next_k, end_k;  // the tile at next_k is the next to reach shared memory
  TileCopy<OperandA> a;
  TileCopy<OperandB> b;
  Fragments fragments[2];

  template <bool IS_WHOLE> __device__ __forceinline__ void fetch() {
    if constexpr (IS_WHOLE) {
      a.fetch_whole();
      b.fetch_whole();
    } else if (next_k < end_k) {
      a.fetch(end_k - next_k);
      b.fetch(end_k - next_k);
    }
  }

  // Moves a tile from registers to shared memory and starts on the next, a whole tile ahead of its use.
  // After the last tile it stores stale data, which is never multiplied.
  template <bool NEXT_IS_WHOLE> __device__ __forceinline__ void publish() {
    current ^= 1;
    a.store(stages[current].a, place.group, place.row, next_k, end_k - next_k);
    b.store(stages[current].b, place.group, place.column, next_k, end_k - next_k);
    next_k += BLOCK_K;
    fetch<NEXT_IS_WHOLE>();
    __syncthreads();
  }

  template <bool NEXT_IS_WHOLE> __device__ __forceinline__ void multiply_tile(Sums& sums) {
#pragma unroll
    for (int step = 0; step < STEPS; ++step) {
      if (step == STEPS - 1) publish<NEXT_IS_WHOLE>();
      fragments[(step + 1) % 2].load(stages[current], (step + 1) % STEPS);
      Instruction::multiply(sums, fragments[step % 2].a, fragments[step % 2].b);
    }
  }

 public:
  __device__ __forceinline__ Pipeline(const Place& place, Stage* stages, Range range)
      : place(place),
        stages(stages),
        next_k(range.first),
        end_k(range.end),
        a(place.group.a, place.row, place.rows, range.first),
        b(place.group.b, place.column, place.columns, range.first) {}

  __device__ __forceinline__ void add_to(Sums& sums) {
    fetch<false>();
    publish<false>();
    fragments[0].load(stages[current], 0);
    // Aligned tiles inside the matrices get a loop with no tests in it.
    if (a.is_regular() && b.is_regular())
      while (end_k - next_k >= 2 * BLOCK_K) multiply_tile<true>(sums);
    while (next_k - BLOCK_K < end_k) multiply_tile<false>(sums);
  }
};

}  // namespace portable
