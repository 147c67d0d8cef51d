"""The bound of a project's own op, from how far its results move when its inputs do.

A stable algorithm gives the exact answer for inputs that are a few roundoffs away, so this is how it errs.
"""

import math
from functools import cached_property

from kernrig.core.dtypes import FP16, FP32, FP64
from kernrig.core.formulas import Array
from kernrig.core.kernel import Numerics
from kernrig.core.problem import Problem
from kernrig.ops._probes import FAIR_SAMPLE, Arrays, Probes
from kernrig.ops._ranges import WIDE_RANGE
from kernrig.ops.base import Question

SPREAD = "spread"  # the pass whose sums and differences are exact

_MARGIN = 8
_ELEMENTWISE_ROUNDINGS = 4
_TINY_STEP = 2.0**-30
_GROSS = 2.0**-6
_MOST_LOST = 256  # roundoffs of the largest result; far fewer than TF32 or fp16 lose
_COARSE_STEP = 2.0**-3
_SENTINEL = 1024  # a result this far beyond 1, and beyond how much results move, is a constant such as a mask's -1e9


def declared_roundoff(problem: Problem, numerics: Numerics) -> float:
    """Of the narrowest arithmetic that the case or the kernel admits to."""
    narrow = [each.roundoff for each in (problem.acc, numerics.compute, numerics.partials) if each]
    return max(*narrow, 2.0 ** -(numerics.acc_bits or FP64.precision))


class Sensitivity:
    def __init__(self, question: Question, probes: Probes, right: Arrays) -> None:
        self._question, self._right, self._probes = question, right, probes
        self._xp, self._problem = question.xp, question.problem
        self._unit = min(self._problem.acc.roundoff or FP32.roundoff, FP32.roundoff)

    @cached_property
    def _plain_factor(self) -> float:
        """For the accumulator's own arithmetic, in which angles are computed whatever the operands are rounded to."""
        terms, is_elementwise = self._probes.terms()
        is_elementwise &= not self._question.data.extreme  # where one term outweighs the others, any op looks so
        roundings = _ELEMENTWISE_ROUNDINGS if is_elementwise else _MARGIN + math.sqrt(terms)
        return _MARGIN * self._unit * roundings

    @cached_property
    def _factor(self) -> float:
        declared = _MARGIN * declared_roundoff(self._problem, self._question.numerics)
        return max(self._plain_factor, declared, _GROSS * self._question.data.gross)

    @cached_property
    def _flips(self) -> Arrays:
        return self._probes.jumps(self._factor)

    def _finite_magnitude(self, values: Array) -> Array:
        return self._xp.where(self._xp.isfinite(values), abs(values), 0.0)

    def _of_integer(self, name: str) -> Array:
        """A value near a rounding boundary may fall either side of it, and a near tie of computed values either way."""
        xp = self._xp
        if self._has_exact_steps or bool((self._probes.results_in_same_order()[name] == self._right[name]).all()):
            return xp.zeros(self._right[name].shape)  # inputs that are only compared are not rounded
        if self._question.data.extreme:  # large terms swallow small ones, which no roundoff of an input shows
            coarse = self._probes.jumps(_COARSE_STEP)[name]
            if bool((coarse > 1 + abs(self._right[name]) / 2).any()):  # an index, not a rounded number
                return xp.where(coarse > 0, math.inf, 0.0)
        flips = self._flips[name]
        # On exact data a tie is no accident of rounding, so it must be broken as the reference does.
        flips = xp.where(flips > 1, 0.0 if self._question.data.name == SPREAD else math.inf, flips)
        return xp.fmax(flips, self._probes.joint_flips(self._plain_factor)[name])

    def _is_integer(self, name: str) -> bool:
        return self._problem.tensors[name].dtype.is_integer

    def of_integers(self) -> Arrays:
        return {name: self._of_integer(name) for name in filter(self._is_integer, self._right)}

    def of_wide_integers(self) -> Arrays:
        """A float64 holds no product of two of them, so the reference counts where it agrees with itself on int64."""
        xp, whole = self._xp, self._probes.results_on_int64()
        bounds = dict.fromkeys(self._right, math.inf)
        for name, bound in self.of_integers().items():
            bounds[name] = xp.where((whole[name] == self._right[name]) & self._probes.is_held(name), bound, math.inf)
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

    @cached_property
    def _has_exact_steps(self) -> bool:
        """A floor or a threshold of an input itself, unlike one of a computed value, leaves no doubt at a tie."""
        return self._question.data.name == SPREAD and self._probes.is_pointwise and self._probes.never_rounds()

    def _instability(self, name: str, bound: Array, largest: Array) -> Array:
        """What the reference loses in fp32 where that nears the bound, as in 1 - sigmoid(x) or a softmax's gradient."""
        distance = self._probes.distance(name, self._probes.results_in_fp32[name])
        lost = self._finite_magnitude(distance) * (self._unit / FP32.roundoff)
        worst = self._xp.where(lost > bound / 4, lost, 0.0).max()
        return self._xp.fmin(_MARGIN * worst, _MOST_LOST * self._unit * largest)

    def _of_floats(self, shrunk_by: float) -> Arrays:
        xp, data = self._xp, self._question.data
        bounds = {name: values for name, values in self._right.items() if not values.size}
        # Far from 1 a result may bend within a few roundoffs, so the probes take steps of their true size.
        slopes = self._probes.slopes(self._factor if data.extreme else _TINY_STEP, self._plain_factor / self._factor)
        samples = [self._right if shrunk_by == 1 else self._probes.results(lambda place, values: values * shrunk_by)]
        if not data.given and min(values.size for values in self._right.values()) < FAIR_SAMPLE:
            samples.append(self._probes.results(lambda place, values: values * -shrunk_by))
        for name, values in self._right.items():
            if self._is_integer(name) or not values.size:
                continue
            moved = xp.fmax(self._factor * slopes[name], self._flips[name])
            if self._has_exact_steps:
                moved = xp.fmin(moved, self._factor * (1 + self._finite_magnitude(values).max()))
            bound = moved + self._factor * self._finite_magnitude(values) + FP32.smallest_normal
            sizes = [self._computed_sizes(each[name], shrunk_by * slopes[name]) for each in samples]
            if data.gross or data.name == WIDE_RANGE:  # or it would be unfair to prefix sums, FFTs and gradients
                bound += self._plain_factor + self._factor * sizes[0].max()
            else:  # for cancellation inside a function, such as 1 + tanh(x), which no input shows
                bound += _MARGIN * self._unit * sum(each.mean() for each in sizes) / len(sizes)
            if shrunk_by != 1:
                bound += _MARGIN * self._unit * shrunk_by * slopes[name]
            if shrunk_by != 1 or not (data.extreme or data.gross):
                bound += self._instability(name, bound, sizes[0].max())
            bounds[name] = xp.where(xp.isfinite(values), bound, 0.0)
        return bounds

    def finiteness(self) -> Arrays:
        """Bounds that only NaN, infinity and numbers about to overflow exceed."""
        dtypes = {name: self._problem.tensors[name].dtype for name in self._right}
        return self._opened({name: math.inf if each.is_integer else each.largest / 2 for name, each in dtypes.items()})

    def _opened(self, bounds: Arrays) -> Arrays:
        """A kernel need not be right where the reference itself is not, when it runs in the kernel's precision."""
        xp, opened = self._xp, {}
        kind = FP16 if self._question.numerics.compute == FP16 else FP64 if self._problem.acc == FP64 else FP32
        narrow = self._probes.results(lambda place, values: values.astype(kind.array_name))
        for name in self._right:
            distance = self._probes.distance(name, narrow[name])
            is_fair = (distance <= bounds[name]) & self._probes.is_held(name)
            if self._is_integer(name) and bool((distance > 1).any()):  # roundoff picks the indices on this data
                opened[name] = math.inf
            else:
                opened[name] = xp.where(is_fair, bounds[name], math.inf)
        return opened
