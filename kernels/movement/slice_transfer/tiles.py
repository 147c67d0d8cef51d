"""The tiles that the two ways of gathering can use, and their estimated times."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import kernrig
from kernrig import cdiv

_THREADS = 128
_MOST_UNITS = 32  # that a thread holds in registers
_MOST_PER_LANE = 9  # columns whose part of the chain a thread keeps
_LONGEST_ROW, _LONGEST_PIECE = 320, 64  # bytes that a thread builds: of a whole row, and of a part of one

# Instructions that a thread spends on the chain's part for a row and for a column, on a load, and on starting.
_PER_ROW, _PER_COLUMN, _PER_LOAD, _PER_THREAD = 16, 20, 10, 60
_BYTES_PER_CYCLE, _LATENCY = 11.0, 2000.0  # of one multiprocessor's share of memory; cycles
_SLOWING_PER_BYTE = 5e-6  # of a block, since larger ones alternate reads and writes less evenly


def _time(target: kernrig.Target, blocks: int, size: float, instructions: float, cache_passes: float) -> float:
    """Cycles. `size` is a block's bytes, and the others count for each of its threads and each of its warps."""
    limits = (size / _BYTES_PER_CYCLE, instructions * _THREADS / 96, cache_passes * _THREADS / 32, _LATENCY / 18)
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
    threads: int = _THREADS

    @property
    def blocks(self) -> int:
        return cdiv(self.rows, self.threads // self.lanes * self.passes) * cdiv(self.row_units, self.width)

    @property
    def is_staged(self) -> bool:
        """False where a warp's own stores are already wide and cover whole sectors."""
        return self.unit_bytes < 16 or self.lanes < 16 or self.row_units % 2 != 0

    def time(self, target: kernrig.Target) -> float:
        per_lane = cdiv(self.width, self.lanes)
        loads = per_lane * self.passes
        instructions = _PER_THREAD + loads * _PER_LOAD + self.passes * _PER_ROW + per_lane * _PER_COLUMN
        lines = max(self.unit_bytes / 4, 2 if self.lanes >= 32 else 3)
        size = self.rows * self.row_units * self.unit_bytes / max(self.blocks, 1)
        return _time(target, self.blocks, size, instructions, loads * (lines + self.is_staged))


@dataclass(frozen=True)
class PieceTile:
    """For pieces.cuh: each thread builds `passes` pieces of y, out of spans that are contiguous in x."""

    pieces: int
    itemsize: int
    piece: int
    span: int
    is_row: bool
    passes: int
    threads: int = _THREADS

    @property
    def blocks(self) -> int:
        return cdiv(self.pieces, self.threads * self.passes)

    def time(self, target: kernrig.Target) -> float:
        spans, size = self.piece // self.span, self.piece * self.itemsize
        loads = spans * (cdiv(self.span * self.itemsize + 3, 4) if self.span > 2 else self.span)
        stores = size // 4 + 2 * (4 // self.itemsize - 1)
        chain = _PER_ROW + spans * (_PER_LOAD if self.is_row else 2 * _PER_COLUMN)
        instructions = _PER_THREAD + self.passes * (chain + 4 * loads + 2 * stores + self.piece)
        # Lanes are a piece apart in shared memory, and about a span or a pixel apart in x.
        conflicts = math.gcd(size // 4, 32) if size % 4 == 0 else 2
        lines = 1 + self.span * self.itemsize / (12 if self.is_row else 4)
        passes = self.passes * (loads * lines + stores * conflicts)
        crowding = 1 + 0.05 * (self.passes - 1)  # more registers leave room for fewer warps
        return _time(target, self.blocks, self.pieces * size / max(self.blocks, 1), instructions, passes) * crowding


def unit_tiles(rows: int, columns: int, itemsize: int, unit: int, tile_bytes: int) -> Iterator[UnitTile]:
    row_units, unit_bytes = columns // unit, unit * itemsize
    per_thread = min(max(tile_bytes // (_THREADS * unit_bytes), 1), _MOST_UNITS)
    most = min(_MOST_PER_LANE, per_thread + per_thread // 4)
    for lanes in (1 << power for power in range(_THREADS.bit_length())):
        per_lane = cdiv(row_units, lanes)
        if lanes == _THREADS:  # only then are rows cut, so that the parts are long
            per_lane = cdiv(per_lane, cdiv(per_lane, most))
        if per_lane <= most:
            width, passes = min(per_lane * lanes, row_units), max(round(per_thread / per_lane), 1)
            yield UnitTile(rows, row_units, unit, unit_bytes, lanes, width, passes)


def piece_tiles(rows: int, columns: int, itemsize: int, spans: Sequence[int], tile_bytes: int) -> Iterator[PieceTile]:
    shapes = [(span, span) for span in spans if 8 <= span * itemsize <= _LONGEST_PIECE]
    if 4 <= columns * itemsize <= _LONGEST_ROW:
        shapes.append((columns, spans[-1]))
    for piece, span in shapes:
        passes = min(max(tile_bytes // (_THREADS * piece * itemsize), 1), 8)
        yield PieceTile(rows * columns // piece, itemsize, piece, span, piece == columns, passes)
