// The problem as the planner describes it: macros for what is compiled in, and a Group for each group.
#pragma once
#ifdef NEEDS_BF16  // for fp8, all of whose values it holds
#include <cuda_bf16.h>
#endif

namespace portable {

using kernrig::bit_cast;
using Index = long long;

template <class T> __host__ __device__ constexpr T smaller(T x, T y) { return y < x ? y : x; }
template <class T> __host__ __device__ constexpr T larger(T x, T y) { return y < x ? x : y; }
template <class T> __host__ __device__ constexpr T tiles_in(T length, T tile) { return (length + tile - 1) / tile; }

// N elements that one instruction moves.
template <class T, int N> struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Vector {
  T at[N];

  __device__ __forceinline__ void operator+=(const Vector& other) {
#pragma unroll
    for (int i = 0; i < N; ++i) at[i] += other.at[i];
  }
};

// The same bytes as whole registers. Compilers would give each narrow element of a Vector a register of its own.
template <int BYTES> struct WordsOf { using Type = Vector<unsigned, BYTES / 4>; };
template <> struct WordsOf<2> { using Type = Vector<unsigned short, 1>; };
template <int BYTES> using Words = typename WordsOf<BYTES>::Type;

enum class Format { fp16, bf16, int8, fp32, fp64, int32 };
constexpr Format FORMAT = Format::ELEMENT_FORMAT;
using Element = ELEMENT_TYPE;  // what both operands become in shared memory
using Sum = SUM_TYPE;          // integer sums are unsigned, so that they wrap
using Math = MATH_TYPE;        // of the epilogue
constexpr int RUN = 4;         // neighbours in C that a thread stores at once

// Scales that are constant along K multiply the sum. Others multiply the operand on its way to shared memory.
enum class Scaling { none, sum, operand };

// A pointer that came in a struct is generic, and accesses through it are slower than those known to be global.
template <class T> __device__ __forceinline__ T* global(T* pointer) {
#if defined(KERNRIG_HIP)
  pointer = (T*)(__attribute__((address_space(1))) T*)(unsigned long long)pointer;
#elif defined(KERNRIG_CUDA)
  // NVRTC 13.0 fails on some kernels that say this of narrow types, which are structs.
  if constexpr (sizeof(T) >= 4) __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

// For data that the launch does not change.
template <class T> __device__ __forceinline__ T read_input(const T* source) {
#ifdef KERNRIG_CUDA
  if constexpr (sizeof(T) == 16) return bit_cast<T>(__ldg(reinterpret_cast<const uint4*>(source)));
  if constexpr (sizeof(T) == 8) return bit_cast<T>(__ldg(reinterpret_cast<const uint2*>(source)));
  if constexpr (sizeof(T) == 4) return bit_cast<T>(__ldg(reinterpret_cast<const unsigned*>(source)));
  if constexpr (sizeof(T) == 2) return bit_cast<T>(__ldg(reinterpret_cast<const unsigned short*>(source)));
#endif
  return *source;
}

// In one instruction, where NVRTC would often store the words one by one.
template <class T> __device__ __forceinline__ void write_output(T* destination, const T& value) {
#ifdef KERNRIG_CUDA
  if constexpr (sizeof(T) == 16) return __stwb(reinterpret_cast<uint4*>(destination), bit_cast<uint4>(value));
  if constexpr (sizeof(T) == 8) return __stwb(reinterpret_cast<uint2*>(destination), bit_cast<uint2>(value));
#endif
  *destination = value;
}

struct Matrix {
  unsigned long long address;
  Index row_stride, column_stride;

  template <class T> __device__ __forceinline__ T* data() const { return global(reinterpret_cast<T*>(address)); }

  template <class T> __device__ __forceinline__ T& at(Index row, Index column) const {
    return data<T>()[row * row_stride + column * column_stride];
  }
};

// B and its scales are described transposed, as (n, k), so that one piece of code serves both operands.
struct Group {
  Index first_tile, m, n, k;
  Matrix a, b, c;
  Matrix extra[2 + D_COUNT];  // scale_a, scale_b, d0, d1...
};

template <Scaling HOW, class Scale, int SCALE_ROWS, int SCALE_DEPTH, int SCALE_INDEX> struct Scaled {
  static constexpr Scaling SCALING = HOW;
  template <class T> static __device__ __forceinline__ T scale(const Group& group, Index row, int k) {
    return T(group.extra[SCALE_INDEX].template at<const Scale>(row / SCALE_ROWS, k / SCALE_DEPTH));
  }
};

struct OperandA : Scaled<Scaling::A_SCALING, A_SCALE_TYPE, A_SCALE_ROWS, A_SCALE_DEPTH, 0> {
  using Source = a_t;
  static constexpr int ROWS = BLOCK_M;
  static constexpr bool K_CONTIGUOUS = A_K_CONTIGUOUS, COPIED = A_COPIED, PLAIN = A_OP_IS_IDENTITY;
  static constexpr bool IN_CHUNKS = A_IN_CHUNKS;  // for direct copies only
  static __device__ __forceinline__ auto op(a_t a) { return A_OP(a); }
};

struct OperandB : Scaled<Scaling::B_SCALING, B_SCALE_TYPE, B_SCALE_ROWS, B_SCALE_DEPTH, 1> {
  using Source = b_t;
  static constexpr int ROWS = BLOCK_N;
  static constexpr bool K_CONTIGUOUS = B_K_CONTIGUOUS, COPIED = B_COPIED, PLAIN = B_OP_IS_IDENTITY;
  static constexpr bool IN_CHUNKS = B_IN_CHUNKS;
  static __device__ __forceinline__ auto op(b_t b) { return B_OP(b); }
};

// The part of one group's C that a block computes.
struct Place {
  const Group& group;
  Index row, column;  // of the tile's first element
  int rows, columns;  // how many of the tile's lie inside C

  __device__ __forceinline__ bool holds(int down, int across) const { return down < rows && across < columns; }
};

// Of K.
struct Range {
  int first, end;
};

}  // namespace portable
