"""Dealing the tiles of all groups to clusters, so that all end together and neighbours share operands in L2."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from kernrig import cdiv

BAND_ROWS = 2048  # a wave covers about a square of this size
_BISECTIONS = 5


class Shape(NamedTuple):
    """A group's output, the steps of its main loop, and the bytes from line to line of each operand."""

    rows: int
    columns: int
    steps: int
    has_zeros: bool  # k ends within the last step
    left_stride: int
    right_stride: int


Tile = tuple[int, int, int, int]  # group, row, column, width


@dataclass(frozen=True)
class Schedule:
    lists: list[list[Tile]]  # for each cluster
    end: float  # the cost of the longest list


Cost = Callable[[int, int], float]  # of a tile, from its group and width


def tiles_in_order(shapes: Sequence[Shape], height: int, width: int, unit: int) -> list[Tile]:
    """The deepest groups come first, so that small tiles are left to even out the end."""
    band, tiles = BAND_ROWS // height * height, []
    for group in sorted(range(len(shapes)), key=lambda group: -shapes[group].steps):
        rows, columns, *_ = shapes[group]
        starts = range(0, columns, width)
        for top in range(0, rows, band):
            for column in starts:
                needed = min(width, cdiv(columns - column, unit) * unit)
                tiles += [(group, row, column, needed) for row in range(top, min(rows, top + band), height)]
            starts = starts[::-1]  # the next band starts among the columns that are still in L2
    return tiles


def _dealt(
    tiles: Sequence[Tile], loads: Sequence[float], cost: Cost, unit: int, limit: float = inf
) -> tuple[list[list[Tile]], list[float]]:
    """Each tile goes to the cluster that is free first. Columns that would end past `limit` go to the next."""
    lists: list[list[Tile]] = [[] for _ in loads]
    heap, ends = sorted((load, cluster) for cluster, load in enumerate(loads)), list(loads)
    for group, row, column, left in tiles:
        while left:
            (load, cluster), width = heap[0], left
            while (end := load + cost(group, width)) > limit and width > unit:
                width -= unit
            lists[cluster].append((group, row, column, width))
            heapq.heapreplace(heap, (end, cluster))
            ends[cluster], column, left = end, column + width, left - width
    return lists, ends


def deal(tiles: Sequence[Tile], clusters: int, cost: Cost, unit: int) -> Schedule:
    """Whole tiles at first. Those of the last two waves are cut in multiples of `unit` where that ends sooner."""
    whole, last = tiles[: -2 * clusters], tiles[-2 * clusters :]
    first, loads = _dealt(whole, [0.0] * clusters, cost, unit)
    best, ends = _dealt(last, loads, cost, unit)
    low = max(*loads, sum(ends) / clusters)
    high = best_end = max(ends)
    for _ in range(_BISECTIONS if any(width > unit for *_, width in last) else 0):
        limit = (low + high) / 2
        cut, ends = _dealt(last, loads, cost, unit, limit)
        end = max(ends)
        low, high = (low, limit) if end <= limit else (limit, high)
        if end < 0.995 * best_end:  # narrow tiles load more for each product, so they must earn their place
            best, best_end = cut, end
    return Schedule([ahead + behind for ahead, behind in zip(first, best, strict=True) if ahead or behind], best_end)
