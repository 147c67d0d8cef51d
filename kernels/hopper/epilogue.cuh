// From sums to results: scales, alpha, beta, the extra inputs and the case's formula.
#pragma once
#include "tiling.cuh"

template <class T>
struct alignas(2 * sizeof(T)) Pair {
  T first, second;
};

// A thread's elements in eight columns: a pair in each of its two rows.
template <class T>
struct Quad {
  Pair<T> rows[2];
};

// Where a warpgroup is in the output.
struct Place {
  const Record* records;
  int warpgroup;
  int row, column;
};

// The kinds of input. The planner lists them in EPILOGUE_INPUTS, in the order of combine()'s parameters.
// An object holds what a thread needs for one tile; the static functions fetch ahead.
struct Absent {
  static constexpr int STAGED_BYTES = 0, MAP_SLOT = -1;
  static INLINE void prefetch(const Place&) {}
  static INLINE void prefetch_panels(const Record*, int, int) {}
  static INLINE void load_panels(const Record*, int, int, u32, u32) {}

  Absent() = default;
  INLINE explicit Absent(const Place&) {}
  INLINE Quad<int> at(int, u32, int) const { return {1, 1, 1, 1}; }
};

// One value for each `block` rows or columns; a block of 0 is the whole axis.
template <class T, int slot, bool by_column, int block = 1>
struct Vector : Absent {
  static INLINE const T* address(const Place& place, int index) {
    const Array& array = place.records[slot].array;
    const u32 clamped =
        by_column ? min(place.column + index, array.columns - 1) : min(place.row + index, array.rows - 1);
    if constexpr (block == 0) return (const T*)array.data;
    else return (const T*)array.data + clamped / block * array.stride;
  }

  static INLINE void prefetch(const Place& place) {
    prefetch_to_l2(address(place, threadIdx.x % WARPGROUP * (by_column ? WIDTH : 64) / WARPGROUP));
  }

  // A thread reads its own two rows, or two columns of each slab for its whole warp.
  static constexpr bool IS_SHARED = by_column && block > 0;
  Pair<T> read[IS_SHARED ? SLABS : 1];

  INLINE explicit Vector(const Place& place) {
#pragma unroll
    for (int slab = 0; slab < (IS_SHARED ? SLABS : 1); ++slab) {
      const int first = by_column ? slab * SLAB + threadIdx.x % 32 * 2 : pair_row(0);
      read[slab] = {*address(place, first), *address(place, first + (by_column ? 1 : 8))};
    }
  }

  INLINE Quad<T> at(int slab, u32, int pair) const {
    if (!IS_SHARED) return {read[0].first, read[0].first, read[0].second, read[0].second};
    const Pair<T> columns = from_lane(read[slab], pair_column(pair) / 2);
    return {columns, columns};
  }
};

// A whole matrix. It follows the tile's operands through the ring, from byte `start` of each slab's room in a stage.
template <class T, int slot, int start>
struct Matrix : Absent {
  static constexpr int STAGED_BYTES = CONSUMERS * Panel<T>::BYTES, MAP_SLOT = slot;

  template <class Copy>
  static INLINE void for_each_box(int row, int column, Copy copy) {
    for (int warpgroup = 0; warpgroup < CONSUMERS; ++warpgroup)
      Panel<T>::for_each_box(row + 64 * warpgroup, column, [&](u32 offset, int x, int y) {
        copy(start + warpgroup * Panel<T>::BYTES + offset, x, y);
      });
  }

  static INLINE void prefetch_panels(const Record* records, int row, int column) {
    for_each_box(row, column, [&](u32, int x, int y) { tma_prefetch(records + slot, x, y); });
  }

  static INLINE void load_panels(const Record* records, int row, int column, u32 room, u32 barrier) {
    for_each_box(row, column,
                 [&](u32 offset, int x, int y) { tma_load(room + offset, records + slot, x, y, barrier); });
  }

  const char* panel;

  INLINE explicit Matrix(const Place& place) : panel(shared + start + place.warpgroup * Panel<T>::BYTES) {}

  INLINE Pair<T> pair_at(u32 room, int row, int column) const {
    const char* const first = panel + room + Panel<T>::offset(row, column);
    if (!OUT_TRANSPOSED) return *(const Pair<T>*)first;
    return {*(const T*)first, *(const T*)(panel + room + Panel<T>::offset(row, column + 1))};
  }

  INLINE Quad<T> at(int, u32 room, int pair) const {
    return {pair_at(room, pair_row(0), pair_column(pair)), pair_at(room, pair_row(1), pair_column(pair))};
  }
};

#define AS_PARAMETER(d) , d##_t d
#define AS_ARGUMENT(d) , d
#define CALL(macro, ...) macro(__VA_ARGS__)

template <class Old, class RowScale, class ColumnScale>
INLINE factor_t combine(const Work& work, sum_t sum, Old old, RowScale row_scale,
                        ColumnScale column_scale FOR_EACH_D(AS_PARAMETER)) {
  using T = factor_t;
  T acc = T(sum) * T(row_scale) * T(column_scale);
  if (HAS_ALPHA) acc *= work.alpha;
  if (HAS_BETA) acc += work.beta * T(old);
  return CALL(EPILOGUE, acc FOR_EACH_D(AS_ARGUMENT));
}

// The bits of two adjacent results.
#if OUT_BITS == 32
using Results = u64;
#else
using Results = u32;
#endif

INLINE Results rounded(factor_t first, factor_t second) {
#if OUT_BITS == 16
  Results bits;
  asm("cvt.rn." TEXT(OUT_TYPE) "x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
  return bits;
#else
  return bits_as<Results>(Pair<c_t>{c_t(first), c_t(second)});
#endif
}

template <class... T>
INLINE void finish_quad(const Work& work, const sum_t* sums, Results* results, Quad<T>... inputs) {
#pragma unroll
  for (int row = 0; row < 2; ++row)
    results[row] = rounded(combine(work, sums[2 * row], inputs.rows[row].first...),
                           combine(work, sums[2 * row + 1], inputs.rows[row].second...));
}

template <class... Input>
struct Inputs {
  static constexpr int ROOM_BYTES = (Input::STAGED_BYTES + ...);             // the matrices' panels for one slab
  static constexpr int ROOMS = STAGE_BYTES / (ROOM_BYTES ? ROOM_BYTES : 1);  // in a stage

  static INLINE bool has_map(int slot) { return ((slot == Input::MAP_SLOT) || ...); }

  static INLINE void prefetch_panels(const Record* records, int row, int column) {
    (Input::prefetch_panels(records, row, column), ...);
  }

  static INLINE void load_panels(const Record* records, int row, int column, u32 room, u32 barrier) {
    (Input::load_panels(records, row, column, room, barrier), ...);
  }

  static INLINE void finish_slab(const Work& work, int slab, bool is_last, Ring& ring, const sum_t* sums,
                                 Results* results, const Input&... inputs) {
    if (ROOM_BYTES && slab % ROOMS == 0) ring.wait_until_full();
    const u32 room = ring.offset() + slab % ROOMS * ROOM_BYTES;
#pragma unroll
    for (int pair = 0; pair < slab_columns(slab) / 4; pair += 2)
      finish_quad(work, sums + 2 * pair, results + pair, inputs.at(slab, room, pair)...);
    if (ROOM_BYTES && (is_last || (slab + 1) % ROOMS == 0)) {
      publish_to_tma();  // the panels' reads come before TMA's next write to the stage
      named_sync<WARPGROUP>(1 + threadIdx.x / WARPGROUP);
      Ring::release(ring.stage);
      ring.advance();
    }
  }
};

using Epilogue = Inputs<EPILOGUE_INPUTS>;
