// A block gathers a tile of y from x, in units that are contiguous in both. Each thread keeps its columns from row to
// row, so little of the chain is left to work out for each unit.
#pragma once
#include "chain.h"
#include "store_run.cuh"

using Unit = Word<sizeof(x_t) * UNIT>;

constexpr index_t ROW_UNITS = COLUMNS / UNIT;
constexpr index_t TILES_PER_ROW = (ROW_UNITS + WIDTH - 1) / WIDTH;
constexpr unsigned ROWS_PER_PASS = THREADS / LANES, HEIGHT = PASSES * ROWS_PER_PASS;
constexpr unsigned PER_LANE = (WIDTH + LANES - 1) / LANES;
constexpr unsigned PER_VECTOR = 16 / sizeof(Unit);
// Rows in shared memory are as far off alignment as they are in y.
constexpr unsigned PITCH = WIDTH + (ROW_UNITS - WIDTH) % PER_VECTOR;

__global__ void __launch_bounds__(THREADS)
  gather_windows(const x_t* __restrict__ x, y_t* __restrict__ y, const index_t* __restrict__ origins) {
  const index_t top = blockIdx.x / TILES_PER_ROW * HEIGHT, left = blockIdx.x % TILES_PER_ROW * WIDTH;
  const unsigned height = ROWS - top < HEIGHT ? unsigned(ROWS - top) : HEIGHT;
  const unsigned width = ROW_UNITS - left < WIDTH ? unsigned(ROW_UNITS - left) : WIDTH;
  const unsigned lane = threadIdx.x % LANES, first_row = threadIdx.x % THREADS / LANES;
  Unit* corner = reinterpret_cast<Unit*>(y) + (top * ROW_UNITS + left);

  // Every load is issued before any is waited for. A thread past the last row repeats that row.
  Unit units[PASSES][PER_LANE];
#pragma unroll
  for (unsigned pass = 0; pass < PASSES; ++pass) {
    const index_t row = top + min(first_row + pass * ROWS_PER_PASS, height - 1);
#pragma unroll
    for (unsigned i = 0; i < PER_LANE; ++i) {
      const unsigned column = lane + i * LANES;
      const Source source = source_of(row, (left + column) * UNIT, origins);
      units[pass][i] = Unit{};
      if (source.is_inside && column < width) units[pass][i] = *reinterpret_cast<const Unit*>(x + source.offset);
    }
  }

#if IS_STAGED
  __shared__ Word128 words[HEIGHT * PITCH / PER_VECTOR + 2];
  Unit* staged = reinterpret_cast<Unit*>(words) + misalignment<PER_VECTOR>(corner);
#endif
#pragma unroll
  for (unsigned pass = 0; pass < PASSES; ++pass) {
#pragma unroll
    for (unsigned i = 0; i < PER_LANE; ++i) {
      const unsigned row = first_row + pass * ROWS_PER_PASS, column = lane + i * LANES;
#if IS_STAGED
      if (column < WIDTH) staged[row * PITCH + column] = units[pass][i];
#else
      const Unit items[] = {units[pass][i]};
      if (row < height && column < width) store_vector(corner + (row * ROW_UNITS + column), items);
#endif
    }
  }

#if IS_STAGED
  if constexpr (TILES_PER_ROW == 1) {
    await_and_store_tile<HEIGHT * WIDTH>(corner, staged, height * WIDTH);
  } else {
    __syncthreads();
    for (unsigned row = 0; row < height; ++row) store_run<WIDTH>(corner + row * ROW_UNITS, staged + row * PITCH, width);
  }
#endif
}
