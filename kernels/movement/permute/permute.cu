// A block copies a box of x into shared memory in x's order, then gathers vectors of y from there.
// Both sides use aligned vectors whatever the lengths and strides: see load_tile and store_tile.
#include "../vectors.cuh"
#include "axes.cuh"

// PACK neighbours that stay neighbours count as one element.
using In = Word<sizeof(x_t) * PACK>;
using Out = Word<sizeof(y_t) * PACK>;

// A tile is runs along XRun, repeated along XRest. The same holds for y.
using XRun = Order<X_RUN>;
using XRest = Order<X_REST>;
using YRun = Order<Y_RUN>;
using YRest = Order<Y_REST>;

__device__ __forceinline__ Out convert(In in) {
#if IS_COPY
  return in;
#else
  x_t from[PACK];
  y_t to[PACK];
  memcpy(from, &in, sizeof(in));
#pragma unroll
  for (int i = 0; i < PACK; ++i) {
    const acc_t value = acc_t(ELEMENTWISE(from[i]));
#if ROUNDS_TO_INTEGER
    const int result = int(rint(double(value)));
#else
    const acc_t result = value;
#endif
#if Y_IS_INT4
    to[i] = y_t(((result + 8) & 15) - 8);
#else
    to[i] = y_t(result);
#endif
  }
  Out out;
  memcpy(&out, to, sizeof(out));
  return out;
#endif
}

// Permutes the 16-byte pieces of each 128 bytes, which spreads a column of the tile over the banks.
__device__ __forceinline__ unsigned swizzled(unsigned byte) { return SWIZZLE ? byte ^ (byte >> SWIZZLE & 0x70) : byte; }

// Calls visit(run, slot) for SLOTS slots in each run along Rest, rounded up to whole segments. Neighbouring threads
// get a segment of TOGETHER neighbouring slots, and then the same segment of the next run.
template <class Rest, unsigned SLOTS, bool IS_UNROLLED, unsigned TOGETHER = SLOTS, class Visit>
__device__ __forceinline__ void for_each_slot(const Tile& tile, Visit visit) {
  constexpr unsigned SEGMENTS = (SLOTS + TOGETHER - 1) / TOGETHER, COUNT = SEGMENTS * Rest::SIZE * TOGETHER;
#pragma unroll(IS_UNROLLED ? 8 : 1)
  for (unsigned first = 0; first < COUNT; first += THREADS) {
    const unsigned number = first + threadIdx.x % THREADS, index = divide<TOGETHER, COUNT>(number);
    const unsigned segment = SEGMENTS > 1 ? divide<Rest::SIZE, COUNT / TOGETHER>(index) : 0;
    const Place run = find_place(Rest{}, index - segment * Rest::SIZE, tile);
    if (run.is_inside && (COUNT % THREADS == 0 || number < COUNT)) visit(run, number - (index - segment) * TOGETHER);
  }
}

// Copies the aligned vectors that cover each run. Shared strides equal x's modulo LOAD, so these land aligned too.
// Only at the two ends of x could such a vector reach outside it.
template <bool IS_AT_END>
__device__ __forceinline__ void load_tile(const In* x, const Tile& tile, unsigned shift, char* shared) {
  constexpr unsigned SLOTS = (XRun::SIZE + LOAD - X_ALIGNMENT + LOAD - 1) / LOAD;
  const unsigned length = run_length<XRun>(tile);
  const In* origin = x + tile.x;
  for_each_slot<XRest, SLOTS, !IS_AT_END>(tile, [&](const Place& run, unsigned slot) {
    const unsigned start = shift + run.shared;
    const int position = slot * LOAD - (X_ALIGNMENT == LOAD ? 0 : start % LOAD);
    if (position >= int(length)) return;
    In* to = reinterpret_cast<In*>(shared + swizzled((start + position) * unsigned(sizeof(In))));
    const long long first = tile.x + run.x + position;
    if (!IS_AT_END || (first >= 0 && first + LOAD <= X_EXTENT)) {
      copy_to_shared<LOAD * sizeof(In), FETCH>(to, origin + (run.x + position));
      return;
    }
    In items[LOAD];
#pragma unroll
    for (int i = 0; i < LOAD; ++i) items[i] = first + i >= 0 && first + i < X_EXTENT ? x[first + i] : In{};
#pragma unroll
    for (int i = 0; i < LOAD; ++i) to[i] = items[i];
  });
}

// The elements of a run of y from `position` on. The run starts at element `start` of shared memory.
template <unsigned COUNT>
__device__ __forceinline__ void gather(
  const Tile& tile, const char* shared, unsigned start, unsigned position, Out (&items)[COUNT]) {
  constexpr Axis INNER = axis(YRun::FIRST);
  constexpr unsigned STRIDE = INNER.shared_stride * sizeof(In);
  constexpr bool MAY_WRAP = YRun::RANK > 1 && !(Y_ALIGNMENT % COUNT == 0 && INNER.tile % COUNT == 0);
  const auto byte_of = [&](unsigned at) {
    return (start + find_place(YRun{}, at, tile).shared) * unsigned(sizeof(In));
  };
  // An inner axis as long as the vector wraps at most once in it, so two look-ups serve all its elements.
  const unsigned wrap = INNER.tile - (position - divide<INNER.tile, YRun::SIZE>(position) * INNER.tile);
  const unsigned before = byte_of(position), after = byte_of(position + wrap) - wrap * STRIDE;
#pragma unroll
  for (unsigned i = 0; i < COUNT; ++i) {
    const unsigned stepped = (MAY_WRAP && i > 0 && i >= wrap ? after : before) + i * STRIDE;
    const unsigned byte = MAY_WRAP && INNER.tile < COUNT ? byte_of(position + i) : stepped;
    items[i] = convert(*reinterpret_cast<const In*>(shared + swizzled(byte)));
  }
}

// Each run is written as whole sectors, and the elements before and after them in narrower stores.
// Where tiles overlap along the runs, they share out the overlap at a sector's boundary and leave no such elements.
__device__ __forceinline__ void store_tile(Out* y, const Tile& tile, unsigned shift, const char* shared) {
  constexpr Axis OUTER = axis(YRun::LAST);
  constexpr unsigned STEP = YRun::RANK ? YRun::SIZE / OUTER.tile * OUTER.step : 1;
  constexpr bool OVERLAPS = STEP < YRun::SIZE;
  constexpr unsigned SECTORS = (OVERLAPS ? STEP + SECTOR - 1 : STEP) / SECTOR;
  const unsigned length = run_length<YRun>(tile);
  Out* origin = y + tile.y;
  const auto head_of = [&](const Place& run) {
    return Y_ALIGNMENT == SECTOR ? 0 : (SECTOR - misalignment<SECTOR>(origin + run.y)) % SECTOR;
  };

  if constexpr (SECTORS > 0) {
    for_each_slot<YRest, SECTORS * SECTOR / STORE, true, NEIGHBOURS>(tile, [&](const Place& run, unsigned slot) {
      const unsigned head = head_of(run), sector = head + slot * STORE / SECTOR * SECTOR;
      if (sector + SECTOR > length || (OVERLAPS && sector >= STEP)) return;
      Out items[STORE];
      gather(tile, shared, shift + run.shared, head + slot * STORE, items);
      store_vector(origin + (run.y + head + slot * STORE), items);
    });
  }

  if (Y_ALIGNMENT == SECTOR && length % SECTOR == 0) return;
  // A warp writes each part of a sector in one instruction, since such writes cost far more than whole ones.
  const auto store_ends = [&](bool is_head) {
    for_each_slot<YRest, SECTOR / END_STORE, false>(tile, [&](const Place& run, unsigned lane) {
      const unsigned head = min(head_of(run), length), tail = length - (length - head) % SECTOR;
      const unsigned position = (is_head ? 0 : tail) + lane * END_STORE;
      if (is_head ? position >= head : position >= length || tail >= STEP) return;
      Out items[END_STORE];
      gather(tile, shared, shift + run.shared, position, items);
      store_vector(origin + (run.y + position), items);
    });
  };
  if (Y_ALIGNMENT < SECTOR && (!OVERLAPS || tile.index[YRun::LAST] == 0)) store_ends(true);
  if (!OVERLAPS || length < YRun::SIZE) store_ends(false);
}

__global__ void __launch_bounds__(THREADS) permute(const x_t* __restrict__ source, y_t* __restrict__ destination) {
  extern __shared__ Word128 words[];
  char* shared = reinterpret_cast<char*>(words);
  const In* x = reinterpret_cast<const In*>(source);
  const Tile tile = find_tile<GRID>(blockIdx.x);
  if (!tile.exists) return;
  const unsigned shift = X_ALIGNMENT == LOAD ? 0 : misalignment<LOAD>(x + tile.x);

  constexpr bool CAN_REACH_OUT = X_ALIGNMENT < LOAD || X_EXTENT % LOAD != 0;
  if (CAN_REACH_OUT && (tile.x < LOAD || tile.x + X_TILE_EXTENT + LOAD > X_EXTENT))
    load_tile<true>(x, tile, shift, shared);
  else
    load_tile<false>(x, tile, shift, shared);
  await_copies();
  store_tile(reinterpret_cast<Out*>(destination), tile, shift, shared);
}
