"""Chooses padding and a swizzle for the tile, by counting the bank conflicts of its gathers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from kernrig import cdiv
from numpy.typing import NDArray

from .tiling import Tiling

_BANKS, _BANK_BYTES, _LINE = 32, 4, 128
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
    slots = max(tiling.store_slots, 1)
    run, slot = np.divmod(np.arange(_WARPS_SAMPLED * _BANKS) % (slots * tiling.y.count), slots)
    y_start = tiling.geometry.y.offset + _offsets(tiling, tiling.y.rest, run, tiling.geometry.y.strides)
    position = -y_start % tiling.sector + slot * tiling.store
    layouts = []
    for padding in (0, 1) if tiling.x.rest else (0,):
        strides, size = tiling.shared_strides(padding)
        elements = _offsets(tiling, tiling.y.rest, run, strides) + _offsets(tiling, tiling.y.axes, position, strides)
        for swizzle, passes in zip(_SWIZZLES, _passes(elements * itemsize, itemsize), strict=True):
            layouts.append(SharedLayout(strides, cdiv(size * itemsize, _LINE) * _LINE, swizzle, float(passes)))
    return min(layouts, key=lambda layout: layout.passes + _SWIZZLE_COST * (layout.swizzle > 0))


def _offsets(
    tiling: Tiling, axes: Sequence[int], numbers: NDArray[np.int64], strides: Sequence[int]
) -> NDArray[np.int64]:
    offsets = np.zeros_like(numbers)
    for axis in axes:
        numbers, coordinate = np.divmod(numbers, tiling.tile[axis])
        offsets += coordinate * strides[axis]
    return offsets


def _passes(addresses: NDArray[np.int64], itemsize: int) -> NDArray[np.float64]:
    """For each swizzle. Lanes that read one word share a pass, and wide elements are served a few lanes at a time."""
    shifts = np.array(_SWIZZLES)[:, None]
    width = max(itemsize, _BANK_BYTES)
    lanes = _LINE // width
    words = np.sort(((addresses ^ (addresses >> shifts & 0x70) * (shifts > 0)) // width).reshape(-1, lanes))
    is_new = np.diff(words, prepend=-1) != 0
    bins = np.arange(len(words))[:, None] * lanes + words % lanes
    worst = np.bincount(bins[is_new], minlength=words.size).reshape(len(_SWIZZLES), -1, lanes).max(axis=2)
    return np.asarray(worst.sum(axis=1) / _WARPS_SAMPLED)
