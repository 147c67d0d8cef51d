"""The bound of a project's own op, from how far its results move when its inputs do.

A stable algorithm gives the exact answer for inputs that are a few roundoffs away, so this is how it errs.
"""

import math
from collections.abc import Callable, Mapping
from functools import cached_property

from kernrig.core.dtypes import FP32, FP64
from kernrig.core.formulas import Array
from kernrig.core.kernel import Numerics
from kernrig.core.problem import Problem
from kernrig.ops.base import Question

Arrays = Mapping[str, Array]

_PROBES = 8  # each is near zero by chance one time in twelve, so all of them are about once in 10^9
_MARGIN = 8
_TINY_STEP = 2.0**-30
_SAMPLED = 32  # elements of an input whose reach is measured
_FAIR_SAMPLE = 64  # results; fewer may all lie in a function's tail, so those of the negated data count too


def declared_roundoff(problem: Problem, numerics: Numerics) -> float:
    """Of the narrowest arithmetic that the case or the kernel admits to."""
    narrow = [each.roundoff for each in (problem.acc, numerics.compute, numerics.partials) if each]
    return max(*narrow, 2.0 ** -(numerics.acc_bits or FP64.precision))


class Sensitivity:
    def __init__(self, question: Question, reference: Callable[[Arrays], Arrays], right: Arrays) -> None:
        self._question, self._reference, self._right = question, reference, right
        self._xp, self._problem = question.xp, question.problem
        self._unit = min(self._problem.acc.roundoff or FP32.roundoff, FP32.roundoff)
        self._floats = [tensor.name for tensor in self._problem.inputs if not tensor.dtype.is_integer]

    def _with(self, change: Callable[[int, Array], Array]) -> Arrays:
        """The results after a change to each floating-point input, which gets its number and its values."""
        inputs = {name: operand.values for name, operand in self._question.inputs.items()}
        return self._reference(inputs | {name: change(place, inputs[name]) for place, name in enumerate(self._floats)})

    def _noise(self, keys: Array, salt: int) -> Array:
        """In -1..1, by operations that give the same on every back end."""
        noise = keys * ((1 + salt) * math.e)
        noise = noise - self._xp.floor(noise)
        noise = noise * noise * 1e5
        return 2 * (noise - self._xp.floor(noise)) - 1

    def _farthest(self, change: Callable[[int, int, Array], Array]) -> Arrays:
        moved = dict.fromkeys(self._right, 0.0)
        for probe in range(_PROBES):
            for name, values in self._with(lambda place, values: change(probe, place, values)).items():  # noqa: B023
                moved[name] = self._xp.fmax(moved[name], abs(values - self._right[name]))
        return moved

    def _slopes(self, step: float) -> Arrays:
        def change(probe: int, place: int, values: Array) -> Array:
            places = self._xp.arange(1, values.size + 1).reshape(values.shape)
            return values * (1 + step * self._noise(places, probe + _PROBES * place))

        return {name: moved / step for name, moved in self._farthest(change).items()}

    @cached_property
    def _flips(self) -> Arrays:
        """Each probe goes both ways, and moves equal values alike, so that the ties of an argmax stay ties."""

        def change(probe: int, place: int, values: Array) -> Array:
            return values * (1 + (-1) ** probe * self._factor * self._noise(values * 1e4, probe // 2))

        return self._farthest(change)

    def _terms(self) -> float:
        """How many elements of an input one result depends on, or more."""
        xp, problem = self._xp, self._problem
        longest = max(length for tensor in problem.tensors.values() for length in (1, *tensor.views[0].shape))
        terms = 1.0 if len(self._floats) == len(problem.inputs) else longest
        for wanted, size in enumerate(problem.tensors[name].size for name in self._floats):

            def nudge(place: int, values: Array, wanted: int = wanted) -> Array:
                if place != wanted or not values.size:
                    return values
                flat, picked = values.reshape(-1).copy(), xp.arange(_SAMPLED) * 2654435761 % values.size
                flat[picked] = flat[picked] * (1 + 2.0**-12)
                return flat.reshape(values.shape)

            reached = [(int((new != self._right[name]).sum()), new.size) for name, new in self._with(nudge).items()]
            if not any(count for count, _ in reached):
                terms = max(terms, longest)
            # Each element reaches at most `count` results, and all such links are shared among the results.
            links = (min(count * size / total, max(longest, size / total)) for count, total in reached if count)
            terms = max([terms, *links])
        return terms

    @cached_property
    def _factor(self) -> float:
        declared = declared_roundoff(self._problem, self._question.numerics)
        return _MARGIN * max(self._unit * (_MARGIN + math.sqrt(self._terms())), declared)

    def _finite_magnitude(self, values: Array) -> Array:
        return self._xp.where(self._xp.isfinite(values), abs(values), 0.0)

    def bounds(self, shrunk_by: float = 1) -> dict[str, Array]:
        """`shrunk_by` is how far the data lies below 1, where functions such as exp(x) - 1 err as they do near 1."""
        xp, is_extreme, bounds = self._xp, self._question.data.extreme, {}
        # Far from 1 a result may bend within a few roundoffs, so the probes take steps of their true size.
        slopes = self._slopes(self._factor if is_extreme else _TINY_STEP)
        samples = [self._right if shrunk_by == 1 else self._with(lambda place, values: values * shrunk_by)]
        if not self._question.data.given and min(values.size for values in self._right.values()) < _FAIR_SAMPLE:
            samples.append(self._with(lambda place, values: values * -shrunk_by))
        for name, values in self._right.items():
            if not values.size:
                bounds[name] = values
                continue
            if self._problem.tensors[name].dtype.is_integer:
                # A value near a rounding boundary may fall either side of it.
                bounds[name] = xp.where(self._flips[name] == 1, 1.0, 0.0)
                continue
            bound = self._factor * (slopes[name] + self._finite_magnitude(values)) + FP32.smallest_normal
            # For cancellation inside a function, such as 1 + tanh(x), which no input shows.
            typical = sum(self._finite_magnitude(each[name]).mean() for each in samples) / len(samples)
            bound += _MARGIN * self._unit * typical
            if shrunk_by != 1:
                bound += _MARGIN * self._unit * shrunk_by * slopes[name]
            bounds[name] = xp.where(xp.isfinite(values), bound, 0.0)
        return self._opened(bounds) if is_extreme else bounds

    def finiteness(self) -> dict[str, Array]:
        """Bounds that only NaN, infinity and numbers about to overflow exceed."""
        dtypes = {name: self._problem.tensors[name].dtype for name in self._right}
        return self._opened({name: math.inf if each.is_integer else each.largest / 2 for name, each in dtypes.items()})

    def _opened(self, bounds: Arrays) -> dict[str, Array]:
        """A kernel need not be right where the reference itself is not, when it runs in the kernel's precision."""
        xp = self._xp
        narrow = self._with(lambda place, values: values.astype("float64" if self._problem.acc == FP64 else "float32"))
        return {
            name: xp.where(abs(narrow[name] - values) <= bounds[name], bounds[name], math.inf)
            for name, values in self._right.items()
        }
