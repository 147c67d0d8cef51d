"""The inputs and right outputs of one pass, made once and shared by all kernels and solutions of a case."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from kernrig.core.case import Case, Init, Tolerance
from kernrig.core.data import Expected, Fill, Pass, Pattern
from kernrig.core.errors import RigError
from kernrig.core.formulas import Array
from kernrig.core.integers import cdiv
from kernrig.core.kernel import Numerics
from kernrig.core.problem import Problem, Tensor, View
from kernrig.ops.base import Op, Question
from kernrig.verify.elements import Elements, Rule, Test

_CK_TOLERANCES = {8: (1e-5, 3e-6), 4: (1e-5, 3e-6), 2: (1e-3, 1e-3), 1: (1e-3, 1e-3)}  # by element size
_ENOUGH_ELEMENTS = 64  # of output; with fewer, a faulty kernel can be right by chance
_MOST_ROUNDS = 32
_ELEMENTS_TO_SPARE = 1 << 20  # of input, over all rounds


def given_pass(op: Op, case: Case, name: str) -> Pass:
    """The case's own `init`, with ordinary random values for the inputs that it leaves open."""
    problem = case.problem
    fills = {
        tensor.name: tuple(
            op.fill(problem, tensor, group, case.init.get(tensor.name, Init("none"))) for group in range(problem.count)
        )
        for tensor in problem.inputs
    }
    return Pass(name, fills, given=True)


def passes_of(op: Op, case: Case, numerics: Numerics) -> list[Pass]:
    """Always two or more, since a kernel may be right on its first launch only."""
    methods = sorted({init.method for init in case.init.values()} - {"auto", "none"})
    given = [given_pass(op, case, f"init: {', '.join(methods)}")] if methods else []
    if given and case.tolerance.rule != "auto":
        return given * 2
    made = list(op.passes(case.problem, numerics))
    if case.tolerance.rule != "auto":
        made = [replace(each, finite_only=each.extreme) for each in made]
    if case.tolerance.rule == "exact" and (exact := [each for each in made if each.exact]):
        made = exact * 2
    return given + made * _rounds(case.problem)


def _rounds(problem: Problem) -> int:
    """A tiny output is checked on more draws of the data."""
    written, read = (sum(each.size for each in tensors) for tensors in (problem.outputs, problem.inputs))
    if not (written and read):
        return 1
    return max(1, min(cdiv(_ENOUGH_ELEMENTS, written), _MOST_ROUNDS, _ELEMENTS_TO_SPARE // read))


def split(dense: Array, tensor: Tensor) -> list[Array]:
    """A tensor's dense elements as one array for each group."""
    ends = accumulate(view.size for view in tensor.views)
    return [dense[end - view.size : end].reshape(view.shape) for view, end in zip(tensor.views, ends, strict=True)]


def _overlaps_itself(view: View) -> bool:
    reach = 0
    for stride, length in sorted(zip(view.strides, view.shape, strict=True)):
        if length > 1 and stride <= reach:
            return view.size > 0
        reach += (length - 1) * stride
    return False


class _Input:
    def __init__(self, elements: Elements, tensor: Tensor, fills: Sequence[Fill], seed: int) -> None:
        self._elements, self._tensor = elements, tensor
        if fills[0].pattern is Pattern.FILE:
            self.dense = self._from_file(fills[0])
        else:
            self.dense = elements.generate(tensor.dtype, tensor.views, fills, seed)
        self.bits = split(self.dense, tensor)
        for view, bits in zip(tensor.views, self.bits, strict=True):
            if _overlaps_itself(view):
                self._make_consistent(view, bits)

    @cached_property
    def values(self) -> list[Array]:
        return split(self._elements.decode(self.dense, self._tensor.dtype), self._tensor)

    def _make_consistent(self, view: View, bits: Array) -> None:
        """Give elements that share an address one value."""
        xp = self._elements.xp
        bits[...] = bits[tuple(slice(None if stride else 1) for stride in view.strides)].copy()
        distinct = tuple(length if stride else 1 for length, stride in zip(view.shape, view.strides, strict=True))
        if _overlaps_itself(View(distinct, view.strides)):
            places = sum(xp.ix_(*(xp.arange(n) * stride for n, stride in zip(view.shape, view.strides, strict=True))))
            memory = xp.empty(view.extent, bits.dtype)
            memory[places] = bits
            bits[...] = memory[places]

    def _from_file(self, fill: Fill) -> Array:
        assert fill.file is not None
        tensor, xp = self._tensor, self._elements.xp
        try:
            loaded = np.load(fill.file, allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise RigError(f"cannot read {fill.file} as a .npy file: {error}") from None
        shapes = {view.shape for view in tensor.views}
        is_whole = loaded.size == tensor.size and (len(tensor.views) > 1 or loaded.ndim == 1)
        if shapes != {loaded.shape} and not is_whole:
            wanted = " and ".join(map(str, sorted(shapes)[:3]))
            raise RigError(f"{fill.file.name} has shape {loaded.shape}, but {tensor.name} has {wanted}")
        flat = np.resize(loaded, tensor.size)
        # np.save writes bf16 and fp8 as raw bytes.
        if flat.dtype.kind == "V" and flat.itemsize == tensor.dtype.size:
            return xp.asarray(flat.view(tensor.dtype.bits_name))
        if flat.dtype.kind not in "biuf":
            raise RigError(f"{fill.file.name} holds {flat.dtype}, which cannot be read as {tensor.dtype}")
        return self._elements.encode(xp.asarray(flat.astype(np.float64)), tensor.dtype)


@dataclass(frozen=True)
class _Operand:
    source: _Input
    group: int

    @property
    def bits(self) -> Array:
        return self.source.bits[self.group]

    @property
    def values(self) -> Array:
        return self.source.values[self.group]


@dataclass(frozen=True)
class Answer:
    """One output's dense expectation over all groups: `bits`, or `values` with optional `bounds`."""

    rule: Rule
    bits: Array | None = None
    values: Array | None = None
    bounds: Array | None = None

    @property
    def task(self) -> dict[str, Array]:
        return vars(self)


def _rule(tolerance: Tolerance, tensor: Tensor, numerics: Numerics) -> Rule:
    match tolerance.rule:
        case "ck" if not tensor.dtype.is_integer:
            return Rule(Test.CLOSE_AND_FINITE, False, *_CK_TOLERANCES[tensor.dtype.size])
        case "close":
            return Rule(Test.CLOSE, False, tolerance.rtol, tolerance.atol)
        case "ulp":
            return Rule(Test.ULPS, absolute=tolerance.ulp)
    return Rule(Test.BOUNDED, truncates=tolerance.rule == "auto" and numerics.rounding == "toward_zero")


class Answers:
    def __init__(self, elements: Elements, op: Op, case: Case, numerics: Numerics, data: Pass, index: int) -> None:
        self.elements, self.op, self.case, self.numerics, self.data = elements, op, case, numerics, data
        self._inputs = {}
        for tensor in case.problem.inputs:
            seed = int.from_bytes(hashlib.sha256(f"{case.seed} {index} {tensor.name}".encode()).digest()[:8])
            self._inputs[tensor.name] = _Input(elements, tensor, data.fills[tensor.name], seed)

    def input_bits(self, name: str) -> Array:
        return self._inputs[name].dense

    def question(self, group: int) -> Question:
        operands = {name: _Operand(source, group) for name, source in self._inputs.items()}
        elements, problem, arch = self.elements, self.case.problem, self.elements.backend.target.arch
        return Question(
            elements.xp, problem, group, operands, self.data, self.numerics, elements.round, elements.magnitudes, arch
        )

    @cached_property
    def outputs(self) -> Mapping[str, Answer]:
        problem = self.case.problem
        dense: dict[str, dict[str, Array]] = {tensor.name: {} for tensor in problem.outputs}
        starts = dict.fromkeys(dense, 0)
        with np.errstate(all="ignore"):
            for group in range(problem.count):
                if not any(tensor.views[group].size for tensor in problem.outputs):
                    continue
                found = self.op.reference(self.question(group))
                for tensor in problem.outputs:
                    self._keep(dense[tensor.name], tensor, group, starts[tensor.name], found[tensor.name])
                    starts[tensor.name] += tensor.views[group].size
        for source in self._inputs.values():
            vars(source).pop("values", None)
        return {tensor.name: self._answer(tensor, dense[tensor.name]) for tensor in problem.outputs}

    def _keep(self, dense: dict[str, Array], tensor: Tensor, group: int, start: int, expected: Expected) -> None:
        xp, view = self.elements.xp, tensor.views[group]
        parts = {"bits": expected.bits, "values": expected.values, "bounds": expected.bound}
        for part, array in parts.items():
            if array is None:
                continue
            kind = tensor.dtype.bits_name if part == "bits" else np.float64
            if view.size == tensor.size and getattr(array, "shape", None) == view.shape:
                dense[part] = xp.ascontiguousarray(array, kind).reshape(-1)
                continue
            if part not in dense:
                dense[part] = (xp.zeros if part == "bounds" else xp.empty)(tensor.size, kind)
            dense[part][start : start + view.size].reshape(view.shape)[...] = array

    def _answer(self, tensor: Tensor, dense: Mapping[str, Array]) -> Answer:
        tolerance = self.op.tolerance if self.case.tolerance.rule == "auto" else self.case.tolerance
        if self.data.finite_only:
            tolerance = Tolerance()
        answer = Answer(_rule(tolerance, tensor, self.numerics), **dense)
        if answer.bits is not None:
            if tolerance.rule in ("auto", "exact"):
                return replace(answer, rule=Rule(Test.BITS))
            return Answer(answer.rule, values=self.elements.decode(answer.bits, tensor.dtype))
        return answer if tolerance.rule == "auto" else replace(answer, bounds=None)
