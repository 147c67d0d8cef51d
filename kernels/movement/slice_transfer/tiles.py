"""The tiles that the two ways of gathering can use, and their estimated times."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import kernrig
import numpy as np
from kernrig import cdiv

from ..banks import LINE, WARP, bank_passes
from ..permute.tiling import SECTOR
from .patterns import WORD, Cutter, Pattern, Stretches, positions_of

THREADS = 128
_MOST_UNITS, _MOST_WORDS = 32, 96  # that a thread holds in registers
_MOST_PER_LANE = 9  # columns whose part of the chain a thread keeps
_PIECE_SHARES = (1.25, 1.1, 0.95, 0.85, 0.75, 0.65)  # of a tile's bytes; neighbouring sizes differ in bank conflicts

# Instructions that a thread spends on the chain's part for a row and for a column, on a load, and on starting.
_PER_ROW, _PER_COLUMN, _PER_LOAD, _PER_THREAD = 16, 20, 10, 60
_PER_WORD_READ, _PER_WORD_WRITTEN = 9, 1.4  # of a piece
_PER_BANK_PASS, _PER_LINE = 0.7, 0.3  # a piece's passes through L1; the second for each line that a load touches
_SPLIT_SECTOR = 260  # bytes that take as long as a sector that two blocks write
_BYTES_PER_CYCLE, _LATENCY = 11.0, 2000.0  # of one multiprocessor's share of memory; cycles
_SLOWING_PER_BYTE = 5e-6  # of a block, since larger ones alternate reads and writes less evenly


def _time(target: kernrig.Target, blocks: int, size: float, instructions: float, cache_passes: float) -> float:
    """Cycles. `size` is a block's bytes, and the others count for each of its threads and each of its warps."""
    limits = (size / _BYTES_PER_CYCLE, instructions * THREADS / 96, cache_passes * THREADS / WARP, _LATENCY / 18)
    busy = math.pow(sum(limit**4 for limit in limits), 1 / 4) * (1 + _SLOWING_PER_BYTE * size)
    return _LATENCY + 3 * instructions + busy * max(blocks / target.sm_count, 1)


@dataclass(frozen=True)
class UnitTile:
    """For units.cuh: `lanes` threads share a row of `width` units, and each thread takes `passes` rows."""

    rows: int
    row_units: int
    unit: int
    unit_bytes: int
    lanes: int
    width: int
    passes: int

    @property
    def blocks(self) -> int:
        return cdiv(self.rows, THREADS // self.lanes * self.passes) * cdiv(self.row_units, self.width)

    @property
    def is_staged(self) -> bool:
        """False where a warp's own stores are already wide and cover whole sectors."""
        return self.unit_bytes < 16 or self.lanes < 16 or self.row_units % 2 != 0

    def time(self, target: kernrig.Target) -> float:
        per_lane = cdiv(self.width, self.lanes)
        loads = per_lane * self.passes
        instructions = _PER_THREAD + loads * _PER_LOAD + self.passes * _PER_ROW + per_lane * _PER_COLUMN
        lines = max(self.unit_bytes / 4, 2 if self.lanes >= WARP else 3)
        size = self.rows * self.row_units * self.unit_bytes / max(self.blocks, 1)
        return _time(target, self.blocks, size, instructions, loads * (lines + self.is_staged))


@dataclass(frozen=True)
class PieceTile:
    """For pieces.cuh: each thread builds a piece of y, from aligned loads of `load` elements."""

    pattern: Pattern
    y: kernrig.Tensor
    load: int

    @cached_property
    def stretches(self) -> Stretches:
        return self.pattern.stretches(self.load, WORD // self.y.dtype.size)

    @property
    def blocks(self) -> int:
        return cdiv(self.y.size // self.pattern.line * cdiv(self.pattern.line, self.pattern.piece), THREADS)

    @property
    def loads(self) -> int:
        return len(self.stretches.starts) * cdiv(self.stretches.length + self.load - 1, self.load)

    @property
    def alignment(self) -> int:
        """Bytes, up to a word, that divide where every piece starts and ends."""
        return math.gcd(WORD, self.y.dtype.size * math.gcd(self.y.offset, self.pattern.line, self.pattern.piece))

    def time(self, target: kernrig.Target) -> float:
        itemsize, pattern = self.y.dtype.size, self.pattern
        in_x, load_bytes = pattern.sample_x * itemsize, self.load * itemsize
        read = len(set((self.stretches.sources * itemsize // WORD).tolist()))
        written = pattern.piece * itemsize / WORD + 2 * math.log2(WORD / self.alignment)
        per_word = _PER_WORD_READ + math.log2(load_bytes / WORD)
        instructions = _PER_THREAD + self.loads + read * per_word + written * _PER_WORD_WRITTEN
        lines = 1 + np.count_nonzero(np.diff(np.sort(in_x.reshape(-1, WARP) // LINE))) * WARP / in_x.size
        passes = self.loads * bank_passes(in_x, load_bytes) + written * bank_passes(pattern.sample_y * itemsize, WORD)
        borders = positions_of(np.arange(1, 33) * THREADS, pattern.line, pattern.piece) + self.y.offset
        size = self.y.size * itemsize / self.blocks + _SPLIT_SECTOR * float(np.mean(borders * itemsize % SECTOR > 0))
        through_cache = _PER_BANK_PASS * float(passes) + _PER_LINE * self.loads * lines
        return _time(target, self.blocks, size, instructions, through_cache)


def unit_tiles(rows: int, columns: int, itemsize: int, unit: int, tile_bytes: int) -> Iterator[UnitTile]:
    row_units, unit_bytes = columns // unit, unit * itemsize
    per_thread = min(max(tile_bytes // (THREADS * unit_bytes), 1), _MOST_UNITS)
    most = min(_MOST_PER_LANE, per_thread + per_thread // 4)
    for lanes in (1 << power for power in range(THREADS.bit_length())):
        per_lane = cdiv(row_units, lanes)
        if lanes == THREADS:  # only then are rows cut, so that the parts are long
            per_lane = cdiv(per_lane, cdiv(per_lane, most))
        if per_lane <= most:
            width, passes = min(per_lane * lanes, row_units), max(round(per_thread / per_lane), 1)
            yield UnitTile(rows, row_units, unit, unit_bytes, lanes, width, passes)


def piece_tiles(cutter: Cutter, y: kernrig.Tensor, tile_bytes: int) -> Iterator[PieceTile]:
    itemsize = y.dtype.size
    for pattern in cutter.patterns(int(share * tile_bytes) // THREADS // itemsize for share in _PIECE_SHARES):
        for words in (1, 2, 4):
            tile = PieceTile(pattern, y, words * WORD // itemsize)
            if pattern.piece * itemsize >= WORD and tile.loads * words <= _MOST_WORDS:
                yield tile
