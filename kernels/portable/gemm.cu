// GEMM and grouped GEMM for CUDA, HIP and the CPU back end. A block computes one tile of one group's C, or with
// split-K its share of that tile's K.
//
// All that differs between devices is one struct, Instruction, with which LANES threads add an M x K by K x N
// product to OUTPUTS sums each:
//   FragmentA, FragmentB, load_a, load_b   a lane's share of the operands, and how it is read from shared memory
//   READS_ALONG_K                          false if shared tiles must have their rows contiguous, not K
//   multiply                               every product of some fragments of A with some of B
//   row, column                            where a lane's outputs belong
//   NEIGHBOURS                             how many consecutive outputs are side by side along C's lines
#if defined(USE_MFMA)
#include "mfma.cuh"
#elif defined(USE_MMA_SYNC)
#include "mma_sync.cuh"
#else
#include "fma.cuh"
#endif

#if COPIES_DIRECTLY
#include "direct_pipeline.cuh"
#else
#include "register_pipeline.cuh"
#endif

#include "epilogue.cuh"
#include "places.cuh"
#include "split_k.cuh"
#include "strips.cuh"

using namespace portable;

static_assert(STAGES * sizeof(Stage) <= SHARED_BYTES && sizeof(Strip) <= SHARED_BYTES, "the planner asks too little");

// AMD reads a second bound as waves per SIMD, not blocks per multiprocessor.
#ifdef KERNRIG_CUDA
#define BOUNDS(threads, blocks) __launch_bounds__(threads, blocks)
#else
#define BOUNDS(threads, blocks) __launch_bounds__(threads)
#endif

extern "C" __global__ void BOUNDS(THREADS, RESIDENT_BLOCKS)
    portable_gemm(const Groups groups, const SplitK split, Math alpha, Math beta) {
  extern __shared__ float4 shared[];
  let_next_launch_start();

  const Place place = groups.place_of(split.tile_of_block());
  const Range range = split.range_of_block(FIXED_K ? FIXED_K : place.group.k);
  Sums sums = {};
  if (range.first < range.end) Pipeline(place, reinterpret_cast<Stage*>(shared), range).add_to(sums);

  Sum* const partial = split.partial_of_block();
  const Epilogue epilogue{place, alpha, beta};
  Strip& strip = *reinterpret_cast<Strip*>(shared);
  strip.pass(sums, place, [&](int top) {
    const auto store = [&](const auto& run, int row, int column) { SplitK::store(partial, run, row, column); };
    const auto write = [&](const auto& run, int row, int column) { epilogue.write(run, row, column); };
    if (partial) strip.for_each_run<RUN>(top, place, store);
    else if (epilogue.takes_runs()) strip.for_each_run<RUN>(top, place, write);
    else strip.for_each_run<1>(top, place, write);
  });
}

// Finishes the tiles that were split. Their runs are dealt to the threads of gridDim.y blocks.
// With no second bound, the compiler would save registers by loading partial sums one after another.
extern "C" __global__ void BOUNDS(COMBINING_THREADS, 4)
    portable_combine(const Groups groups, const SplitK split, Math alpha, Math beta) {
  const Place place = groups.place_of(split.first_tile + blockIdx.x);
  const Epilogue epilogue{place, alpha, beta};
  const unsigned first = (blockIdx.y * COMBINING_THREADS + threadIdx.x) * RUN;
  const int row = C_ROW_MAJOR ? first / BLOCK_N : first % BLOCK_M;
  const int column = C_ROW_MAJOR ? first % BLOCK_N : first / BLOCK_M;
  if (!place.holds(row, column)) return;

  wait_for_previous_launch();
  const Vector<Sum, RUN> run = split.total(blockIdx.x, row, column);
  if (epilogue.takes_runs()) return epilogue.write(run, row, column);
#pragma unroll
  for (int i = 0; i < RUN; ++i) {
    const int down = C_ROW_MAJOR ? 0 : i, across = C_ROW_MAJOR ? i : 0;
    if (place.holds(row + down, column + across)) epilogue.write<1>({run.at[i]}, row + down, column + across);
  }
}
