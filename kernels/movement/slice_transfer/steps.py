"""Spells a descriptor chain for chain.h. It starts from a row and a column of y, and ends at an offset in x."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import kernrig
import numpy as np

from .contiguity import Group, groups

_WIDEST_ROW = 2048  # elements; several of the window's axes make up a row while it stays within this


class ChainPlanner(kernrig.Planner):
    """What the device and host planners share."""

    def __init__(self, problem: kernrig.Problem, target: kernrig.Target) -> None:
        super().__init__(problem, target)
        self.x, self.y = problem.tensors["x"], problem.tensors["y"]
        self.chain = chain = problem.derived["chain"]
        self.split = len(chain.window) - 1
        while self.split > 0 and math.prod(chain.window[self.split - 1 :]) <= _WIDEST_ROW:
            self.split -= 1
        self.rows = len(chain.origins) * math.prod(chain.window[: self.split])
        self.columns = max(math.prod(chain.window[self.split :]), 1)
        self.is_all_padding = self.y.size == 0 or 0 in chain.lengths
        # Half the range, so that a tile may hang over the end.
        self.index_type = np.dtype(np.uint32 if self._largest_index() < 2**31 else np.uint64)

    @cached_property
    def groups(self) -> list[Group]:
        return [Group(1, 1, True)] if self.is_all_padding else groups(self.chain, self.x.views[0].shape)

    def chain_defines(self) -> dict[str, Any]:
        row, column, window, offset = range(len(self.chain.lengths), len(self.chain.lengths) + 4)
        steps = [f"Pad<{offset}, {row}, 0, 0>"] if self.is_all_padding else self._steps(row, column, window, offset)
        return {
            "STEPS": ", ".join(steps),
            "AXIS_COUNT": offset + 1,
            "ROW_AXIS": row,
            "COLUMN_AXIS": column,
            "OFFSET_AXIS": offset,
            "IS_SEPARABLE": int(self._is_separable()),
            "INDEX_BYTES": self.index_type.itemsize,
            "ROWS": f"index_t({self.rows if self.y.size else 0})",
            "COLUMNS": f"index_t({self.columns})",
        }

    def arguments(self, buffers: kernrig.Buffers) -> list[kernrig.Pointer]:
        origins = np.array(self.chain.origins, self.index_type).T.copy()
        return [buffers.pointer("x"), buffers.pointer("y"), buffers.upload(origins)]

    def _is_separable(self) -> bool:
        """Whether the offset in x is a sum of a row's part and a column's: no merge divides a mixture of the two."""
        chain = self.chain
        depends = {axis: {"row" if index < self.split else "column"} for index, axis in enumerate(chain.axes)}
        for axis, starts in zip(chain.axes, zip(*chain.origins, strict=True), strict=True):
            depends[axis] |= {"row"} if len(set(starts)) > 1 else set()
        for step in reversed(chain.steps):
            sources = set().union(*(depends[axis] for axis in step.upper))
            if step.kind == "merge" and len(sources) > 1:
                return False
            depends |= dict.fromkeys(step.lower, sources)
        return True

    def _largest_index(self) -> int:
        numbers = (number for step in self.chain.steps for number in step.numbers)
        return int(max(self.x.size, self.y.size, self.rows, self.columns, *self.chain.lengths, *numbers))

    def _steps(self, row: int, column: int, window: int, offset: int) -> Iterator[str]:
        chain, windows = self.chain, len(self.chain.origins)
        axes = list(zip(chain.axes, chain.window, strict=True))
        yield _merge(row, [(window, windows), *axes[: self.split]])
        yield _merge(column, axes[self.split :])
        for index, (axis, starts) in enumerate(zip(chain.axes, zip(*chain.origins, strict=True), strict=True)):
            if len(set(starts)) > 1:
                yield f"Move<{axis}, {window}, {index * windows}>"
            elif starts[0]:
                yield _embed(axis, [(axis, 1)], starts[0])
        for step in reversed(chain.steps):
            lower, upper = step.lower[0], step.upper[0]
            if step.kind == "merge":
                yield _merge(upper, [(axis, chain.lengths[axis]) for axis in step.lower])
            elif step.kind == "embed":
                yield _embed(lower, zip(step.upper, step.numbers, strict=True))
            elif chain.lengths[lower] == chain.lengths[upper]:
                yield _embed(lower, [(upper, 1)])
            else:
                yield f"Pad<{lower}, {upper}, {step.numbers[0]}, {chain.lengths[lower]}>"
        yield _embed(offset, enumerate(self.x.views[0].strides))


def _terms(pairs: Iterable[tuple[int, int]]) -> str:
    return "".join(f", Term<{axis}, {number}>" for axis, number in pairs)


def _embed(lower: int, terms: Iterable[tuple[int, int]], start: int = 0) -> str:
    return f"Embed<{lower}, {start}{_terms(terms)}>"


def _merge(upper: int, digits: Sequence[tuple[int, int]]) -> str:
    """Digits of length 1 are left out: they stay 0."""
    longer = [digit for digit in reversed(digits) if digit[1] > 1]
    return f"Merge<{upper}{_terms(longer)}>" if longer else _embed(upper, [(upper, 1)])
