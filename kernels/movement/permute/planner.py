"""Plans permute and transpose: reduces the axes, ranks tilings by cost, and hands the best to permute.cu."""

import heapq
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import kernrig

from .costs import cost, threads_for
from .geometry import Geometry, geometry_of
from .grid import grid_of
from .layout import SharedLayout, shared_layout
from .tiling import Tiling, tilings

# Bank conflicts are slow to count, so that is done only for the best few tilings of the best few sizes.
_FINALISTS = 3
_LONG_RUN = 192  # bytes of x; with shorter runs, most of a 256-byte fetch would be for tiles far away in time


class PermutePlanner(kernrig.Planner):
    def choose(self, solutions: Sequence[kernrig.Solution]) -> kernrig.Solution:
        def estimate(size: int) -> float:
            return cost(_finalists(geometry_of(self.problem, widest), size, self.target)[0], self.target)

        def count_conflicts(solution: kernrig.Solution) -> float:
            tiling, layout = self._design(solution)
            return cost(tiling, self.target, layout.passes)

        widest, sizes = max(each["VECTOR"] for each in solutions), sorted({each["TILE"] for each in solutions})
        whole = self.problem.tensors["y"].size * max(tensor.dtype.size for tensor in self.problem.tensors.values())
        sizes = sizes[: 1 + sum(size < whole for size in sizes)]
        sizes = heapq.nsmallest(_FINALISTS, sizes, key=estimate)
        return min((each for each in solutions if each["TILE"] in sizes), key=count_conflicts)

    def plan(self, solution: kernrig.Solution) -> kernrig.Plan:
        tiling, layout = self._design(solution)
        if layout.size > self.target.shared_limit:
            raise kernrig.Unsupported(f"the tile needs {layout.size} bytes of shared memory")
        return kernrig.Plan(defines=self.defines(tiling, layout))

    def bind(self, solution: kernrig.Solution, buffers: kernrig.Buffers) -> Sequence[kernrig.Launch]:
        tiling, layout = self._design(solution)
        blocks = math.prod(digit.count for digit in grid_of(tiling)) if self.problem.tensors["y"].size else 0
        arguments = [buffers.pointer("x"), buffers.pointer("y")]
        return [kernrig.Launch(arguments, (blocks,), (threads_for(tiling),), layout.size)]

    def _design(self, solution: kernrig.Solution) -> tuple[Tiling, SharedLayout]:
        geometry = geometry_of(self.problem, solution["VECTOR"])
        return _best_design(geometry, solution["TILE"], solution["VECTOR"], self.target)

    def defines(self, tiling: Tiling, layout: SharedLayout) -> dict[str, Any]:
        geometry, (x, y) = tiling.geometry, (tiling.geometry.x, tiling.geometry.y)
        x_type, y_type = self.problem.tensors["x"].dtype, self.problem.tensors["y"].dtype
        axes = zip(geometry.lengths, x.strides, y.strides, tiling.tile, tiling.step, layout.strides, strict=True)
        x_span, y_span = (kernrig.View(tiling.tile, side.strides).extent for side in (x, y))
        return {
            "AXES": _listed(f"{{{_listed(axis)}}}" for axis in axes),
            "AXIS_COUNT": len(geometry.lengths),
            "GRID": _listed(f"Digit<{each.axis}, {each.count}, {each.distance}>" for each in grid_of(tiling)),
            "HAS_WIDE_OFFSETS": max(x_span, y_span) >= 2**30,
            "X_RUN": tiling.x.axes,
            "X_REST": tiling.x.rest,
            "X_ALIGNMENT": min(tiling.x.alignment, tiling.load),
            "X_EXTENT": kernrig.View(geometry.lengths, x.strides).extent,
            "X_TILE_EXTENT": x_span,
            "Y_RUN": tiling.y.axes,
            "Y_REST": tiling.y.rest,
            "Y_ALIGNMENT": min(tiling.y.alignment, tiling.sector),
            "PACK": geometry.pack,
            "LOAD": tiling.load,
            "FETCH": 256 if tiling.x.length * x.itemsize >= _LONG_RUN else 128,
            "STORE": tiling.store,
            "NEIGHBOURS": tiling.neighbours,
            "END_STORE": tiling.end_store,
            "SECTOR": tiling.sector,
            "SWIZZLE": layout.swizzle,
            "THREADS": threads_for(tiling),
            "IS_COPY": x_type == y_type and self.problem.formulas["elementwise"].is_identity,
            "ROUNDS_TO_INTEGER": y_type.is_integer and not x_type.is_integer,
            "Y_IS_INT4": y_type == kernrig.dtype("int4"),
        }


@lru_cache(maxsize=256)
def _finalists(geometry: Geometry, size: int, target: kernrig.Target) -> list[Tiling]:
    return heapq.nsmallest(_FINALISTS, tilings(geometry, size), key=lambda tiling: cost(tiling, target))


@lru_cache(maxsize=256)
def _best_design(geometry: Geometry, size: int, vector: int, target: kernrig.Target) -> tuple[Tiling, SharedLayout]:
    candidates = [replace(tiling, vector=vector) for tiling in _finalists(geometry, size, target)]
    candidates += [replace(tiling, interleaves=True) for tiling in candidates if tiling.y.count > 1]
    designs = [(tiling, shared_layout(tiling)) for tiling in candidates]
    return min(designs, key=lambda design: cost(design[0], target, design[1].passes))


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
