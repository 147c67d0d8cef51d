// Walks a descriptor chain from a place in y down to an offset in x. The planner lists the chain as STEPS, so every
// length is a constant, and the compiler hoists whatever depends on the row or the column alone.
#pragma once
#include "../division.h"
#include "../words.h"

// Unsigned, so that one comparison finds a coordinate on either side of its axis.
using index_t = Word<INDEX_BYTES>;

struct Point {
  index_t at[AXIS_COUNT];
  const index_t* origins;
  bool is_inside;  // once it is false, the coordinates mean nothing
};

template <int AXIS, index_t NUMBER>
struct Term {};

template <int LOWER, int UPPER, index_t BEFORE, index_t LENGTH>
struct Pad {};

// Each Term has an upper axis and its step.
template <int LOWER, index_t START, class... Terms>
struct Embed {};

// Each Term has a lower axis and its length, the fastest first.
template <int UPPER, class... Terms>
struct Merge {};

// Adds the origin of the window numbered by the axis WINDOW.
template <int AXIS, int WINDOW, index_t FIRST_ENTRY>
struct Move {};

template <int LOWER, int UPPER, index_t BEFORE, index_t LENGTH>
__device__ __forceinline__ void descend(Point& point, Pad<LOWER, UPPER, BEFORE, LENGTH>) {
  point.at[LOWER] = point.at[UPPER] - BEFORE;
  point.is_inside &= point.at[LOWER] < LENGTH;
}

template <int LOWER, index_t START, int... UPPER, index_t... STEP>
__device__ __forceinline__ void descend(Point& point, Embed<LOWER, START, Term<UPPER, STEP>...>) {
  point.at[LOWER] = (START + ... + (point.at[UPPER] * STEP));
}

template <int UPPER, int LOWER, index_t LENGTH, int... SLOWER, index_t... SLOWER_LENGTH>
__device__ __forceinline__ void descend(
  Point& point, Merge<UPPER, Term<LOWER, LENGTH>, Term<SLOWER, SLOWER_LENGTH>...>) {
  const index_t merged = point.at[LOWER] = point.at[UPPER];
  if constexpr (sizeof...(SLOWER) > 0) {
    // LOWER carries the quotient for a moment, since pieces.cuh needs every axis to keep its coordinate.
    point.at[LOWER] = divide<LENGTH, (LENGTH * ... * SLOWER_LENGTH)>(merged);
    descend(point, Merge<LOWER, Term<SLOWER, SLOWER_LENGTH>...>{});
    point.at[LOWER] = merged - point.at[LOWER] * LENGTH;
  }
}

template <int AXIS, int WINDOW, index_t FIRST_ENTRY>
__device__ __forceinline__ void descend(Point& point, Move<AXIS, WINDOW, FIRST_ENTRY>) {
  point.at[AXIS] += point.origins[FIRST_ENTRY + point.at[WINDOW]];
}

template <class... Steps>
__device__ __forceinline__ void descend_all(Point& point) {
  (descend(point, Steps{}), ...);
}

// y is a packed matrix of ROWS x COLUMNS elements.
__device__ __forceinline__ Point locate(index_t row, index_t column, const index_t* origins) {
  Point point{{}, origins, true};
  point.at[ROW_AXIS] = row;
  point.at[COLUMN_AXIS] = column;
  descend_all<STEPS>(point);
  return point;
}

struct Source {
  index_t offset;
  bool is_inside;  // false in padding
};

__device__ __forceinline__ Source source_of(index_t row, index_t column, const index_t* origins) {
  const auto offset = [&](index_t i, index_t j) { return locate(i, j, origins).at[OFFSET_AXIS]; };
  // The same number, as one term to hoist for the row and one for the column.
  const index_t separated = offset(row, 0) + (offset(0, column) - offset(0, 0));
  return {IS_SEPARABLE ? separated : offset(row, column), locate(row, column, origins).is_inside};
}
