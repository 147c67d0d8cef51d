"""Running a project's own reference on changed inputs, to see how its results move."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from kernrig.core.errors import RigError
from kernrig.core.formulas import Array
from kernrig.ops.base import Question

Arrays = Mapping[str, Array]
Reference = Callable[[Arrays, Any], Arrays]  # the results for some inputs, with what it is given as `xp`

_PROBES = 8  # each is near zero by chance one time in twelve, so all of them are about once in 10^9
_SAMPLED = 32  # elements of an input whose reach is measured


@dataclass(frozen=True)
class _Perturbed:
    """NumPy or CuPy, with a change to values that a kernel rounds but that no input need move.

    Angles may come from positions alone, and tanh is flat where 1 - tanh(x) cancels.
    """

    _xp: Any
    _change: Callable[[Array], Array]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._xp, name)

    def sin(self, x: Any, **options: Any) -> Array:
        return self._xp.sin(self._change(self._xp.asarray(x)), **options)

    def cos(self, x: Any, **options: Any) -> Array:
        return self._xp.cos(self._change(self._xp.asarray(x)), **options)

    def exp(self, x: Any, **options: Any) -> Array:
        x = self._xp.asarray(x)
        return self._xp.exp(self._change(x) if x.dtype.kind == "c" else x, **options)

    def tanh(self, x: Any, **options: Any) -> Array:
        return self._change(self._xp.asarray(self._xp.tanh(x, **options)))


class Probes:
    def __init__(self, question: Question, reference: Reference, right: Arrays) -> None:
        self._reference, self._right = reference, right
        self._xp, self._problem = question.xp, question.problem
        self._inputs = {name: operand.values for name, operand in question.inputs.items()}
        self.floats = [tensor.name for tensor in self._problem.inputs if not tensor.dtype.is_integer]

    def results(self, change: Callable[[int, Array], Array], xp: Any = None) -> Arrays:
        """After a change to each floating-point input, which gets its number and its values."""
        changed = {name: change(place, self._inputs[name]) for place, name in enumerate(self.floats)}
        return self._reference(self._inputs | changed, xp or self._xp)

    def results_on_int64(self) -> Arrays:
        whole = {name: values.astype("int64") for name, values in self._inputs.items() if name not in self.floats}
        return self._reference(self._inputs | whole, self._xp)

    def results_in_same_order(self) -> Arrays:
        """After a large change that keeps the order of the inputs, and of their magnitudes."""
        return self.results(lambda place, values: values * (1 - 0.75 / (1 + abs(values))))

    def distance(self, name: str, values: Array) -> Array:
        """From the right results; in whole steps for an integer output."""
        if self._problem.tensors[name].dtype.is_integer:
            return abs(self._xp.rint(values) - self._xp.rint(self._right[name]))
        return abs(values - self._right[name])

    def _noise(self, keys: Array, salt: int) -> Array:
        """In -1..1, by operations that give the same on every back end."""
        noise = keys * ((1 + salt) * math.e)
        noise = noise - self._xp.floor(noise)
        noise = noise * noise * 1e5
        return 2 * (noise - self._xp.floor(noise)) - 1

    def _farthest(self, probes: Iterable[Arrays]) -> Arrays:
        moved = dict.fromkeys(self._right, 0.0)
        for results in probes:
            for name, values in results.items():
                moved[name] = self._xp.fmax(moved[name], self.distance(name, values))
        return moved

    def slopes(self, step: float) -> Arrays:
        """How far results move, over the relative step of the inputs."""

        def change(probe: int, place: int, values: Array) -> Array:
            places = self._xp.arange(1, values.size + 1).reshape(values.shape)
            return values * (1 + step * self._noise(places, probe + _PROBES * place))

        def results(probe: int) -> Arrays:
            perturbed = _Perturbed(self._xp, partial(change, probe, len(self.floats)))
            with suppress(RigError):  # a reference that asks whether `xp is numpy` may take a wrong turn
                return self.results(partial(change, probe), perturbed)
            return self.results(partial(change, probe))

        return {name: moved / step for name, moved in self._farthest(map(results, range(_PROBES))).items()}

    def jumps(self, step: float) -> Arrays:
        """How far results move. Unlike slopes, these show where the reference rounds or chooses on the way.

        Each probe goes both ways, and moves equal values alike, so that the ties of an argmax stay ties.
        """

        def change(probe: int, place: int, values: Array) -> Array:
            return values * (1 + (-1) ** probe * step * self._noise(values * 1e4, probe // 2))

        return self._farthest(self.results(partial(change, probe)) for probe in range(_PROBES))

    def terms(self) -> float:
        """How many elements of an input one result depends on, or more; 1 for an element-wise op."""
        xp, problem = self._xp, self._problem
        longest = max(length for tensor in problem.tensors.values() for length in (1, *tensor.views[0].shape))
        terms = 1.0 if len(self.floats) == len(problem.inputs) else longest
        for wanted, size in enumerate(problem.tensors[name].size for name in self.floats):

            def nudge(place: int, values: Array, wanted: int = wanted) -> Array:
                if place != wanted or not values.size:
                    return values
                flat, picked = values.reshape(-1).copy(), xp.arange(_SAMPLED) * 2654435761 % values.size
                flat[picked] = flat[picked] * (1 + 2.0**-12)
                return flat.reshape(values.shape)

            reached = [(int((new != self._right[name]).sum()), new.size) for name, new in self.results(nudge).items()]
            if not any(count for count, _ in reached):
                terms = max(terms, longest)
            # Each element reaches at most `count` results, and all such links are shared among the results.
            for count, total in reached:
                if count * size > _SAMPLED * total:  # or else each of the sample reached no more than its own
                    terms = max(terms, min(count * size / total, max(longest, size / total)))
        return terms
