// For chains whose aligned units are narrow, such as three channels of int8. A thread builds PIECE neighbouring
// elements of y. It loads stretches of x, whatever their alignment, clears what is padding, and rearranges the rest
// in registers. The planner's tables say how: see patterns.py.
#pragma once
#include "chain.h"
#include "store_run.cuh"

using Element = Word<sizeof(x_t)>;
using Vector = Word<LOAD * sizeof(Element)>;

constexpr unsigned PER_WORD = 4 / sizeof(Element), VECTOR_WORDS = LOAD / PER_WORD;
constexpr unsigned PIECE_WORDS = (PIECE + PER_WORD - 1) / PER_WORD, STRETCH_WORDS = (STRETCH + PER_WORD - 1) / PER_WORD;
constexpr unsigned COVERING = (STRETCH + LOAD - 1 + LOAD - 1) / LOAD;  // aligned vectors for one stretch
constexpr index_t PER_LINE = (LINE + PIECE - 1) / PIECE, PIECES = ROWS * COLUMNS / LINE * PER_LINE;

// x as aligned vectors, which start X_SKEW elements before it. Those from BEGIN to END lie wholly within it.
constexpr index_t BEGIN = X_SKEW ? LOAD : 0, END = (X_SKEW + X_SIZE) / LOAD * LOAD;

// Where a piece starts in y. The last of a line overlaps the one before, and both then stage the same bytes.
__device__ __forceinline__ index_t position_of(index_t number) {
  const index_t along = number % PER_LINE * PIECE;
  return number / PER_LINE * LINE + (LINE % PIECE == 0 || along < LINE - PIECE ? along : LINE - PIECE);
}

// The part of the vector at `start` that lies within x.
__device__ __forceinline__ Vector partial_vector(const Element* aligned, index_t start) {
  Element elements[LOAD] = {};
#pragma unroll
  for (unsigned i = 0; i < LOAD; ++i)
    if (start + i - X_SKEW < X_SIZE) elements[i] = aligned[start + i];
  Vector vector;
  memcpy(&vector, elements, sizeof(vector));
  return vector;
}

// The vectors that cover each stretch. Near the ends of x they may reach outside it, where all is padding or unused.
template <bool IS_AT_END>
__device__ __forceinline__ void load_stretches(
  const Element* aligned, index_t lowest, Vector (&vectors)[STRETCHES][COVERING]) {
  constexpr unsigned starts[] = {STARTS};
  const Vector head = IS_AT_END ? partial_vector(aligned, 0) : Vector{};
  const Vector tail = IS_AT_END ? partial_vector(aligned, END) : Vector{};
#pragma unroll
  for (unsigned stretch = 0; stretch < STRETCHES; ++stretch) {
    // Stretches that are equally far off alignment share this part of the address.
    const index_t common = (lowest + starts[stretch] % LOAD) / LOAD * LOAD;
#pragma unroll
    for (unsigned i = 0; i < COVERING; ++i) {
      const unsigned ahead = (starts[stretch] / LOAD + i) * LOAD;
      const index_t start = common + ahead;
      if (!IS_AT_END) {
        vectors[stretch][i] = *reinterpret_cast<const Vector*>(aligned + common + ahead);
      } else {
        vectors[stretch][i] = BEGIN > 0 && start == 0 ? head : tail;
        if (start >= BEGIN && start < END) vectors[stretch][i] = *reinterpret_cast<const Vector*>(aligned + start);
      }
    }
  }
}

// Drops `skew` elements from the front. Registers cannot be indexed, so whole words move a power of two at a time.
__device__ __forceinline__ void realign(const Vector (&vectors)[COVERING], unsigned skew, unsigned* stretch) {
  constexpr unsigned COUNT = COVERING * VECTOR_WORDS;
  unsigned words[COUNT + 1] = {};
  memcpy(words, vectors, sizeof(vectors));
#pragma unroll
  for (unsigned by = VECTOR_WORDS / 2; by > 0; by /= 2)
#pragma unroll
    for (unsigned i = 0; i + by < COUNT; ++i) words[i] = skew & by * PER_WORD ? words[i + by] : words[i];
#pragma unroll
  for (unsigned i = 0; i < STRETCH_WORDS; ++i)
    stretch[i] = __funnelshift_r(words[i], words[i + 1], skew * 8 * sizeof(Element));
}

// `first` is the piece's first element.
__device__ __forceinline__ void clear_padding(const Point& first, unsigned* words) {
#if EDGE_COUNT
  constexpr struct {
    int axis;
    long long distance;
    index_t length;
    unsigned word, kept_bits;
  } edges[] = {EDGES};
#pragma unroll
  for (unsigned i = 0; i < EDGE_COUNT; ++i)
    if (first.at[edges[i].axis] + index_t(edges[i].distance) >= edges[i].length)
      words[edges[i].word] &= edges[i].kept_bits;
#endif
}

// The four bytes of `words` with these numbers. They are constants, so one to three instructions remain.
__device__ __forceinline__ unsigned pick(const unsigned* words, unsigned a, unsigned b, unsigned c, unsigned d) {
  const auto blend = [&](unsigned p, unsigned q) {
    const auto digit = [&](unsigned byte) { return byte % 4 + (byte / 4 == p / 4 ? 0 : 4); };
    return __byte_perm(words[p / 4], words[q / 4], digit(a) | digit(b) << 4 | digit(c) << 8 | digit(d) << 12);
  };
  if (a % 4 == 0 && b == a + 1 && c == a + 2 && d == a + 3) return words[a / 4];
  const auto is_covered = [&](unsigned byte) { return byte / 4 == a / 4 || byte / 4 == d / 4; };
  if (is_covered(b) && is_covered(c)) return blend(a, d);
  return __byte_perm(blend(a, b), blend(c, d), 0x7610);
}

// Whole words where `to` has them. The bytes at either end share a word with another thread's.
__device__ __forceinline__ void stage_piece(unsigned char* shared, unsigned place, const unsigned* piece) {
  constexpr unsigned BYTES = PIECE * sizeof(Element), WHOLE = BYTES / 4;
  const unsigned head = -place % 4 / ALIGNMENT * ALIGNMENT;
  unsigned char* to = shared + place;
  if (head & 1) *to = (unsigned char)piece[0];
  if (head & 2) *reinterpret_cast<unsigned short*>(to + head % 2) = (unsigned short)(piece[0] >> head % 2 * 8);
  const auto word = [&](unsigned i) { return __funnelshift_r(piece[i], piece[i + 1], head * 8); };
  const bool has_last = head <= BYTES % 4;
#pragma unroll
  for (unsigned i = 0; i < WHOLE; ++i)
    if (i + 1 < WHOLE || has_last) reinterpret_cast<unsigned*>(to + head)[i] = word(i);
  const unsigned tail = (BYTES - head) % 4, rest = has_last ? word(WHOLE) : word(WHOLE - 1);
  if (tail & 2) *reinterpret_cast<unsigned short*>(to + BYTES - tail) = (unsigned short)rest;
  if (tail & 1) to[BYTES - 1] = (unsigned char)(rest >> (tail & 2) * 8);
}

__global__ void __launch_bounds__(THREADS)
  gather_windows(const x_t* __restrict__ x, y_t* __restrict__ y, const index_t* __restrict__ origins) {
  // A thread past the last piece repeats that piece.
  const index_t first = blockIdx.x * index_t(THREADS), last = PIECES - first < THREADS ? PIECES : first + THREADS;
  const index_t begin = position_of(first);
  const index_t position = position_of(first + threadIdx.x < last ? first + threadIdx.x : last - 1);
  const Point point = locate(position / COLUMNS, position % COLUMNS, origins);

  const Element* aligned = reinterpret_cast<const Element*>(x) - X_SKEW;
  const index_t lowest = point.at[OFFSET_AXIS] - BEHIND + X_SKEW;
  constexpr index_t REACH = LAST_START + COVERING * LOAD;
  Vector vectors[STRETCHES][COVERING];
  if (END >= BEGIN + REACH && lowest - BEGIN <= END - BEGIN - REACH)
    load_stretches<false>(aligned, lowest, vectors);
  else
    load_stretches<true>(aligned, lowest, vectors);

  constexpr unsigned starts[] = {STARTS}, sources[] = {SOURCES};
  unsigned words[STRETCHES * STRETCH_WORDS], piece[PIECE_WORDS + 2] = {};
#pragma unroll
  for (unsigned i = 0; i < STRETCHES; ++i)
    realign(vectors[i], unsigned(lowest + starts[i] % LOAD) % LOAD, words + i * STRETCH_WORDS);
  clear_padding(point, words);
#pragma unroll
  for (unsigned i = 0; i < PIECE_WORDS; ++i)
    piece[i] = pick(words, sources[4 * i], sources[4 * i + 1], sources[4 * i + 2], sources[4 * i + 3]);

  __shared__ Word128 staged[THREADS * PIECE * sizeof(Element) / 16 + 2];
  Element* corner = reinterpret_cast<Element*>(y) + begin;
  const unsigned shift = misalignment<16 / sizeof(Element)>(corner);
  stage_piece(reinterpret_cast<unsigned char*>(staged), (shift + unsigned(position - begin)) * sizeof(Element), piece);
  const unsigned length = unsigned(position_of(last) - begin);
  await_and_store_tile<THREADS * PIECE>(corner, reinterpret_cast<Element*>(staged) + shift, length);
}
