// The shape of a block's work, and the tables that planner.py writes.
//
// The kernel computes out = left * right. That is c = a * b, or with SWAP its transpose, so that either axis of c can
// be the narrow or variable one. A warpgroup owns 64 rows of a tile, and a tile's columns come in slabs.
#pragma once
#include "ptx.cuh"

using sum_t = SUM_TYPE;        // acc_t, or float where block scales apply to integer products
using factor_t = FACTOR_TYPE;  // of alpha, beta and the epilogue's arithmetic

INLINE constexpr int smaller(int x, int y) { return x < y ? x : y; }

constexpr int WARPGROUP = 128;
constexpr int CONSUMERS = TILE_ROWS / 64;  // warpgroups that multiply; one more loads
constexpr int SHARERS = MULTICAST * ABREAST;  // blocks one above the other share `right`, and those abreast `left`
constexpr int CLUSTER = SHARERS * SPLIT_K;
constexpr int SLAB = WIDTH <= 32 ? WIDTH : 64;
constexpr int SLABS = (WIDTH + SLAB - 1) / SLAB;
constexpr int REST = WIDTH % SLAB;                    // the columns of a last slab that is not whole
constexpr int LINE_BYTES = 128;                       // one swizzled line of an operand
constexpr int TILE_DEPTH = LINE_BYTES / sizeof(a_t);  // of k, in one step of the main loop
constexpr int LEFT_BYTES = 64 * LINE_BYTES;           // a warpgroup's rows in one step

INLINE constexpr int slab_columns(int slab) { return REST && slab == SLABS - 1 ? REST : SLAB; }
INLINE int place_down() { return MULTICAST > 1 ? cluster_rank() % MULTICAST : 0; }
INLINE int place_across() { return ABREAST > 1 ? cluster_rank() / MULTICAST : 0; }

// Shared memory: the ring of stages, the output's staging panels, the other blocks' sums, then the barriers.
constexpr int STAGING_OFFSET = STAGES * STAGE_BYTES;
constexpr int PARTIALS_OFFSET = STAGING_OFFSET + CONSUMERS * STAGING_BYTES;
constexpr int PARTIALS_BYTES = (SPLIT_K - 1) * TILE_ROWS * WIDTH * sizeof(sum_t);
constexpr int BARRIERS_OFFSET = PARTIALS_OFFSET + PARTIALS_BYTES;
extern __shared__ __align__(1024) char shared[];

// An array that threads address themselves. Indices are clamped to, or checked against, its extents.
struct Array {
  void* data;
  i64 stride, depth_stride;
  int rows, columns;
};

union alignas(64) Record {
  char tensor_map[128];
  Array array;
};

// An edge map's box ends where the operand does: the zeros that TMA would fill in take longer to arrive than data.
// A rest map's box ends where the tile does. The planner numbers the epilogue's inputs from OUT + 1 on.
enum Slot { LEFT, LEFT_EDGE, RIGHT, RIGHT_EDGE, OUT, RIGHT_REST = RECORDS, OUT_REST };

constexpr int SLOTS = REST ? OUT_REST + 1 : RECORDS;

struct Group {
  Record records[SLOTS];
};

// A cluster's tile. An entry of zeros ends a list.
struct alignas(16) Entry {
  int group, row, column;
  u32 steps_and_slabs;  // the low four bits are the slabs
  int rows, columns;    // of the group

  INLINE int slabs() const { return steps_and_slabs % 16; }
  INLINE int steps() const { return steps_and_slabs / 16; }
};

// Either the planner lists each cluster's tiles, or one group is cut into equal tiles and there is no table to read.
struct Work {
#if LISTED
  const Group* groups;
  const Entry* lists;
  i64 list_length;

  INLINE const Record* records(int group) const { return groups[group].records; }

  INLINE Entry entry(int position) const {
    const Entry* const entry = lists + blockIdx.x / CLUSTER * list_length + position;
    const int4 words = __ldg((const int4*)entry);
    return {words.x, words.y, words.z, (u32)words.w, __ldg(&entry->rows), __ldg(&entry->columns)};
  }
#else
  Group group;
  int rows, columns;
  u32 steps, down, across, band;  // the last three count the clusters' tiles

  INLINE const Record* records(int) const { return group.records; }

  INLINE Entry at(u32 row, u32 column) const {
    return {0, int(row * MULTICAST * TILE_ROWS), int(column * ABREAST * WIDTH), steps * 16 + SLABS, rows, columns};
  }

  // Several waves go down one band of rows after another, so that each covers about a square.
  INLINE Entry entry(int position) const {
    if (SINGLE_WAVE) return position ? Entry{} : at(blockIdx.x / CLUSTER, blockIdx.y);
    const u32 index = (blockIdx.x + position * gridDim.x) / CLUSTER;
    if (index >= down * across) return {};
    const u32 top = index / (band * across) * band, within = index - top * across, height = min(band, down - top);
    return at(top + within % height, within / height);
  }
#endif
  factor_t alpha, beta;
};

// This block's part of an entry.
struct Tile {
  const Record* records;
  int row, column, slabs;
  int first_step, end_step;  // never equal: the planner pads a short k with steps that load zeros

  INLINE Tile(const Work& work, const Entry& entry)
      : records(work.records(entry.group)),
        row(entry.row + place_down() * TILE_ROWS),
        column(entry.column + place_across() * WIDTH),
        slabs(LISTED && SLABS > 1 ? entry.slabs() : SLABS),
        first_step(SPLIT_K > 1 ? entry.steps() * cluster_rank() / SPLIT_K : 0),
        end_step(SPLIT_K > 1 ? entry.steps() * (cluster_rank() + 1) / SPLIT_K : entry.steps()) {}
};

// One thread's place in the ring of stages.
struct Ring {
  u32 stage = 0, parity = 0;

  static INLINE u32 full(u32 stage) { return shared_address(shared) + BARRIERS_OFFSET + 8 * stage; }
  static INLINE u32 empty(u32 stage) { return full(STAGES + stage); }
  static INLINE u32 gathered() { return full(2 * STAGES); }  // the other blocks' sums have arrived

  static INLINE void init() {
#pragma unroll
    for (int stage = 0; stage < STAGES; ++stage) barrier_init(full(stage), 1);
#pragma unroll
    for (int stage = 0; stage < STAGES; ++stage) barrier_init(empty(stage), SHARERS * CONSUMERS);
    if (SPLIT_K > 1) barrier_init(gathered(), 1), barrier_expect(gathered(), PARTIALS_BYTES);
    publish_barriers();
  }

  // Every thread of the block calls this before it uses the ring. With SPLIT_K it later calls cluster_wait().
  static INLINE void wait_for_init() {
    if (CLUSTER > 1) cluster_arrive_relaxed();
    if (SHARERS > 1) cluster_wait();
    else named_sync<(CONSUMERS + 1) * WARPGROUP>(0);
  }

  // A warpgroup's products end together, so one of its threads tells each block. It tells even those that do not
  // write into its stages, lest one run a lap ahead and its release be counted in place of a slow block's.
  static INLINE void release(u32 stage) {
    if (const u32 rank = threadIdx.x % 32 * 4 + threadIdx.x / 32 % 4; rank < SHARERS)
      SHARERS > 1 ? barrier_arrive_in(empty(stage), rank) : barrier_arrive(empty(stage));
  }

  INLINE u32 previous_stage() const { return (stage ? stage : STAGES) - 1; }
  INLINE u32 offset() const { return stage * STAGE_BYTES; }
  INLINE u32 address() const { return shared_address(shared) + offset(); }
  INLINE void wait_until_full() const { barrier_wait(full(stage), parity); }
  INLINE void wait_until_empty() const { barrier_wait(empty(stage), parity ^ 1); }

  INLINE void advance() {
    if (++stage == STAGES) stage = 0, parity ^= 1;
  }
};

// 64 rows by one slab of a matrix like the output, in shared memory as TMA lays it out: in boxes whose lines
// run along the matrix's contiguous axis, are at most 128 bytes long, and are swizzled.
template <class T>
struct Panel {
  static constexpr int LINES = OUT_TRANSPOSED ? SLAB : 64, LENGTH = OUT_TRANSPOSED ? 64 : SLAB;
  static constexpr int BYTES = LINES * LENGTH * sizeof(T);
  static constexpr int BOX_LENGTH = smaller(LENGTH, LINE_BYTES / sizeof(T));
  static constexpr int BOXES = LENGTH / BOX_LENGTH, PITCH = BOX_LENGTH * sizeof(T);

  static INLINE u32 offset_along(u32 line, u32 along) {
    const u32 swizzle = (line * PITCH >> 7) % (PITCH / 16) << 4;
    return along / BOX_LENGTH * (BYTES / BOXES) + line * PITCH + (along % BOX_LENGTH * (u32)sizeof(T) ^ swizzle);
  }

  static INLINE u32 offset(u32 row, u32 column) {
    return OUT_TRANSPOSED ? offset_along(column, row) : offset_along(row, column);
  }

  // Calls copy(offset, x, y) for each box of the panel whose first element is (row, column).
  template <class Copy>
  static INLINE void for_each_box(int row, int column, Copy copy) {
#pragma unroll
    for (int box = 0; box < BOXES; ++box)
      copy(box * (BYTES / BOXES), (OUT_TRANSPOSED ? row : column) + box * BOX_LENGTH, OUT_TRANSPOSED ? column : row);
  }
};

// wgmma gives each thread pairs of adjacent columns. These are their places in a warpgroup's rows.
constexpr int SLAB_PAIRS = SLAB / 4;
INLINE int pair_row(int pair) { return threadIdx.x % WARPGROUP / 32 * 16 + threadIdx.x % 32 / 4 + pair % 2 * 8; }
INLINE int pair_column(int pair) { return pair / 2 * 8 + threadIdx.x % 4 * 2; }

template <class To, class From>
INLINE To bits_as(const From& from) {
  static_assert(sizeof(To) >= sizeof(From));
  To to{};
  memcpy(&to, &from, sizeof from);
  return to;
}
