"""The tilings that a solution allows on a problem."""

from collections.abc import Iterator
from functools import partial

import kernrig
from kernrig import cdiv

from .tiling import Tiling, Workload

_WIDTH_STEP = 16  # int8's wgmma has no finer one
_MAX_DIRECT_LINES = 520  # they are all in registers at once


def _widths(work: Workload, widest: int, abreast: int) -> list[int]:
    """Of those over half of `widest`, the narrowest for each number of tiles across, and any of whole slabs."""
    if work.scales_each_step:
        return [widest]  # tiles start where blocks of scales do
    step = 2 * _WIDTH_STEP if work.promotes and widest > 128 else _WIDTH_STEP  # such tiles are multiplied in halves
    widths, columns = range(widest, widest // 2, -step), work.shapes[0].columns
    narrowest = {cdiv(columns, width * abreast): width for width in widths}
    return [width for width in widths if width in narrowest.values() or width % 64 == 0]


def _fits_in_registers(tiling: Tiling) -> bool:
    """Three warpgroups have 152 each, which cannot hold a second set of sums or a wide tile's deferred results."""
    return tiling.consumers < 3 or (not tiling.work.promotes and tiling.is_single_wave and tiling.width <= 192)


def _candidates(work: Workload, solution: kernrig.Solution) -> Iterator[Tiling]:
    rows, widest = solution["TILE_ROWS"], solution["TILE_COLUMNS"]
    multicast, abreast, split_k = solution["MULTICAST"], solution["ABREAST"], solution["SPLIT_K"]
    tiling = partial(Tiling, work, rows, multicast=multicast, abreast=abreast, split_k=split_k)
    is_plain = multicast == abreast == 1
    if len(work.shapes) == 1:
        for width in _widths(work, widest, abreast):
            equal = tiling(width, is_listed=False)
            if split_k == 1 or equal.is_single_wave:
                yield equal
            steps = equal.steps(work.shapes[0])
            is_short = steps <= equal.stages and steps * equal.lines(rows, width) <= _MAX_DIRECT_LINES
            if work.can_load_directly and is_plain and equal.is_single_wave and is_short:
                yield tiling(width, is_listed=False, is_direct=True)
    if is_plain or (multicast == 2 and abreast == 1 and widest >= 128):
        listed = tiling(widest, is_listed=True)
        # One group needs a list only to cut the largest tiles of its last waves, or to split k in several waves.
        if len(work.shapes) != 1 or (listed.waves > 1 and (split_k > 1 or (rows, widest) == (128, 256))):
            yield listed


def is_oversized(work: Workload, solution: kernrig.Solution) -> bool:
    """Whether a smaller tile or cluster would do the same work. Leaving these out keeps planning quick."""
    rows, columns, steps = work.largest
    height, width = solution["TILE_ROWS"] * solution["MULTICAST"], solution["TILE_COLUMNS"] * solution["ABREAST"]
    return any((height >= max(128, 2 * rows), width >= max(32, 2 * columns), solution["SPLIT_K"] > max(1, steps)))


def tilings(work: Workload, solution: kernrig.Solution) -> list[Tiling]:
    """Raises Unsupported if there are none."""
    if work.scales_each_step and any(0 < shape.steps < solution["SPLIT_K"] for shape in work.shapes):
        raise kernrig.Unsupported(f"k has too few blocks of scales to split {solution['SPLIT_K']} ways")
    if not (found := list(_candidates(work, solution))):
        raise kernrig.Unsupported("with several groups, only two blocks of 128 columns or more can share loads")
    if not (found := list(filter(_fits_in_registers, found))):
        raise kernrig.Unsupported("tiles of 192 rows need one group, one wave, and sums that stay in the tensor cores")
    if not (found := [tiling for tiling in found if tiling.stages >= 2]):
        raise kernrig.Unsupported("the epilogue's matrices leave no room in shared memory for this tile")
    return found
