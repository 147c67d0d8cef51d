// Unaligned 16-bit operands with a short k. All threads load the block's steps at its start, as TMA would lay them
// out, which takes less time than a launch that repacks them.
#pragma once
#include "tiling.cuh"

// A warp loads one line at a time, with zeros past the operand's ends.
template <bool transposed, int length>
INLINE void load_lines(const Array& array, int first, int k, char* to, int warp) {
  constexpr int WARPS = 4 * (CONSUMERS + 1), LINES = transposed ? (length + 63) / 64 * 64 : length;
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int ahead = 0; ahead < LINES; ahead += WARPS) {
    const int line = ahead + warp;
    const int y = transposed ? k + line % 64 : first + line, x = (transposed ? first + line / 64 * 64 : k) + 2 * lane;
    const bool is_line = ahead + WARPS <= LINES || line < LINES;
    const int end = transposed ? min(array.columns, first + length) : array.columns;
    const int left = is_line && y < array.rows ? end - x : 0;
    const auto* const from = (const unsigned short*)array.data + y * array.stride + x;
    const u32 low = left > 0 ? __ldg(from) : 0, high = left > 1 ? __ldg(from + 1) : 0;
    if (is_line) *(u32*)(to + line * LINE_BYTES + (4 * lane ^ line % 8 * 16)) = low | high << 16;
  }
}

INLINE void load_directly(const Work& work, int warp) {
  const Tile tile(work, work.entry(0));
#pragma unroll
  for (int step = 0; step < DIRECT_STEPS; ++step) {
    char* const stage = shared + step * STAGE_BYTES;
    const int k = (tile.first_step + step) * TILE_DEPTH;
    load_lines<LEFT_TRANSPOSED, TILE_ROWS>(tile.records[LEFT].array, tile.row, k, stage, warp);
    char* const right = stage + CONSUMERS * LEFT_BYTES;
    load_lines<RIGHT_TRANSPOSED, WIDTH>(tile.records[RIGHT].array, tile.column, k, right, warp);
  }
  publish_to_tma();  // and to the tensor cores, once past the barrier of Ring::wait_for_init
}
