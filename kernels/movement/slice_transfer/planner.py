"""Plans slice_transfer and im2col for gather.cu and host.cpp."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import kernrig
import numpy as np

from .patterns import WORD, Cutter
from .steps import ChainPlanner
from .tiles import THREADS, PieceTile, UnitTile, piece_tiles, unit_tiles

_STREAM_FROM = 8 << 20  # bytes of output that would not stay in a CPU's caches anyway
_BYTES_PER_WORKER = 4 << 20  # less would not repay starting a thread


class GatherPlanner(ChainPlanner):
    def __init__(self, problem: kernrig.Problem, target: kernrig.Target) -> None:
        super().__init__(problem, target)
        self._best_tiles: dict[tuple[int, int], UnitTile | PieceTile | None] = {}

    def choose(self, solutions: Sequence[kernrig.Solution]) -> kernrig.Solution:
        return min(solutions, key=lambda each: tile.time(self.target) if (tile := self._best(each)) else math.inf)

    def plan(self, solution: kernrig.Solution) -> kernrig.Plan:
        return kernrig.Plan(defines=self.defines(self._tile(solution)))

    def bind(self, solution: kernrig.Solution, buffers: kernrig.Buffers) -> Sequence[kernrig.Launch]:
        blocks = self._tile(solution).blocks if self.y.size else 0
        return [kernrig.Launch(self.arguments(buffers), (blocks,), (THREADS,))]

    def defines(self, tile: UnitTile | PieceTile) -> dict[str, Any]:
        own = _piece_defines(tile, self.x) if isinstance(tile, PieceTile) else _unit_defines(tile)
        return self.chain_defines() | own | {"THREADS": THREADS}

    @cached_property
    def cutter(self) -> Cutter:
        return Cutter(self.chain, self.x.views[0].strides)

    @cached_property
    def _unit(self) -> int:
        """Elements that one aligned access can move."""
        widest = math.gcd(16 // self.x.dtype.size, self.x.offset, self.y.offset)
        fitting = (group for group in self.groups if math.gcd(widest, group.alignment) % group.length == 0)
        return max(group.length for group in fitting if group.is_uniform)

    def _tiles(self, size: int, by_pieces: int) -> Iterator[UnitTile | PieceTile]:
        itemsize = self.y.dtype.size
        if not by_pieces:
            yield from unit_tiles(self.rows, self.columns, itemsize, self._unit, size)
        elif itemsize < WORD and self._unit * itemsize <= WORD and not self.is_all_padding:
            yield from piece_tiles(self.cutter, self.y, size)

    def _best(self, solution: kernrig.Solution) -> UnitTile | PieceTile | None:
        key = solution["TILE"], solution["BY_PIECES"]
        if key not in self._best_tiles:
            self._best_tiles[key] = min(self._tiles(*key), key=lambda tile: tile.time(self.target), default=None)
        return self._best_tiles[key]

    def _tile(self, solution: kernrig.Solution) -> UnitTile | PieceTile:
        if not (tile := self._best(solution)):
            raise kernrig.Unsupported("BY_PIECES needs 8-bit or 16-bit elements in narrow units and a regular pattern")
        return tile


class HostPlanner(ChainPlanner):
    def choose(self, solutions: Sequence[kernrig.Solution]) -> kernrig.Solution:
        size = self.y.size * self.y.dtype.size
        streams, workers = size >= _STREAM_FROM, size / _BYTES_PER_WORKER
        return min(solutions, key=lambda each: (each["STREAM"] != streams, abs(each["WORKERS"] - workers)))

    def plan(self, solution: kernrig.Solution) -> kernrig.Plan:
        span = self.groups[-1].length
        run = max(group.length for group in self.groups if group.is_uniform and span % group.length == 0)
        return kernrig.Plan(defines=self.chain_defines() | {"SPAN": span, "RUN": run})

    def bind(self, solution: kernrig.Solution, buffers: kernrig.Buffers) -> Sequence[kernrig.Launch]:
        return [kernrig.Launch(self.arguments(buffers))]


def _unit_defines(tile: UnitTile) -> dict[str, Any]:
    return {
        "UNIT": tile.unit,
        "LANES": tile.lanes,
        "WIDTH": tile.width,
        "PASSES": tile.passes,
        "IS_STAGED": tile.is_staged,
    }


def _piece_defines(tile: PieceTile, x: kernrig.Tensor) -> dict[str, Any]:
    pattern, stretches, lowest = tile.pattern, tile.stretches, min(tile.stretches.starts)
    sources = stretches.sources[:, None] * x.dtype.size + np.arange(x.dtype.size)  # by element and byte
    edges = []
    for edge in pattern.edges:
        for word, cleared in groupby(np.unique(sources[edge.elements]).tolist(), lambda byte: byte // WORD):
            kept = 0xFFFFFFFF - sum(0xFF << byte % WORD * 8 for byte in cleared)
            edges.append(f"{{{edge.axis}, {edge.distance}, {edge.length}, {word}, {kept:#x}}}")
    return {
        "LINE": f"index_t({pattern.line})",
        "PIECE": pattern.piece,
        "ALIGNMENT": tile.alignment,
        "LOAD": tile.load,
        "STRETCH": stretches.length,
        "STRETCHES": len(stretches.starts),
        "STARTS": [start - lowest for start in stretches.starts],
        "LAST_START": max(stretches.starts) - lowest,
        "BEHIND": -lowest,
        "SOURCES": np.pad(sources.ravel(), (0, -sources.size % WORD), "edge").tolist(),
        "EDGES": edges,
        "EDGE_COUNT": len(edges),
        "X_SIZE": f"index_t({x.size})",
        "X_SKEW": x.offset % tile.load,
    }
