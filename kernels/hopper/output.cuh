// Results go out a slab at a time, through panels in shared memory.
#pragma once
#include "epilogue.cuh"

class Output {
 public:
  // Where registers allow, a tile's results are held, and written during the next tile's main loop.
  static constexpr bool DEFERS = !SINGLE_WAVE && SPLIT_K == 1 && !PROMOTES && (sizeof(c_t) < 4 || WIDTH <= 128);

  INLINE Results* results(int slab) { return held[DEFERS ? slab : 0]; }

  // The next slab of results is ready. The slabs of the tile before must have been written.
  INLINE void add(const Place& place, int slab) {
    if (slab == 0) tile = place, written = 0;
    ready = slab + 1;
    if (!DEFERS) write_one();
  }

  INLINE void write_one() {
    if (written == ready) return;
    const u32 panel = STAGING_OFFSET + tile.warpgroup * STAGING_BYTES + buffer * Out::BYTES;
    buffer = (buffer + 1) % BUFFERS;
    if (!SINGLE_WAVE || written >= BUFFERS) {  // the panel has been used before
      if (OUT_ALIGNED && is_storer()) tma_wait_for_reads<BUFFERS - 1>();
      named_sync<WARPGROUP>(1 + tile.warpgroup);
    }
    stage_next(shared_address(shared) + panel);
    if (OUT_ALIGNED) publish_to_tma();
    named_sync<WARPGROUP>(1 + tile.warpgroup);
    const int column = tile.column + written * SLAB, columns = slab_columns(written++);
    OUT_ALIGNED ? store_by_tma(panel, column, columns) : store_by_threads(panel, column, columns);
  }

  INLINE void write_all() {
#pragma unroll 1
    while (DEFERS && written < ready) write_one();
  }

  INLINE void close() {
    write_all();
    if (OUT_ALIGNED && is_storer()) tma_wait_for_reads<0>();
  }

 private:
  using Out = Panel<c_t>;
  static constexpr int BUFFERS = STAGING_BYTES / Out::BYTES, HELD = DEFERS ? SLABS : 1;

  INLINE bool is_storer() const { return is_first_warp && elect_one(); }

  template <int slab = 0>
  INLINE void stage_next(u32 panel) const {
    if constexpr (slab + 1 < HELD)
      if (written != slab) return stage_next<slab + 1>(panel);
    stage(panel, held[slab], slab_columns(DEFERS ? slab : written) / 4);
    keep_apart<slab>();
  }

  static INLINE void stage(u32 panel, const Results* results, int pairs) {
#if OUT_BITS == 16
    // Each lane gives the address of one line of one of four 8 x 8 matrices.
    const int line = threadIdx.x % 8, matrix = threadIdx.x % 32 / 8;
    const int row = threadIdx.x % WARPGROUP / 32 * 16 + matrix % 2 * 8;
#pragma unroll
    for (int pair = 0; pair < SLAB_PAIRS; pair += 4) {
      if (pair >= pairs) break;
      const int column = pair * 4 + matrix / 2 * 8;
      const u32 offset = OUT_TRANSPOSED ? Out::offset(row, column + line) : Out::offset(row + line, column);
      store_matrices<OUT_TRANSPOSED>(panel + offset, results + pair);
    }
#else
#pragma unroll
    for (int pair = 0; pair < SLAB_PAIRS; ++pair) {
      if (pair >= pairs) break;
      const int row = pair_row(pair), column = pair_column(pair);
      store_shared<(OUT_TRANSPOSED ? 1 : 2) * sizeof(c_t)>(panel + Out::offset(row, column), results[pair]);
      if (OUT_TRANSPOSED)
        store_shared<sizeof(c_t)>(panel + Out::offset(row, column + 1), results[pair] >> 8 * sizeof(c_t));
    }
#endif
  }

  INLINE void store_by_tma(u32 panel, int column, int columns) const {
    if (!is_storer()) return;
    Out::for_each_box(tile.row, column, [&](u32 offset, int x, int y) {
      const int left = OUT_TRANSPOSED ? columns : column + columns - x;
      const bool is_whole = !REST || left >= (OUT_TRANSPOSED ? SLAB : Out::BOX_LENGTH);
      if (!REST || left > 0)
        tma_store(tile.records + (is_whole ? OUT : OUT_REST), x, y, shared_address(shared) + panel + offset);
    });
    tma_commit();
  }

  // Element by element, with a warp's lanes along the contiguous axis.
  INLINE void store_by_threads(u32 panel, int column, int columns) const {
    constexpr int LINES_AT_ONCE = WARPGROUP / Out::LENGTH, BATCH = HELD > 2 ? 4 : 8;
    Array out = tile.records[OUT].array;
    out.columns = min(out.columns, column + columns);
    const int line = threadIdx.x % WARPGROUP / Out::LENGTH, along = threadIdx.x % Out::LENGTH;
    const int x = (OUT_TRANSPOSED ? tile.row : column) + along, y = (OUT_TRANSPOSED ? column : tile.row) + line;
    const int lines_left =
        x < (OUT_TRANSPOSED ? out.rows : out.columns) ? (OUT_TRANSPOSED ? out.columns : out.rows) - y : 0;
    // The conversions tell the compiler that this is global memory. __builtin_assume crashes NVRTC 13.0 on int4.
    c_t* to = (c_t*)__cvta_global_to_generic(__cvta_generic_to_global(out.data)) + y * out.stride + x;
#pragma unroll 1
    for (int first = 0; first < smaller(Out::LINES, lines_left); first += BATCH * LINES_AT_ONCE) {
      c_t values[BATCH];
#pragma unroll
      for (int i = 0; i < BATCH; ++i)
        values[i] = *(const c_t*)(shared + panel + Out::offset_along(line + first + i * LINES_AT_ONCE, along));
#pragma unroll
      for (int i = 0; i < BATCH; ++i, to += LINES_AT_ONCE * out.stride)
        if (first + i * LINES_AT_ONCE < lines_left) *to = values[i];
    }
  }

  const bool is_first_warp = warp_index() % 4 == 0;
  Results held[HELD][SLAB_PAIRS];
  Place tile;
  int written = 0, ready = 0;
  u32 buffer = 0;
};
