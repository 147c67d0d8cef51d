"""The boxes into which a permute can be cut, and how each lies in x and y."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kernrig import cdiv

from .geometry import WIDEST, Geometry, Side

SECTOR = 32  # bytes: the least that the memory system moves
_SEGMENT = 64  # bytes


@dataclass(frozen=True)
class Runs:
    """A tile as one tensor sees it: contiguous runs along `axes`, repeated along `rest`."""

    axes: tuple[int, ...]
    rest: tuple[int, ...]
    length: int
    count: int
    alignment: int  # elements: a power of two that divides the start of every run in every tile


@dataclass(frozen=True)
class Tiling:
    geometry: Geometry
    tile: tuple[int, ...]
    step: tuple[int, ...]  # between tiles; less than `tile` where they overlap
    vector: int = WIDEST  # bytes per store, at most
    interleaves: bool = False  # a warp stores a segment of each of several runs of y, which spreads its gathers

    @cached_property
    def x(self) -> Runs:
        return self._runs(self.geometry.x)

    @cached_property
    def y(self) -> Runs:
        runs = self._runs(self.geometry.y)
        if runs.length * self.geometry.y.itemsize < SECTOR:
            return runs
        # The runs can be written in any order, and x's puts a warp's reads of shared memory side by side.
        return replace(runs, rest=tuple(sorted(runs.rest, key=self.geometry.x.strides.__getitem__)))

    @cached_property
    def counts(self) -> tuple[int, ...]:
        return tuple(map(cdiv, self.geometry.lengths, self.step))

    @property
    def blocks(self) -> int:
        return math.prod(self.counts)

    @property
    def overlaps(self) -> bool:
        return self.tile != self.step

    @cached_property
    def load(self) -> int:
        """Elements per load. A short run is not worth the vectors that would cover it."""
        widest = WIDEST // self.geometry.x.itemsize
        return min(widest, max(_power_below(self.x.length // 2), math.gcd(self.x.alignment, self.x.length)))

    @cached_property
    def sector(self) -> int:
        """Elements in the aligned pieces that are stored as vectors."""
        widest = SECTOR // self.geometry.y.itemsize
        if self.overlaps:
            return widest
        return min(widest, max(_power_below(self.y.length // 2), math.gcd(self.y.alignment, self.y.length)))

    @property
    def store(self) -> int:
        return min(max(self.vector // self.geometry.y.itemsize, 1), self.sector)

    @property
    def end_store(self) -> int:
        """Elements per store in the parts of sectors at the ends of runs, however a tile is cut short."""
        whole = math.prod(self.geometry.lengths[axis] for axis in self.y.axes)
        return math.gcd(self.store, self.y.alignment, self.y.length, self.y_step, whole)

    @property
    def load_slots(self) -> int:
        return cdiv(self.x.length + self.load - min(self.x.alignment, self.load), self.load)

    @property
    def y_step(self) -> int:
        return math.prod(self.step[axis] for axis in self.y.axes)

    @property
    def store_slots(self) -> int:
        sectors = cdiv(self.y_step, self.sector) if self.overlaps else self.y_step // self.sector
        return sectors * self.sector // self.store

    @property
    def neighbours(self) -> int:
        """Threads that store side by side."""
        most = _SEGMENT // (self.store * self.geometry.y.itemsize) if self.interleaves else self.store_slots
        return max(min(most, self.store_slots), 1)

    @property
    def segments(self) -> int:
        """In each run of y."""
        return cdiv(self.store_slots, self.neighbours)

    def shared_strides(self, padding: int = 0) -> tuple[tuple[int, ...], int]:
        """The tile's strides in shared memory, equal to x's modulo the load, and the elements that it takes."""
        x, load = self.geometry.x, self.load
        strides = [x.strides[axis] if axis in self.x.axes else 0 for axis in range(len(self.tile))]
        # Covering vectors reach past their runs, and must not land on one another.
        reach = self.x.length + load - math.gcd(load, self.x.alignment, self.x.length) + padding * load
        for axis in self.x.rest:
            strides[axis] = reach + (x.strides[axis] - reach) % load
            reach += strides[axis] * (self.tile[axis] - 1)
        return tuple(strides), reach + load

    def _runs(self, side: Side) -> Runs:
        axes = _run_axes(self.geometry, side, self.tile)
        rest = tuple(axis for axis in side.order if axis not in axes and self.tile[axis] > 1)
        between_tiles = (side.strides[axis] * self.step[axis] for axis in side.order if self.counts[axis] > 1)
        alignment = math.gcd(128, side.offset, *(side.strides[axis] for axis in rest), *between_tiles)
        length, count = (math.prod(self.tile[axis] for axis in each) for each in (axes, rest))
        return Runs(axes, rest, length, count, alignment)


def tilings(geometry: Geometry, tile_bytes: int) -> Iterator[Tiling]:
    """Boxes of about `tile_bytes`: runs in x of each length, with runs in y as long as the rest allows."""
    budget = tile_bytes // max(geometry.x.itemsize, geometry.y.itemsize)
    unit = (1,) * len(geometry.lengths)
    boxes: dict[tuple[int, ...], None] = {}
    for share in range(2 * budget.bit_length() - 1):
        size = (2 + share % 2 << share // 2) // 2  # 1, 1, 2, 3, 4, 6, 8, 12...
        for along_x in _grown(geometry, geometry.x, unit, min(size, budget)):
            boxes |= dict.fromkeys(_grown(geometry, geometry.y, along_x, budget))
    for box in boxes:
        tiling = Tiling(geometry, box, box)
        yield tiling
        if overlapping := _overlapping(tiling):
            yield overlapping


def _power_below(number: int) -> int:
    return 1 << max(number.bit_length() - 1, 0)


def _run_axes(geometry: Geometry, side: Side, tile: Sequence[int]) -> tuple[int, ...]:
    axes = []
    for axis in side.order[: side.dense]:
        if tile[axis] > 1:
            axes.append(axis)
        if tile[axis] < geometry.lengths[axis]:
            break
    return tuple(axes)


def _grown(geometry: Geometry, side: Side, box: Sequence[int], volume: int) -> Iterator[tuple[int, ...]]:
    """`box` lengthened along this side's axes in turn, up to about `volume`, with a few choices for the last."""
    grown, inner = list(box), 1
    for axis in side.order:
        length, room = geometry.lengths[axis], volume * grown[axis] // math.prod(grown)
        if length <= room + room // 8:  # a whole axis is worth a slightly larger tile
            grown[axis], inner = length, inner * length
            continue
        choices = set()
        for granule in (1, SECTOR, 4 * SECTOR):
            multiple = granule // math.gcd(granule, inner * side.itemsize)
            if most := room - room % multiple:
                choices.add(cdiv(cdiv(length, cdiv(length, most)), multiple) * multiple)  # leaves no sliver
        for choice in sorted(choices) or [1]:
            yield (*grown[:axis], max(choice, box[axis]), *grown[axis + 1 :])
        return
    yield tuple(grown)


def _overlapping(tiling: Tiling) -> Tiling | None:
    """The same tiles, each loading enough of the next to finish the sectors of y that it begins."""
    runs, sector = tiling.y, SECTOR // tiling.geometry.y.itemsize
    if runs.length < sector or runs.alignment >= sector or tiling.counts[axis := runs.axes[-1]] < 2:
        return None
    longer = tiling.tile[axis] + cdiv(sector - 1, runs.length // tiling.tile[axis])
    if longer >= tiling.geometry.lengths[axis]:
        return None
    return replace(tiling, tile=(*tiling.tile[:axis], longer, *tiling.tile[axis + 1 :]))
