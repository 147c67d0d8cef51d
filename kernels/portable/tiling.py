"""How a solution cuts a problem into blocks, and what each block needs."""

from dataclasses import dataclass

import numpy as np
from kernrig import cdiv
from numpy.typing import NDArray

from .arithmetic import Arithmetic

Sizes = NDArray[np.int64]  # a row of m, n, k for each group

RUN = 4  # as in problem.cuh
CHUNK = 16  # bytes that a thread copies at once, and that pad each line in shared memory

_REGISTERS = 65536  # of a multiprocessor
_RESIDENT_THREADS = 512  # with more, each has under 128 registers and spills
_OTHER_REGISTERS = {"direct": 96, "fma": 48, "matrix": 80}  # of a thread, beside its sums and the tile on its way
_PRODUCTS_PER_LATENCY = 65536  # about what a block multiplies while a copy is on its way
_MOST_STAGES = 6
_MOST_FOR_SUMS = 40 << 10  # bytes of shared memory, for the epilogue to take a tile in one strip


@dataclass(frozen=True)
class Tiling:
    arithmetic: Arithmetic
    threads: int
    m: int
    n: int
    k: int
    slices: int  # sets of warps that share k
    stages: int

    @classmethod
    def of(cls, arithmetic: Arithmetic, threads: int, m: int, n: int) -> "Tiling":
        warps = threads // (64 if arithmetic.instruction == "mfma" else 32)
        # A warp with few outputs waits for shared memory, but each slice is more to add up at the end.
        least_outputs = 16 * (min(max(m, n), 128) if arithmetic.copies_directly else 16)
        slices = max(1, warps * least_outputs // (m * n))
        # In bytes. Each slice takes two steps or more, and each thread copies a chunk or more of both operands.
        depth = max(64, slices * (32 if arithmetic.instruction == "fma" else 64), CHUNK * threads // min(m, n))
        k = depth // arithmetic.element.size
        stages = min(2 + cdiv(_PRODUCTS_PER_LATENCY, m * n * k), _MOST_STAGES) if arithmetic.copies_directly else 2
        return cls(arithmetic, threads, m, n, k, slices, stages)

    @property
    def shared_bytes(self) -> int:
        """For the stages, which the sums then replace, with room for the padding of any layout."""
        size = self.arithmetic.element.size
        lines = (self.k if self.arithmetic.copies_directly else max(self.k, rows) for rows in (self.m, self.n))
        stages = self.stages * ((self.m + self.n) * self.k * size + CHUNK * sum(lines))
        sums = self.slices * (self.m * self.n + RUN * max(self.m, self.n)) * self.arithmetic.sum.size
        return max(stages, sums if sums <= _MOST_FOR_SUMS else 0)

    @property
    def combining_threads(self) -> int:
        """In a block of the launch that adds split-K's partial sums."""
        return min(self.m * self.n // RUN, 128)

    @property
    def resident_blocks(self) -> int:
        """How many blocks a multiprocessor's registers should hold."""
        arithmetic = self.arithmetic
        sums = self.m * self.n * self.slices * arithmetic.sum.size
        staged = 0 if arithmetic.copies_directly else (self.m + self.n) * self.k * arithmetic.element.size
        registers = (sums + staged) // 4 + self.threads * _OTHER_REGISTERS[arithmetic.loop]
        return max(1, min(_RESIDENT_THREADS // self.threads, _REGISTERS // registers))

    def tiles(self, sizes: Sizes) -> NDArray[np.int64]:
        return cdiv(sizes[:, 0], self.m) * cdiv(sizes[:, 1], self.n)


@dataclass(frozen=True)
class Split:
    """The first `whole` tiles have a block each. The other `tiles` have `ways` blocks, which share k."""

    whole: int
    tiles: int = 0
    ways: int = 1

    @classmethod
    def of_all(cls, tiles: int, ways: int) -> "Split":
        return cls(0, tiles, ways) if ways > 1 else cls(tiles)

    @property
    def blocks(self) -> int:
        return self.whole + self.tiles * self.ways
