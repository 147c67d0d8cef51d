"""What a tiling costs on a problem, in clock cycles. The constants are fitted to an H100's times on random problems.

benchmarks/planner_regret.py shows how much the choices lose against the best solution.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from math import gcd

from kernrig import cdiv

from .matrices import ALIGNMENT, LINE_BYTES
from .schedule import Schedule, Shape, deal, tiles_in_order
from .tiling import Tiling

_START = 3200  # the launch, the first load and the last store
_CLUSTER_START = 130
_LISTS_START = 1100  # reading the schedule and its tensor maps
_LISTED_BLOCK = 9.3  # and for each block that does so
_REPACK_START = 2600
_REPACK_BYTES_PER_CYCLE = 1100
_LAST_PANEL = 100  # for each 16-bit panel of the last tile, whose stores nothing hides

_LINE = 1.4  # to take a line into shared memory
_UNHIDDEN = 0.15  # the part of that time which the products do not hide
_DIRECT_LINE = 6.8  # for threads to load one
_LATENCY = 1800  # of a load from cold memory
_STEP_FLOOR = 160  # the barriers and instructions of one step
_LONE_WARPGROUP = 0.13  # nothing fills the gaps between its products
_PROMOTION = 100
_FINE_SCALE = 12  # for each column, where a step has a scale for every one
_TILE = 950  # between two tiles' main loops
_LISTED_TILE = 400
_PANEL = 320  # for each 16-bit panel of results
_UNALIGNED_SLAB = 620  # for threads to store a slab
_GATHER = 430
_GATHER_BYTES_PER_CYCLE = 29

_MEMORY_BYTES_PER_CYCLE = 1800
_IDLE_MEMORY = 0.13  # the bandwidth lost as multiprocessors stand idle
_L2_BYTES_PER_CYCLE = 5200
_L2_DRAG = 0.058  # its traffic takes power from the tensor cores, even when it is not the limit
_STORE_WEIGHT = 0.59
_LINE_WEIGHTS = {128: 1.0, 64: 1.18, 32: 1.33, 16: 2.1}  # by alignment: a line that straddles two is two requests
_CROWDING = 54  # in lines: all blocks read a small operand from the same few slices of L2
_ZEROS_STEPS = 1.7  # what the zeros past the end of k cost, which come from L2 too and are never merged
# Blocks that lie near each other and keep in step have their loads of the same line merged. These parts are not.
_NEIGHBOURS = 16
_UNMERGED_ALIGNED = 0.15
_UNMERGED_STRADDLING = 0.54
_UNMERGED_IN_CLUSTERS = 0.78
_UNMERGED_IN_WAVES_OF_CLUSTERS = 0.68
_UNMERGED_IN_WAVES = 0.66

_MOST_SCHEDULES = 6


@dataclass(frozen=True, eq=False)
class Estimate:
    tiling: Tiling

    @property
    def _narrowest(self) -> int:
        """Listed tiles are cut to multiples of this."""
        tiling = self.tiling
        return min(tiling.width, 128 if tiling.work.promotes else 64) if tiling.is_listed else tiling.width

    def _panels(self, width: int) -> float:
        return self.tiling.consumers * width / 64 * self.tiling.work.out_size / 2

    def _tile_cost(self, shape: Shape, width: int) -> float:
        tiling, work = self.tiling, self.tiling.work
        product = max(2 * width, 64 + width)  # narrow ones wait for shared memory
        products = max(tiling.consumers, 1 + _LONE_WARPGROUP) * product
        has_fine_scales = work.scale_block % min(128, tiling.width) > 0
        products += _PROMOTION * work.promotes + _FINE_SCALE * width * has_fine_scales
        lines = tiling.lines(min(tiling.rows, shape.rows), min(width, shape.columns))
        if tiling.is_direct:
            step = products + _DIRECT_LINE * lines
        else:
            loads = _LINE * lines
            step = max(products, loads, _STEP_FLOOR, _LATENCY / (tiling.stages - 1)) + _UNHIDDEN * loads
        cost = tiling.steps(shape) * step + _TILE + _LISTED_TILE * tiling.is_listed + _PANEL * self._panels(width)
        if not work.out_aligned:
            cost += _UNALIGNED_SLAB * width / 64
        if tiling.split_k > 1:
            cost += _GATHER + (tiling.split_k - 1) * tiling.rows * width * 4 / _GATHER_BYTES_PER_CYCLE
        return cost

    @cached_property
    def schedule(self) -> Schedule:
        tiling, shapes = self.tiling, self.tiling.work.shapes
        cost = cache(lambda group, width: self._tile_cost(shapes[group], width))
        tiles = tiles_in_order(shapes, tiling.height, tiling.width, self._narrowest)
        if tiling.split_k == 1:
            return deal(tiles, tiling.clusters, cost, self._narrowest)
        # There is room for one tile's partial sums, so a cluster takes one tile, and the hardware deals them.
        return Schedule([[tile] for tile in tiles], deal(tiles, tiling.clusters, cost, tiling.width).end)

    def _requested_lines(self, shape: Shape, length: int, pitch: int, readers: int, neighbours: float) -> float:
        """Of an operand that `readers` clusters load, in lines that start at multiples of `pitch` bytes."""
        tiling, alignment = self.tiling, max(ALIGNMENT, gcd(pitch, LINE_BYTES))
        if tiling.cluster > 1:
            unmerged = _UNMERGED_IN_CLUSTERS if tiling.is_single_wave else _UNMERGED_IN_WAVES_OF_CLUSTERS
        elif not tiling.is_single_wave:
            unmerged = _UNMERGED_IN_WAVES
        else:
            unmerged = _UNMERGED_ALIGNED if alignment == LINE_BYTES else _UNMERGED_STRADDLING
        share = unmerged + (1 - unmerged) / min(readers, max(1, neighbours))
        steps = shape.steps * share + _ZEROS_STEPS * shape.has_zeros
        return (length * _LINE_WEIGHTS[alignment] + _CROWDING) * readers * steps

    @cached_property
    def _l2_cycles(self) -> float:
        tiling, work, total = self.tiling, self.tiling.work, 0.0
        neighbours = _NEIGHBOURS / tiling.cluster
        for shape in work.shapes:
            down, across = tiling.grid(shape)
            right_pitch = gcd(shape.right_stride, 2 * tiling.width * work.right_transposed)
            lines = self._requested_lines(shape, shape.rows, shape.left_stride, across, neighbours / down)
            lines += self._requested_lines(shape, shape.columns, right_pitch, down, neighbours)
            total += lines * LINE_BYTES + _STORE_WEIGHT * shape.rows * shape.columns * work.out_size
        return total / _L2_BYTES_PER_CYCLE

    def _whole_launch(self, busiest_cluster: float) -> float:
        tiling, work = self.tiling, self.tiling.work
        blocks = min(work.sm_count, tiling.tiles * tiling.cluster)
        memory = work.bytes_moved / _MEMORY_BYTES_PER_CYCLE * (1 + _IDLE_MEMORY * (1 - blocks / work.sm_count))
        limits = busiest_cluster, self._l2_cycles, memory
        overlapped: float = sum(limit**4 for limit in limits) ** 0.25  # the largest, and more where others come near
        start: float = _START + _CLUSTER_START * (tiling.cluster > 1)
        if tiling.is_listed:
            start += _LISTS_START + _LISTED_BLOCK * blocks
        if tiling.repacks:
            start += _REPACK_START + work.bytes_repacked / _REPACK_BYTES_PER_CYCLE
        return start + overlapped + _L2_DRAG * self._l2_cycles + _LAST_PANEL * self._panels(self._narrowest)

    @cached_property
    def least_cycles(self) -> float:
        """A bound that needs no schedule: all tiles evenly shared, or the deepest one alone."""
        tiling = self.tiling
        if not tiling.is_listed:
            return self._whole_launch(tiling.waves * self._tile_cost(tiling.work.shapes[0], tiling.width))
        total, longest, unit = 0.0, 0.0, self._narrowest
        for shape in tiling.work.shapes:
            whole, rest = divmod(shape.columns, tiling.width)
            row = whole * self._tile_cost(shape, tiling.width) if whole else 0.0
            row += self._tile_cost(shape, cdiv(rest, unit) * unit) if rest else 0.0
            total += cdiv(shape.rows, tiling.height) * row
            longest = max(longest, self._tile_cost(shape, unit))
        return self._whole_launch(max(longest, total / tiling.clusters))

    @cached_property
    def cycles(self) -> float:
        return self._whole_launch(self.schedule.end) if self.tiling.is_listed else self.least_cycles


def cheapest(estimates: Iterable[Estimate]) -> Estimate:
    best, *others = sorted(estimates, key=lambda estimate: estimate.least_cycles)
    for estimate in others[:_MOST_SCHEDULES]:
        if estimate.least_cycles < best.cycles and estimate.cycles < best.cycles:
            best = estimate
    return best
