"""The order in which tiles run."""

import math
from dataclasses import dataclass

from kernrig import cdiv

from .geometry import Side
from .tiling import Tiling

_NARROWEST_BAND, _WIDEST_BAND = 8, 64  # tiles along one axis before the other tensor gets a turn


@dataclass(frozen=True)
class Digit:
    """Part of a block's number. It takes `count` values, and each moves the block `distance` tiles along `axis`."""

    axis: int
    count: int
    distance: int


def grid_of(tiling: Tiling) -> list[Digit]:
    """The fastest digit first. Tiles that share cache lines or DRAM pages, in either tensor, run close in time."""
    covered = [1] * len(tiling.counts)
    digits: list[Digit] = []

    def next_axis(side: Side) -> tuple[float, int]:
        """The bytes that the tiles so far cover without a break, and the axis that would extend them."""
        for axis in side.order:
            if covered[axis] < tiling.counts[axis]:
                return side.strides[axis] * tiling.step[axis] * covered[axis] * side.itemsize, axis
        return math.inf, 0

    while any(done < count for done, count in zip(covered, tiling.counts, strict=True)):
        x_reach, x_axis = next_axis(tiling.geometry.x)
        y_reach, y_axis = next_axis(tiling.geometry.y)
        axis, other = (y_axis, x_axis) if y_reach <= x_reach or not digits else (x_axis, y_axis)
        count = cdiv(tiling.counts[axis], covered[axis])
        if covered[axis] == 1 and axis != other:
            # A narrow band brings neighbours along the other axis closer, and costs little where that one is short.
            band = min(max(2 * tiling.counts[other], _NARROWEST_BAND), _WIDEST_BAND)
            count = cdiv(count, cdiv(count, band))
        digits.append(Digit(axis, count, covered[axis]))
        covered[axis] *= count
    return digits
