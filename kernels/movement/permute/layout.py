"""Chooses padding and a swizzle for the tile, by counting the bank conflicts of its gathers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from kernrig import cdiv
from numpy.typing import NDArray

from ..banks import LINE, WARP, bank_passes
from .tiling import Tiling

_WARPS_SAMPLED = 4
_SWIZZLES = (0, 3, 4, 5, 6, 7, 8, 9)  # right shifts that bring higher address bits to bits 4 to 6; 0 is none
_SWIZZLE_COST = 1.0  # its arithmetic takes about as long as one more pass through the banks


@dataclass(frozen=True)
class SharedLayout:
    strides: tuple[int, ...]
    size: int  # bytes
    swizzle: int
    passes: float  # through the banks, for one warp's read of one element each


def shared_layout(tiling: Tiling) -> SharedLayout:
    itemsize = tiling.geometry.x.itemsize
    shape = max(tiling.segments, 1), tiling.y.count, tiling.neighbours
    segment, run, slot = np.unravel_index(np.arange(_WARPS_SAMPLED * WARP) % math.prod(shape), shape)
    y_start = tiling.geometry.y.offset + _offsets(tiling, tiling.y.rest, run, tiling.geometry.y.strides)
    position = -y_start % tiling.sector + (segment * tiling.neighbours + slot) * tiling.store
    layouts, shifts = [], np.array(_SWIZZLES)[:, None]
    for padding in (0, 1) if tiling.x.rest else (0,):
        strides, size = tiling.shared_strides(padding)
        elements = _offsets(tiling, tiling.y.rest, run, strides) + _offsets(tiling, tiling.y.axes, position, strides)
        swizzled = elements * itemsize ^ (elements * itemsize >> shifts & 0x70) * (shifts > 0)
        for swizzle, passes in zip(_SWIZZLES, bank_passes(swizzled, itemsize), strict=True):
            layouts.append(SharedLayout(strides, cdiv(size * itemsize, LINE) * LINE, swizzle, float(passes)))
    return min(layouts, key=lambda layout: layout.passes + _SWIZZLE_COST * (layout.swizzle > 0))


def _offsets(
    tiling: Tiling, axes: Sequence[int], numbers: NDArray[np.int64], strides: Sequence[int]
) -> NDArray[np.int64]:
    offsets = np.zeros_like(numbers)
    for axis in axes:
        numbers, coordinate = np.divmod(numbers, tiling.tile[axis])
        offsets += coordinate * strides[axis]
    return offsets
