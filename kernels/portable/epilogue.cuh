// From a tile's finished sums to C.
#pragma once
#include "problem.cuh"

namespace portable {

class Epilogue {
  const Place& place;
  const Group group;  // a copy, which stores to C cannot change
  const Math alpha, beta;

  static __device__ __forceinline__ int number(unsigned wrapping) { return wrapping; }
  template <class T> static __device__ __forceinline__ T number(T value) { return value; }

  __device__ __forceinline__ c_t finished(Sum sum, const c_t* old, Index row, Index column) const {
    Math value = Math(number(sum));
    if constexpr (OperandA::SCALING == Scaling::sum) value *= OperandA::scale<Math>(group, row, 0);
    if constexpr (OperandB::SCALING == Scaling::sum) value *= OperandB::scale<Math>(group, column, 0);
    value *= alpha;
    if constexpr (READS_C) value += beta * Math(*old);
#define D(index) group.extra[2 + index].at<const d##index##_t>(row, column)
#define EXPANDED(macro, ...) macro(__VA_ARGS__)
    const auto result = EXPANDED(EPILOGUE, number(value) D_ARGUMENTS);
#if C_IS_INT4
    return c_t(((result & 15) ^ 8) - 8);
#else
    return c_t(result);
#endif
  }

  __device__ __forceinline__ Index line_stride() const {
    return C_ROW_MAJOR ? group.c.row_stride : group.c.column_stride;
  }

 public:
  __device__ __forceinline__ Epilogue(const Place& place, Math alpha, Math beta)
      : place(place), group(place.group), alpha(alpha), beta(beta) {}

  // Whether the tile's part of C is made of whole, aligned runs.
  __device__ __forceinline__ bool takes_runs() const {
    return (group.c.address / sizeof(c_t) | line_stride() | (C_ROW_MAJOR ? place.columns : place.rows)) % RUN == 0;
  }

  // Neighbours in C's contiguous direction, from this row and column of the tile.
  template <int N> __device__ __forceinline__ void write(const Vector<Sum, N>& sums, int down, int across) const {
    const Index row = place.row + down, column = place.column + across;
    c_t* const c = group.c.data<c_t>() + (C_ROW_MAJOR ? row * line_stride() + column : column * line_stride() + row);
    if constexpr (N == 1) {
      *c = finished(sums.at[0], c, row, column);
    } else {
      using Run = Words<N * sizeof(c_t)>;
      auto results = bit_cast<Vector<c_t, N>>(Run{});
#pragma unroll
      for (int i = 0; i < N; ++i)
        results.at[i] = finished(sums.at[i], c + i, row + (C_ROW_MAJOR ? 0 : i), column + (C_ROW_MAJOR ? i : 0));
      write_output(reinterpret_cast<Run*>(c), bit_cast<Run>(results));
    }
  }
};

}  // namespace portable
