"""The bound of a project's own op, from how far its results move when its inputs do.

A stable algorithm gives the exact answer for inputs that are a few roundoffs away, so this is how it errs.
"""

import math
from functools import cached_property

from kernrig.core.dtypes import FP32, FP64
from kernrig.core.formulas import Array
from kernrig.core.kernel import Numerics
from kernrig.core.problem import Problem
from kernrig.ops._probes import Arrays, Probes, Reference
from kernrig.ops.base import Question

_MARGIN = 8
_ELEMENTWISE_ROUNDINGS = 4
_TINY_STEP = 2.0**-30
_COARSE_STEP = 2.0**-3
_FAIR_SAMPLE = 64  # results; fewer may all lie in a function's tail, so those of the negated data count too
_SENTINEL = 1024  # a result this far beyond 1, and beyond how much results move, is a constant such as a mask's -1e9


def declared_roundoff(problem: Problem, numerics: Numerics) -> float:
    """Of the narrowest arithmetic that the case or the kernel admits to."""
    narrow = [each.roundoff for each in (problem.acc, numerics.compute, numerics.partials) if each]
    return max(*narrow, 2.0 ** -(numerics.acc_bits or FP64.precision))


class Sensitivity:
    def __init__(self, question: Question, reference: Reference, right: Arrays) -> None:
        self._question, self._right, self._probes = question, right, Probes(question, reference, right)
        self._xp, self._problem = question.xp, question.problem
        self._unit = min(self._problem.acc.roundoff or FP32.roundoff, FP32.roundoff)

    @cached_property
    def _factor(self) -> float:
        declared = declared_roundoff(self._problem, self._question.numerics)
        terms = self._probes.terms()
        roundings = _ELEMENTWISE_ROUNDINGS if terms == 1 else _MARGIN + math.sqrt(terms)
        return _MARGIN * max(self._unit * roundings, declared)

    @cached_property
    def _flips(self) -> Arrays:
        return self._probes.jumps(self._factor)

    def _finite_magnitude(self, values: Array) -> Array:
        return self._xp.where(self._xp.isfinite(values), abs(values), 0.0)

    def _of_integer(self, name: str) -> Array:
        """A value near a rounding boundary may fall either side of it, and a near tie of computed values either way."""
        xp = self._xp
        if bool((self._probes.results_in_same_order()[name] == self._right[name]).all()):
            return xp.zeros(self._right[name].shape)  # inputs that are only compared are not rounded
        if self._question.data.extreme:  # large terms swallow small ones, which no roundoff of an input shows
            return xp.where(self._probes.jumps(_COARSE_STEP)[name] > 0, math.inf, 0.0)
        flips = self._flips[name]
        is_checked_enough = int((flips > 1).sum()) * 2 <= flips.size
        return xp.where(flips > 1, math.inf if is_checked_enough else 0.0, flips)

    def _is_integer(self, name: str) -> bool:
        return self._problem.tensors[name].dtype.is_integer

    def of_integers(self) -> Arrays:
        return {name: self._of_integer(name) for name in filter(self._is_integer, self._right)}

    def of_wide_integers(self) -> Arrays:
        """A float64 holds no product of two of them, so the reference counts where it agrees with itself on int64."""
        xp, whole = self._xp, self._probes.results_on_int64()
        bounds = dict.fromkeys(self._right, math.inf)
        for name, bound in self.of_integers().items():
            values = self._right[name]
            bounds[name] = xp.where((whole[name] == values) & (abs(values) < 2.0**FP64.precision), bound, math.inf)
        return bounds

    def bounds(self, shrunk_by: float = 1) -> Arrays:
        """`shrunk_by` is how far the data lies below 1, where functions such as exp(x) - 1 err as they do near 1."""
        bounds = dict(self.of_integers())
        if len(bounds) < len(self._right):
            bounds |= self._of_floats(shrunk_by)
        return self._opened(bounds) if self._question.data.extreme else bounds

    def _computed_sizes(self, values: Array, slopes: Array) -> Array:
        sizes, most = self._finite_magnitude(values), _SENTINEL * self._xp.fmax(1.0, slopes.mean())
        return self._xp.where(sizes > most, 0.0, sizes) if self._probes.floats else sizes

    def _of_floats(self, shrunk_by: float) -> Arrays:
        xp, is_extreme = self._xp, self._question.data.extreme
        bounds = {name: values for name, values in self._right.items() if not values.size}
        # Far from 1 a result may bend within a few roundoffs, so the probes take steps of their true size.
        slopes = self._probes.slopes(self._factor if is_extreme else _TINY_STEP)
        samples = [self._right if shrunk_by == 1 else self._probes.results(lambda place, values: values * shrunk_by)]
        if not self._question.data.given and min(values.size for values in self._right.values()) < _FAIR_SAMPLE:
            samples.append(self._probes.results(lambda place, values: values * -shrunk_by))
        for name, values in self._right.items():
            if self._is_integer(name) or not values.size:
                continue
            moved = xp.fmax(self._factor * slopes[name], self._flips[name])
            bound = moved + self._factor * self._finite_magnitude(values) + FP32.smallest_normal
            sizes = [self._computed_sizes(each[name], shrunk_by * slopes[name]) for each in samples]
            if is_extreme and shrunk_by == 1:  # such data is for gross faults, and unfair to prefix sums or FFTs
                bound += self._factor * (1 + sizes[0].max())
            else:  # for cancellation inside a function, such as 1 + tanh(x), which no input shows
                bound += _MARGIN * self._unit * sum(each.mean() for each in sizes) / len(sizes)
            if shrunk_by != 1:
                bound += _MARGIN * self._unit * shrunk_by * slopes[name]
            bounds[name] = xp.where(xp.isfinite(values), bound, 0.0)
        return bounds

    def finiteness(self) -> Arrays:
        """Bounds that only NaN, infinity and numbers about to overflow exceed."""
        dtypes = {name: self._problem.tensors[name].dtype for name in self._right}
        return self._opened({name: math.inf if each.is_integer else each.largest / 2 for name, each in dtypes.items()})

    def _opened(self, bounds: Arrays) -> Arrays:
        """A kernel need not be right where the reference itself is not, when it runs in the kernel's precision."""
        xp, opened, kind = self._xp, {}, "float64" if self._problem.acc == FP64 else "float32"
        narrow = self._probes.results(lambda place, values: values.astype(kind))
        for name, values in self._right.items():
            distance = self._probes.distance(name, narrow[name])
            is_fair = (distance <= bounds[name]) & (abs(values) <= self._problem.tensors[name].dtype.largest)
            if self._is_integer(name) and bool((distance > 1).any()):  # roundoff picks the indices on this data
                opened[name] = math.inf
            else:
                opened[name] = xp.where(is_fair, bounds[name], math.inf)
        return opened
