// The main loop for four-byte operands that need no conversion. They go straight to shared memory, so several tiles
// can be on their way. Copied an element at a time, they need no alignment and are transposed for free.
#pragma once
#include "copy_queue.cuh"
#include "stages.cuh"

namespace portable {

// One thread's share of an operand's tiles.
template <class Operand> class DirectCopy {
  static constexpr bool K_CONTIGUOUS = Operand::K_CONTIGUOUS;
  // A line is contiguous in global memory. WIDTH threads go along it, and copy N elements each at a time. Along K, a
  // warp takes one sector from each of four rows, which then fall in 32 different banks.
  static constexpr int N = Operand::IN_CHUNKS ? CHUNK : 1;
  static constexpr int LENGTH = K_CONTIGUOUS ? BLOCK_K : Operand::ROWS, LINES = Operand::ROWS * BLOCK_K / LENGTH;
  static constexpr int WIDTH = larger(K_CONTIGUOUS ? 8 : smaller(LENGTH / N, 32), THREADS / LINES);
  static constexpr int LINES_PER_PASS = THREADS / WIDTH, PER_LINE = LENGTH / N / WIDTH;
  static constexpr int COPIES = LINES / LINES_PER_PASS * PER_LINE;
  static_assert(COPIES * THREADS * N == Operand::ROWS * BLOCK_K, "the threads must divide the tile");

  const Element* next;
  Index line_stride;
  int rows_left;  // from this thread's first

  static __device__ __forceinline__ int line() { return threadIdx.x / WIDTH; }
  static __device__ __forceinline__ int start() { return threadIdx.x % WIDTH * N; }
  static __device__ __forceinline__ int first_row() { return K_CONTIGUOUS ? line() : start(); }
  static __device__ __forceinline__ int first_k() { return K_CONTIGUOUS ? start() : line(); }

 public:
  __device__ __forceinline__ DirectCopy(const Matrix& matrix, Index row, int rows, int k)
      : line_stride(K_CONTIGUOUS ? matrix.row_stride : matrix.column_stride), rows_left(rows - first_row()) {
    next = matrix.data<const Element>() + ((K_CONTIGUOUS ? row : k) + line()) * line_stride +
           (K_CONTIGUOUS ? k : row) + start();
  }

  // Starts one of the `parts` of a tile that has `depth` columns. What lies outside the matrix becomes zero.
  template <class Tile>
  __device__ __forceinline__ void start_part(CopyQueue& queue, Tile& tile, int part, int parts, int depth) const {
    Element* const first = &tile.at(first_row(), first_k());
#pragma unroll
    for (int copy = 0; copy < COPIES; ++copy) {
      if (copy * parts / COPIES != part) continue;
      const int lines = copy / PER_LINE * LINES_PER_PASS, along = copy % PER_LINE * WIDTH * N;
      const int row = K_CONTIGUOUS ? lines : along, k = K_CONTIGUOUS ? along : lines;
      queue.start<N * sizeof(Element)>(first + (&tile.at(row, k) - &tile.at(0, 0)), next + lines * line_stride + along,
                                       row < rows_left && first_k() + k < depth);
    }
  }

  // After the last tile no row exists, so the main loop can go on copying without a branch.
  __device__ __forceinline__ void move(int tiles, bool was_last) {
    next += Index(tiles) * BLOCK_K * (K_CONTIGUOUS ? 1 : line_stride);
    rows_left = was_last ? 0 : rows_left;
  }
};

// While one stage is multiplied, the others fill. The last tile of K goes first, since only it can be partial.
class Pipeline {
  static constexpr int WHOLE = 0x7fffffff;  // a depth whose tests the compiler drops
  static constexpr int STEPS_PER_PART = 4;  // a whole tile's copies at once would hold up the loads of fragments

  Stage* const stages;
  const int tiles, last_depth;
  CopyQueue queue;
  DirectCopy<OperandA> a;
  DirectCopy<OperandB> b;
  int current = 0, filling = STAGES - 1, left = tiles;
  Fragments fragments[2];

  __device__ __forceinline__ void start_tile(int stage, int depth = WHOLE, int part = 0, int parts = 1) {
    a.start_part(queue, stages[stage].a, part, parts, depth);
    b.start_part(queue, stages[stage].b, part, parts, depth);
  }

  __device__ __forceinline__ void end_tile(int tiles_to_next, bool was_last) {
    queue.end_batch();
    a.move(tiles_to_next, was_last);
    b.move(tiles_to_next, was_last);
  }

  __device__ __forceinline__ void wait_for_oldest() {
    queue.wait<STAGES - 2>();
    __syncthreads();
  }

  // Once the filling stage's copies have all started, and the current one's fragments are all loaded.
  __device__ __forceinline__ void turn() {
    end_tile(1, left <= STAGES);
    wait_for_oldest();
    filling = current;
    current = current == STAGES - 1 ? 0 : current + 1;
    --left;
  }

  // Slower for each step, but it skips those that would multiply zeros.
  __device__ __forceinline__ void multiply_short_tile(Sums& sums) {
    if (left >= STAGES) start_tile(filling);
#pragma unroll 1
    for (int step = 0; step * SLICES < last_depth; ++step) {
      fragments[0].load(stages[current], step);
      Instruction::multiply(sums, fragments[0].a, fragments[0].b);
    }
    turn();
  }

  __device__ __forceinline__ void multiply_tile(Sums& sums) {
#pragma unroll
    for (int step = 0; step < STEPS; ++step) {
      if (step == STEPS - 1) turn();
      fragments[(step + 1) % 2].load(stages[current], (step + 1) % STEPS);
      if (step % STEPS_PER_PART == 0) start_tile(filling, WHOLE, step / STEPS_PER_PART, STEPS / STEPS_PER_PART);
      Instruction::multiply(sums, fragments[step % 2].a, fragments[step % 2].b);
    }
  }

 public:
  __device__ __forceinline__ Pipeline(const Place& place, Stage* stages, Range range)
      : stages(stages),
        tiles(tiles_in(range.end - range.first, BLOCK_K)),
        last_depth(range.end - range.first - (tiles - 1) * BLOCK_K),
        a(place.group.a, place.row, place.rows, range.end - last_depth),
        b(place.group.b, place.column, place.columns, range.end - last_depth) {}

  __device__ __forceinline__ void add_to(Sums& sums) {
    start_tile(0, last_depth);
    end_tile(1 - tiles, tiles == 1);
#pragma unroll 1
    for (int tile = 1; tile < STAGES - 1; ++tile) {
      if (tile < tiles) start_tile(tile);
      end_tile(1, tile + 1 >= tiles);
    }
    wait_for_oldest();
    if (4 * last_depth <= 3 * BLOCK_K) multiply_short_tile(sums);
    fragments[0].load(stages[current], 0);
#pragma unroll 1
    while (left > 0) multiply_tile(sums);
    queue.wait<0>();  // zeros are still landing where the epilogue will write
  }
};

}  // namespace portable
