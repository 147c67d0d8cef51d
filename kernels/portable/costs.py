"""A model of how long a tiling takes, and of how best to split its k."""

from dataclasses import dataclass, replace

import kernrig
import numpy as np
from kernrig import cdiv

from .arithmetic import Loop
from .tiling import Sizes, Split, Tiling

_MOST_WAYS = 64


@dataclass(frozen=True)
class _Costs:
    """Microseconds of a multiprocessor. The first four are for 64 bytes of k."""

    output: float
    crowded_output: float  # more, where a thread has over 64 sums and so few warps fit
    row: float  # of A or B, to copy it
    loose_row: float  # more, if that goes an element at a time
    exposed: float  # the share of one block's steps that the others do not hide, if it has four warps
    step_latency: float
    idle_steps: float  # what a wave loses while its pipeline fills and its sums leave
    block: float  # to start it, and to find its place


# Fitted to a few hundred random problems on an H100, in fp32 and fp16. Those of "fma" are borrowed.
_DIRECT = _Costs(4.9e-5, 5.1e-6, 8e-4, 2.9e-4, 0.15, 0.05, 3.7, 0.29)
_MATRIX = _Costs(5.2e-6, 0, 1.8e-4, 3.2e-3, 2.4, 0.23, 1.7, 0.0065)
_COSTS: dict[Loop, _Costs] = {
    "direct": _DIRECT,
    "matrix": _MATRIX,
    "fma": replace(_DIRECT, step_latency=_MATRIX.step_latency),
}
_SECOND_LAUNCH = 0.95
_PER_WAY = 0.035
_PER_PARTIAL_SUM = 9e-7
_PER_LOOSE_OUTPUT = 1e-4  # stored one at a time, with under three blocks to a multiprocessor to hide that

# The same for the CPU back end.
_EMULATED_STEP_PER_OUTPUT = 5e-3
_COMPILE_TIME = 1e6


@dataclass(frozen=True)
class Estimate:
    split: Split
    time: float  # microseconds, less what is the same for all solutions


@dataclass(frozen=True)
class CostModel:
    target: kernrig.Target
    sizes: Sizes  # the deepest group first
    in_chunks: tuple[bool, ...]  # whether A, and B, are copied 16 bytes at a time
    in_runs: bool  # whether C is stored in vectors

    def estimate(self, tiling: Tiling, ways: int) -> Estimate:
        """With every tile split so many ways, or for 0 with the split that is quickest."""
        tiles = int(tiling.tiles(self.sizes).sum())
        if not tiles:
            return Estimate(Split(0), 0.0)
        splits = [Split.of_all(tiles, ways)] if ways else self._likely_splits(tiling, tiles)
        times = self._times(tiling, splits)
        split = splits[times.index(min(times))]
        return Estimate(split, self._emulated_time(tiling, split) if self.target.backend == "cpu" else min(times))

    def _likely_splits(self, tiling: Tiling, tiles: int) -> list[Split]:
        """None, or one that gives each multiprocessor the same number of blocks from the last, partial wave.

        The tiles before those fill whole waves. Otherwise the device may put two of them together, and none elsewhere.
        """
        resident, steps = tiling.resident_blocks, cdiv(int(self.sizes[0, 2]), tiling.k)
        wave = self.target.sm_count * resident
        splits = [Split(tiles)]
        if last := tiles % wave:
            for blocks in (self.target.sm_count // 2, *range(self.target.sm_count, wave + 1, self.target.sm_count)):
                if (ways := min(blocks // last, steps, _MOST_WAYS)) > 1:
                    splits.append(Split(tiles - last, last, cdiv(steps, cdiv(steps, ways))))  # no block without steps
        if tiles < 3 * wave and steps > 8:  # groups of unequal depth end sooner in smaller pieces
            splits.append(Split.of_all(tiles, 2))
        return splits

    def _times(self, tiling: Tiling, splits: list[Split]) -> list[float]:
        """From the steps that the busiest multiprocessor takes, and the waves of blocks that it waits for."""
        # Arrays have a row for each split and a column for each group.
        whole, ways = np.array([(each.whole, each.ways) for each in splits]).T[:, :, None]
        edges = np.concatenate([[0], tiling.tiles(self.sizes).cumsum()])
        whole_edges, split_edges = np.minimum(edges, whole), whole + np.maximum(edges - whole, 0) * ways
        depth = self.sizes[:, 2]

        def of_every(nth: int) -> tuple[Sizes, Sizes]:
            """How many blocks there are among every nth, and their steps."""
            entire, shared = (np.diff(cdiv(each, nth)) for each in (whole_edges, split_edges))
            steps = entire * (depth / tiling.k) + shared * cdiv(depth, tiling.k * ways)
            return (entire + shared).sum(axis=1), steps.sum(axis=1)

        blocks, steps = of_every(self.target.sm_count)
        waves, wave_steps = of_every(self.target.sm_count * tiling.resident_blocks)
        costs, step = _COSTS[tiling.arithmetic.loop], self._step(tiling)
        times = steps * step + wave_steps * (costs.step_latency + costs.exposed * step * 128 / tiling.threads)
        is_slow_to_store = not self.in_runs and tiling.resident_blocks < 3
        times += blocks * (costs.block + is_slow_to_store * tiling.m * tiling.n * _PER_LOOSE_OUTPUT)
        times += waves * costs.idle_steps * step
        return [time + _combining(tiling, split) for time, split in zip(times.tolist(), splits, strict=True)]

    def _step(self, tiling: Tiling) -> float:
        costs, outputs = _COSTS[tiling.arithmetic.loop], tiling.m * tiling.n
        time = outputs * (costs.output + costs.crowded_output * (outputs * tiling.slices > 64 * tiling.threads))
        for rows, in_chunks in zip((tiling.m, tiling.n), self.in_chunks, strict=True):
            time += rows * (costs.row + costs.loose_row * (not in_chunks))
        return time * tiling.k * tiling.arithmetic.element.size / 64

    def _emulated_time(self, tiling: Tiling, split: Split) -> float:
        steps = float(tiling.tiles(self.sizes) @ (self.sizes[:, 2] / tiling.k)) + 2 * split.blocks
        # Any second tile shape is one more program to compile.
        is_usual = (tiling.threads, tiling.m, tiling.n) == (128, 128, 128)
        return steps * tiling.m * tiling.n * _EMULATED_STEP_PER_OUTPUT + _COMPILE_TIME * (not is_usual)


def _combining(tiling: Tiling, split: Split) -> float:
    if not split.tiles:
        return 0.0
    return _SECOND_LAUNCH + split.ways * (_PER_WAY + split.tiles * tiling.m * tiling.n * _PER_PARTIAL_SUM)
