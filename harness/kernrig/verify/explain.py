"""Saying on one screen what is wrong."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kernrig.core.data import Pattern
from kernrig.core.formulas import Array
from kernrig.verify import regions
from kernrig.verify.evidence import Output
from kernrig.verify.guards import Findings, Guards

OTHER_STREAM = "work was left on another stream; make the given stream wait for it"

_EXAMPLES = 4
_SAMPLE = 4096
_OTHER_GROUPS = 64
_MOST = 0.98
_WIDESPREAD = 0.02
_POISON = 96  # the magnitude that device/rules.h leaves in outputs when it does not use NaN


@dataclass(frozen=True)
class Explanation:
    text: str
    error_map: tuple[tuple[float, ...], ...] = ()


class _WrongOutput:
    """The first group of an output that has wrong elements."""

    def __init__(self, guards: Guards, name: str) -> None:
        self.guards, self.name = guards, name
        self.elements = guards.placement.elements
        self.output = Output(guards, name)
        self.dtype = self.output.tensor.dtype
        self.groups = [group for group, ratios in enumerate(self.output.ratios) if (ratios > 1).any()]
        self.group = min(self.groups, default=0)
        self.evidence = self.output.evidence(self.group)
        self.wrong = self.evidence.ratios > 1
        places = np.flatnonzero(self.wrong)
        self.first = places[:_EXAMPLES]
        self.sample = places[:: len(places) // _SAMPLE + 1].copy()  # of wrong elements, on which causes are tried

    def _sampled(self, array: Array) -> Array:
        return array.reshape(-1)[self.sample]

    def _equals(self, values: Array) -> bool:
        xp, got, bounds = self.elements.xp, self._sampled(self.evidence.got), self.evidence.bounds
        sampled = xp.asarray(values).reshape(-1)[xp.asarray(self.sample)]
        rounded = self.elements.backend.to_host(self.elements.round(sampled, self.dtype))
        slack = 0.0 if bounds is None else self._sampled(bounds) + 2 * self.dtype.roundoff * abs(got)
        return _mostly((abs(got - rounded) <= slack) & np.isfinite(slack))

    def _suspects(self) -> Iterator[tuple[str, Array]]:
        expected = self.evidence.expected
        if expected.ndim == 2 and min(expected.shape) > 1:
            yield "the transpose of the expected result", expected.T.reshape(expected.shape)
        for group, other in enumerate(self.output.expected[:_OTHER_GROUPS]):
            if group != self.group and other.shape == expected.shape:
                yield f"the result of group {group}", other
        if self.guards.is_poison_finite(self.name):
            words = "the result added to what the output held; if it needs zeros, list it under `zeroed`"
            yield words, expected + np.where(expected < 0, _POISON, -_POISON)
        answers = self.guards.answers
        for output, words, values in answers.op.suspects(answers.question(self.group)):
            if output == self.name:
                yield words, values

    def _cause(self) -> str:
        got, expected = self._sampled(self.evidence.got), self._sampled(self.evidence.expected)
        error = abs(got - expected)
        # An integer's poison is its complement, which for 0 and -1 is also a rounding the other way.
        is_near = self.output.tensor.dtype.is_integer and _mostly(error <= 1)
        if _mostly(self._sampled(self.evidence.untouched)) and not is_near:
            return "never written"
        if self.guards.answers.data.extreme and _mostly(~np.isfinite(got)):
            return "not finite on very large or small inputs, as from exp without the maximum subtracted, or 0 / 0"
        if _mostly(np.isnan(got)):
            return (
                "NaN, from reading outside an input, shared memory that is not yet written, "
                "or an output or workspace that is not listed under `zeroed` or `reads`"
            )
        if _mostly(np.isinf(got)):
            return "infinite, as from an overflow on the way"
        if _mostly(got == 0):
            return "equals zero"
        is_widespread = self.wrong.mean() > _WIDESPREAD
        if is_widespread and _mostly((abs(got) < abs(expected)) & (error < 2 * self.dtype.roundoff * abs(expected))):
            return "cut toward zero, not rounded; if that is meant, declare `numerics: {rounding: toward_zero}`"
        for words, values in self._suspects():
            if self._equals(values):
                return f"equals {words}"
        typical = abs(self.evidence.expected).mean()
        if not self.dtype.is_integer and is_widespread and 0 < error.max() < typical / 64 < math.inf:
            return (
                f"right to about {math.log2(typical / error.max()):.0f} bits only, as from TF32, a narrow accumulator "
                "or narrow partial sums; if that is meant, declare it under `numerics`"
            )
        return ""

    def pattern(self) -> str:
        axes = self.output.tensor.axes or [f"axis {axis}" for axis in range(self.wrong.ndim)]
        region = regions.region_in_words(self.wrong, axes)
        with np.errstate(all="ignore"):
            cause = self._cause()
        if not (region and cause):
            return f"wrong: {region}" if region else cause
        return f"{region} {cause}" if cause == "never written" else f"{region}: {cause}"

    def _shown(self, value: float) -> str:
        """A number, or with `init: coordinates` the element of the input that it is."""
        answers = self.guards.answers
        source = next(iter(answers.case.problem.inputs), None)
        has_coordinates = source and answers.data.fills[source.name][0].pattern is Pattern.COORDINATES
        if not (source and has_coordinates) or self.output.answer.bits is None:
            return f"{value:.{max(6, math.ceil(self.dtype.precision * math.log10(2)) + 1)}g}"
        shape = source.views[0].shape
        bits = int(self.elements.encode(self.elements.xp.asarray([value]), self.dtype)[0])
        width = 8 * self.dtype.size // len(shape)
        fields = [bits >> (width * axis) & ((1 << width) - 1) for axis in reversed(range(len(shape)))]
        if any(field >= length for field, length in zip(fields, shape, strict=True)):
            return f"{bits:#x} (no element of {source.name})"
        named = [f"{axis}={field}" for axis, field in zip(source.axes, fields, strict=False)] or map(str, fields)
        return f"{source.name}[{', '.join(named)}]" + " or padding" * (bits == 0)

    def examples(self) -> Iterator[str]:
        evidence = self.evidence
        for flat in self.first:
            at = tuple(map(int, np.unravel_index(flat, self.wrong.shape)))
            bound = 0 if evidence.bounds is None or self.guards.answers.data.finite_only else evidence.bounds[at]
            within = f" +- {bound:.2g}" if bound else ""
            got, expected = (self._shown(float(values[at])) for values in (evidence.got, evidence.expected))
            yield f"{self.name}{list(at)} = {got}, expected {expected}{within}"

    def explanation(self, count: int) -> Explanation:
        if not self.groups:
            return Explanation(f"{self.name} was wrong when the launch ended and right later: {OTHER_STREAM}")
        ratios = self.output.ratios
        worst = max(float(ratios[group].max()) for group in self.groups)
        lines = [
            f"{self.name}: {count:,} of {self.output.tensor.size:,} elements wrong, worst error / bound {worst:.3g}"
        ]
        if len(ratios) > 1:
            which = regions.indices_in_words(np.array(self.groups), len(ratios), "group", "groups") or "every group"
            lines.append(f"in {which}; group {self.group} is {' x '.join(map(str, self.wrong.shape))}:")
        cells = regions.error_map(self.wrong)
        details = [self.pattern(), *self.examples(), "where (# most, x some, . none):", *regions.drawn(cells)]
        return Explanation("\n".join([*lines, *(f"  {line}" for line in details if line)]), cells)


def _mostly(holds: Array) -> bool:
    return bool(holds.mean() >= _MOST)


def _damage(guards: Guards, name: str) -> str:
    """Writes to an input, or around an output. It overwrites the tensor, so it comes last."""
    placement, canary = guards.placement, guards.placement.layouts[name].canary(guards.variant)
    layout, memory, to_host = placement.layouts[name], placement.memory[name], placement.elements.backend.to_host
    if layout.tensor.is_output:
        placement.run("scatter", name, word=guards.canary_word(name))
        differs = to_host(memory) != canary
    else:
        left = to_host(memory).copy()
        placement.elements.backend.set_bytes(memory, canary)
        placement.run("scatter", name, bits=guards.answers.input_bits(name))
        differs = left != to_host(memory)
    hit = np.unique(np.flatnonzero(differs) // layout.tensor.dtype.size)
    if not hit.size:
        return f"{name} was still being written after the launch had ended: {OTHER_STREAM}"
    what = f"written outside {name}" if layout.tensor.is_output else f"of the input {name} changed"
    places = [regions.place_in_words(layout, int(hit[end])) for end in (0, -1)]
    if hit.size == 1:
        return f"1 element {what}: {places[0]}"
    return f"{hit.size:,} elements {what}: the first {places[0]}, the last {places[1]}"


def explain(guards: Guards, findings: Findings) -> Explanation:
    wrong = [_WrongOutput(guards, name).explanation(count) for name, count in findings.wrong.items()]
    lines = [each.text for each in wrong] + [_damage(guards, name) for name in (*findings.stray, *findings.changed)]
    return Explanation("\n".join(lines), wrong[0].error_map if wrong else ())
