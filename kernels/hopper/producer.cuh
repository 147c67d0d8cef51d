// The loading warpgroup: one thread keeps the ring full, across tiles and groups.
#pragma once
#include "epilogue.cuh"

// One operand's part of a tile: `length` rows or columns from `first` on, of at most `most`. Each of the blocks that
// share it loads a part for all: every so many boxes of a plain operand, or some of k in each box of a transposed one.
// Shared memory past the operand's end keeps what it held, since it only reaches results that are not stored.
template <bool transposed, int most, int box, int sharers, Slot whole>
struct Strip {
  const Record* records;
  int first, length;
  int share;
  unsigned short ranks;

  // A box's lines are whole 16-byte units.
  INLINE u32 bytes() const { return (transposed ? (length + 7) / 8 * 8 : length) * LINE_BYTES; }

  INLINE void load(int k, u32 start, u32 barrier) const {
#pragma unroll
    for (int ahead = 0; ahead < most; ahead += transposed ? box : sharers * box) {
      const int skipped = transposed ? ahead : ahead + share * box, deeper = share * (TILE_DEPTH / sharers);
      if (skipped >= length) return;
      // Not `length == most`: ptxas 13.0 merges that into the clamp of `length`, and the kernel then hangs.
      const bool is_rest = most % box && length % most == 0;
      const int slot = skipped + box <= length ? whole : is_rest ? RIGHT_REST : whole + 1;
      const u32 to = start + (transposed ? skipped + deeper : skipped) * LINE_BYTES;
      if (transposed) tma_load<(sharers > 1)>(to, records + slot, first + skipped, k + deeper, barrier, ranks);
      else tma_load<(sharers > 1)>(to, records + slot, k, first + skipped, barrier, ranks);
    }
  }

  // Whether an operand of this many rows or columns is loaded through the slot.
  static INLINE bool uses(int slot, int total) {
    if (slot == whole) return total >= box && most >= box;
    if (slot == whole + 1) return (most % box ? total % most : total) % box > 0;
    return slot == RIGHT_REST && most % box;
  }
};

using Left = Strip<LEFT_TRANSPOSED, TILE_ROWS, LEFT_BOX, ABREAST, LEFT>;
using Right = Strip<RIGHT_TRANSPOSED, WIDTH, RIGHT_BOX, MULTICAST, RIGHT>;

INLINE void open_maps(const Work& work, const Entry& entry) {
  const Record* const records = work.records(entry.group);
  const auto is_used = [&](int slot) {
    const bool is_loaded = !DIRECT_STEPS && (Left::uses(slot, entry.rows) || Right::uses(slot, entry.columns));
    return is_loaded || (OUT_ALIGNED && (slot == OUT || slot == OUT_REST)) || Epilogue::has_map(slot);
  };
#pragma unroll
  for (int slot = 0; slot < SLOTS; ++slot)
    if (LISTED && is_used(slot)) acquire_map(records + slot);
#pragma unroll
  for (int slot = 0; slot < SLOTS; ++slot)
    if (is_used(slot)) prefetch_map(records + slot);
}

// A spare warp brings the records of the first tiles into L2 all at once, so that short tiles do not wait for each.
INLINE void scout(const Work& work) {
#if LISTED
  if (const int position = threadIdx.x % 32; position < work.list_length) {
    const Entry entry = work.entry(position);
    for (int slot = 0; entry.slabs() && slot < RECORDS; ++slot) prefetch_to_l2(work.records(entry.group) + slot);
  }
#endif
}

INLINE void load_operands(const Entry& entry, const Tile& tile, Ring& ring) {
  constexpr int DOWN = (1 << MULTICAST) - 1, ACROSS = ((1 << SHARERS) - 1) / DOWN;  // the ranks in line with rank 0
  const int rows = min(TILE_ROWS, entry.rows - tile.row);
  const int columns = min(LISTED ? tile.slabs * SLAB : WIDTH, entry.columns - tile.column);
  const Left left{tile.records, tile.row, max(0, rows), place_across(), (unsigned short)(ACROSS << place_down())};
  const Right right{tile.records, tile.column, max(0, columns), place_down(),
                    (unsigned short)(DOWN << place_across() * MULTICAST)};
#pragma unroll 1
  for (int step = tile.first_step; step < tile.end_step; ++step, ring.advance()) {
    const u32 barrier = Ring::full(ring.stage);
    const int k = step * TILE_DEPTH;
    ring.wait_until_empty();
    barrier_expect(barrier, DIRECT_STEPS ? 0 : left.bytes() + right.bytes());
    if (!DIRECT_STEPS) {
      left.load(k, ring.address(), barrier);
      right.load(k, ring.address() + CONSUMERS * LEFT_BYTES, barrier);
    }
    // Else every block would fetch these from memory in the same burst, while none multiplies.
    if (Epilogue::ROOM_BYTES && step < tile.slabs)
      Epilogue::prefetch_panels(tile.records, tile.row, tile.column + step * SLAB);
  }
}

INLINE void load_epilogue_inputs(const Tile& tile, Ring& ring) {
  const int slabs = Epilogue::ROOM_BYTES && (SPLIT_K == 1 || cluster_rank() == 0) ? tile.slabs : 0;
  for (int first = 0; first < slabs; first += Epilogue::ROOMS, ring.advance()) {
    const int rooms = min(Epilogue::ROOMS, slabs - first);
    ring.wait_until_empty();
    barrier_expect(Ring::full(ring.stage), rooms * Epilogue::ROOM_BYTES);
    for (int room = 0; room < rooms; ++room)
      Epilogue::load_panels(tile.records, tile.row, tile.column + (first + room) * SLAB,
                            ring.address() + room * Epilogue::ROOM_BYTES, Ring::full(ring.stage));
  }
}

INLINE void load_tiles(const Work& work, Entry entry) {
  Ring ring;
  if (REPACKS) wait_for_previous_launch();
  for (int position = 1; entry.slabs(); ++position) {
    const Entry next = work.entry(position);
    const Tile tile(work, entry);
    load_operands(entry, tile, ring);
    if (next.slabs() && next.group != entry.group) open_maps(work, next);
    load_epilogue_inputs(tile, ring);
    entry = next;
  }
  // The block must outlive the other blocks' last releases.
#pragma unroll 1
  for (int stage = 0; SHARERS > 1 && stage < STAGES; ++stage, ring.advance()) ring.wait_until_empty();
}

INLINE void produce(const Work& work, int warp) {
  const Entry entry = work.entry(0);
  if (warp == 0 && elect_one()) open_maps(work, entry);  // no list is empty
  if (warp == 1 && elect_one()) Ring::init();
  if (warp == 2) scout(work);
  __syncwarp();
  Ring::wait_for_init();
  if (warp == 0 && elect_one()) load_tiles(work, entry);
  __syncwarp();
  if (SPLIT_K > 1) cluster_wait();
}
