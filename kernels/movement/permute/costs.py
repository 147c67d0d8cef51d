"""Estimates the time of a tiling. The weights were fitted to timings of many problems and tilings on an H100."""

import math

import kernrig
from kernrig import cdiv

from ..banks import LINE
from .tiling import SECTOR, Tiling

# Of one multiprocessor.
_RESIDENT_THREADS, _RESIDENT_BLOCKS = 2048, 32
_BYTES_PER_CYCLE, _INSTRUCTIONS_PER_CYCLE = 12.4, 128

# What each of these costs in memory time, as so many more bytes.
_X_RUN, _X_SPLIT_LINE, _Y_RUN, _Y_SPLIT_LINE, _Y_SEGMENT = 9, 17, 16, 3, 2.3
_PART_OF_SECTOR = 90  # written; together they cost at most half as much as the data
_BYTE_READ_AGAIN = 0.15  # it mostly comes from L2

# Instructions.
_PER_THREAD, _PER_LOAD, _PER_STORE, _PER_END_STORE = 26, 12, 20, 25
_PER_ELEMENT, _PER_LOOK_UP, _PER_BANK_PASS = 0.8, 3.6, 3.2

# Cycles in a block's life: a trip to memory, each instruction of a thread, and each byte that it waits for.
_LATENCY, _CYCLES_PER_INSTRUCTION, _CYCLES_PER_BYTE = 1900, 2.3, 0.026
_SLOWING_PER_BYTE = 5.7e-7  # of a block, since larger ones alternate reads and writes less evenly
_SHARPNESS = 3.5  # of the maximum over limits that only partly overlap


def threads_for(tiling: Tiling) -> int:
    """About two 16-byte vectors for each."""
    size = math.prod(tiling.step) * max(tiling.geometry.x.itemsize, tiling.geometry.y.itemsize)
    return 128 if size <= 5000 else 256 if size <= 11000 else 512


def cost(tiling: Tiling, target: kernrig.Target, bank_passes: float = 2.0) -> float:
    """Cycles. `bank_passes` are those that a warp needs to gather one element each."""
    geometry, x, y = tiling.geometry, tiling.x, tiling.y
    x_size, y_size = geometry.x.itemsize, geometry.y.itemsize
    elements = math.prod(geometry.lengths) / tiling.blocks
    read = elements * x_size * x.count * x.length / math.prod(tiling.tile)  # less where x broadcasts
    moved = read + elements * y_size

    x_grain = math.gcd(LINE, x.alignment * x_size, x.length * x_size)
    y_grain = math.gcd(LINE, y.alignment * y_size, tiling.y_step * y_size)
    traffic = moved + _BYTE_READ_AGAIN * read * (math.prod(tiling.tile) / math.prod(tiling.step) - 1)
    traffic += x.count * (_X_RUN + _X_SPLIT_LINE * (1 - x_grain / LINE))
    traffic += y.count * (_Y_RUN + _Y_SPLIT_LINE * (1 - y_grain / LINE))
    traffic += y.count * tiling.segments * _Y_SEGMENT if tiling.segments > 1 else 0

    ends = 2 * y.count / (tiling.counts[y.axes[-1]] if tiling.overlaps else 1) if y_grain < SECTOR else 0
    partial = _PART_OF_SECTOR * ends * (1 - y_grain / SECTOR)
    partial /= 1 + 2 * partial / moved

    threads, shared = threads_for(tiling), tiling.shared_strides()[1] * x_size
    instructions = _instructions(tiling, ends, bank_passes) + _PER_THREAD * threads
    latency = _LATENCY + _CYCLES_PER_INSTRUCTION * instructions / threads
    resident = max(min(_RESIDENT_THREADS // threads, _RESIDENT_BLOCKS, target.shared_limit // (shared + 1024)), 1)
    limits = (traffic / _BYTES_PER_CYCLE, instructions / _INSTRUCTIONS_PER_CYCLE, latency / resident)
    busy = math.pow(sum(limit**_SHARPNESS for limit in limits), 1 / _SHARPNESS) * (1 + _SLOWING_PER_BYTE * moved)
    per_block = busy + partial / _BYTES_PER_CYCLE
    turns = (tiling.blocks / target.sm_count + cdiv(tiling.blocks, target.sm_count)) / 2  # the last is partly idle
    return latency + _CYCLES_PER_BYTE * moved + per_block * turns


def _instructions(tiling: Tiling, ends: float, bank_passes: float) -> float:
    y = tiling.y
    wraps = len(y.axes) > 1 and math.gcd(y.alignment, tiling.tile[y.axes[0]]) % tiling.store != 0
    wraps_often = wraps and tiling.tile[y.axes[0]] < tiling.store  # then each element is looked up by itself
    per_element = (_PER_ELEMENT + _PER_LOOK_UP * wraps_often) * ((len(y.axes) + 1) / 2 if wraps else 1)
    per_store = _PER_STORE + tiling.store * (per_element + _PER_BANK_PASS * bank_passes)
    return (
        tiling.x.count * tiling.load_slots * _PER_LOAD
        + y.count * tiling.segments * tiling.neighbours * per_store
        + ends * tiling.sector / tiling.end_store * _PER_END_STORE
    )
