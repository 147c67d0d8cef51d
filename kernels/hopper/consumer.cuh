// The multiplying warpgroups: each runs the main loop and the epilogue for its own 64 rows.
#pragma once
#include "output.cuh"
#include "wgmma.cuh"

using Sums = sum_t[WIDTH / 2];
constexpr int PART = WIDTH > 128 ? WIDTH / 2 : WIDTH;  // a product that fits in registers beside the sums

INLINE void clear(Sums& sums) {
#pragma unroll
  for (sum_t& sum : sums) sum = 0;
}

template <int most = SLABS>
INLINE void start_slabs(int slabs, acc_t* sums, u32 left, u32 right, bool accumulate) {
  if constexpr (most > 1)
    if (slabs < most) return start_slabs<most - 1>(slabs, sums, left, right, accumulate);
  start_product<smaller(WIDTH, most * SLAB)>(sums, left, right, accumulate);
}

#if !PROMOTES
// The tensor cores keep the sums, and each step is queued before the one ahead of it ends. The last is left running.
INLINE void multiply(const Tile& tile, const Place& place, Ring& ring, Sums& sums, Output& output) {
  // The first step overwrites the sums. Clearing them anyway frees their registers during the epilogue before it.
  if (!SINGLE_WAVE && SPLIT_K == 1 && (!Output::DEFERS || !EPILOGUE_IS_IDENTITY)) clear(sums);
  pin(sums);
  int step = tile.first_step;
#pragma unroll 1
  do {
    ring.wait_until_full();
    start_slabs(tile.slabs, sums, ring.address() + place.warpgroup * LEFT_BYTES,
                ring.address() + CONSUMERS * LEFT_BYTES, step > tile.first_step);
    wait_for_products<1>();
    if (step > tile.first_step) Ring::release(ring.previous_stage());
    ring.advance();
    if (Output::DEFERS) output.write_one();
  } while (++step < tile.end_step);
}
#endif

// A scale that changes every `period` steps. The planner names one of these, or Unscaled, for each operand.
template <int slot, bool by_column, int block, int period>
class StepScale {
 public:
  INLINE StepScale(const Place& place, int step) : place(place), depth_stride(place.records[slot].array.depth_stride) {
    for (int half = 0; half < 2; ++half)
      starts[half] = Scales::address(place, by_column ? half * PART : pair_row(half));
    begin(step, step);
  }

  // Takes up this step's values, and asks for the next one's, so that no product waits for memory.
  INLINE void begin(int step, int next_step) {
    depth = step / period * depth_stride;
    for (int half = 0; half < 2; ++half)
      now[half] = next[half], next[half] = starts[half][next_step / period * depth_stride];
  }

  // For element `i` of the product of this part of the tile.
  INLINE float at(int part, int i) const {
    if (!by_column) return now[i / 2 % 2];
    if (block % PART == 0) return now[part];  // tiles start on multiples of PART here
    return Scales::address(place, part * PART + pair_column(i / 2) + i % 2)[depth];
  }

 private:
  using Scales = Vector<float, slot, by_column, block>;
  const Place& place;
  const float* starts[2];
  i64 depth_stride, depth;
  float now[2], next[2] = {};
};

struct Unscaled {
  INLINE Unscaled(const Place&, int) {}
  INLINE void begin(int, int) {}
  INLINE int at(int, int) const { return 1; }
};

// Each step's product is added to the sums by ordinary instructions: tensor cores keep about 13 bits of an fp8 sum,
// and block scales apply to parts of k.
template <class RowScale, class ColumnScale>
INLINE void multiply_and_promote(const Tile& tile, const Place& place, Ring& ring, Sums& sums) {
  RowScale row_scale(place, tile.first_step);
  ColumnScale column_scale(place, tile.first_step);
  clear(sums);
  acc_t product[PART / 2];
#pragma unroll 1
  for (int step = tile.first_step; step < tile.end_step; ++step, ring.advance()) {
    ring.wait_until_full();
#pragma unroll
    for (int part = 0; part < WIDTH / PART; ++part) {
      if (part > 0 && part * PART >= tile.slabs * SLAB) break;
      start_product<PART>(product, ring.address() + place.warpgroup * LEFT_BYTES,
                          ring.address() + CONSUMERS * LEFT_BYTES + part * PART * LINE_BYTES, false);
      if (part == 0) {
        row_scale.begin(step, min(step + 1, tile.end_step - 1));
        column_scale.begin(step, min(step + 1, tile.end_step - 1));
      }
      wait_for_products<0>();
      pin(product);
      if ((part + 1) * PART >= smaller(WIDTH, tile.slabs * SLAB)) Ring::release(ring.stage);
#pragma unroll
      for (int i = 0; i < PART / 2; ++i)
        sums[part * PART / 2 + i] += sum_t(product[i]) * (row_scale.at(part, i) * column_scale.at(part, i));
    }
  }
}

// The other blocks send their sums to the cluster's first, which adds them in a fixed order.
INLINE void gather_sums(Sums& sums) {
  constexpr int FOURS = WIDTH / 8, THREADS = CONSUMERS * WARPGROUP;
  struct alignas(16) Four {
    sum_t at[4];
  };
  const Four* const mine = (const Four*)(shared + PARTIALS_OFFSET) + threadIdx.x;
  cluster_wait();
  if (cluster_rank() > 0) {
    const u32 to = in_block(shared_address(mine + (cluster_rank() - 1) * FOURS * THREADS), 0);
#pragma unroll
    for (int i = 0; i < FOURS; ++i) {
      const Four four{sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]};
      send(to + i * THREADS * sizeof(Four), bits_as<uint4>(four), in_block(Ring::gathered(), 0));
    }
    return;
  }
  barrier_wait<true>(Ring::gathered(), 0);
#pragma unroll(WIDTH <= 32 ? SPLIT_K : 1)
  for (int other = 0; other < SPLIT_K - 1; ++other)
#pragma unroll
    for (int i = 0; i < FOURS; ++i) {
      const Four four = mine[(other * FOURS + i) * THREADS];
      for (int j = 0; j < 4; ++j) sums[4 * i + j] += four.at[j];
    }
}

// The inputs' own loads were started by the caller, under the last product.
template <class... Input>
INLINE void finish(const Work& work, const Tile& tile, Place place, Ring& ring, Sums& sums, Output& output,
                   const Input&... inputs) {
#if !PROMOTES
  wait_for_products<0>();
  pin(sums);
  Ring::release(ring.previous_stage());
#endif
  if constexpr (SPLIT_K > 1) {
    gather_sums(sums);
    if (cluster_rank() > 0) return;
  }
#pragma unroll
  for (int slab = 0; slab < SLABS; ++slab, place.column += SLAB) {
    const bool is_last = slab + 1 == SLABS || slab + 1 == tile.slabs;
    Epilogue::finish_slab(work, slab, is_last, ring, sums + slab * SLAB / 2, output.results(slab), inputs...);
    output.add(place, slab);
    if (is_last) break;
  }
}

template <class... Input>
INLINE void consume(const Work& work, int warpgroup, Inputs<Input...>) {
  Entry entry = work.entry(0);
  Ring::wait_for_init();
  Ring ring;
  Output output;
  Sums sums;
  for (int position = 1; entry.slabs(); ++position) {
    const Tile tile(work, entry);
    entry = SPLIT_K > 1 ? Entry{} : work.entry(position);
    const Place place{tile.records, warpgroup, tile.row + 64 * warpgroup, tile.column};
    if (position == 1) (Input::prefetch(place), ...);  // later, finding the addresses would hold up the products
#if PROMOTES
    multiply_and_promote<STEP_SCALES>(tile, place, ring, sums);
#else
    multiply(tile, place, ring, sums, output);
#endif
    output.write_all();
    finish(work, tile, place, ring, sums, output, Input(place)...);
  }
  output.close();
}
