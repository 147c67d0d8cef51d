"""Test data for GEMM.

A bound that is safe for dense data on truncating tensor cores is too wide to see one dropped product, or TF32.
So there are two passes, each made to be sharp: integers that sum exactly in any order, and full mantissas with so
few products per sum that the bound stays small.
"""

import math
from dataclasses import dataclass, replace

from kernrig.core.case import Init
from kernrig.core.data import Fill, Pass, Pattern
from kernrig.core.dtypes import FP32, INT32, DType
from kernrig.core.formulas import Formula
from kernrig.core.integers import cdiv
from kernrig.core.kernel import Numerics
from kernrig.core.problem import Problem, Tensor
from kernrig.ops._ranges import FAR, spanning, wide_fill, wide_pass

SPARSE_TERMS = 8
EXACT_FACTORS = (0, 0.5, 1, 2)  # of alpha and beta, within the bits that the integer pass keeps spare
_UNCANCELLED_TERMS = 17  # eight pairs, and the last of an odd number
_SPARE_BITS = 2  # for tensor cores that align before adding, and for beta * c and a bias inside the accumulator
_FP8_STEPS = 4  # tensor cores sum a run of fp8 products in about 13 bits before it reaches the accumulator


def _power_of_two_below(value: float) -> float:
    return math.ldexp(0.5, math.frexp(value)[1])


def is_fp8(dtype: DType) -> bool:
    return dtype.size == 1 and not dtype.is_integer


def summing_bits(problem: Problem, numerics: Numerics) -> int:
    """Integer sums pass through fp32 on their way to a floating-point output."""
    bits = numerics.summing_bits(problem.acc)
    is_converted = problem.acc.is_integer and not problem.tensors["c"].dtype.is_integer
    return min(bits, FP32.precision) if is_converted else bits


@dataclass(frozen=True)
class _Limits:
    """What the types allow of operands that are whole numbers of steps."""

    steps: int  # the most that both operands hold exactly
    finest: tuple[float, float]  # the smallest step of A and of B that is a normal number
    largest_sum: float  # before the output or a partial result overflows
    exact_sum: float  # in steps

    @classmethod
    def of(cls, problem: Problem, numerics: Numerics) -> "_Limits":
        a, b, c = (problem.tensors[name].dtype for name in "abc")
        held_in = [[each, numerics.compute or each] for each in (a, b)]
        steps = min(_FP8_STEPS if is_fp8(each) else 2**each.precision - 1 for types in held_in for each in types)
        for name in "ab":
            steps = min(steps, _steps_through(problem.formulas[f"{name}_op"], problem.tensors[name].dtype, steps))
        finest_a, finest_b = (max(2.0**-40, *(each.smallest_normal for each in types)) for types in held_in)
        scaling = 2 ** len(problem.fields["scales"])
        stores = [each for each in (c, problem.acc, numerics.partials) if each and not each.is_integer]
        largest = min((each.largest for each in stores), default=math.inf)
        largest /= 2 * scaling * max(1, abs(problem.fields["alpha"]))
        bits = summing_bits(problem, numerics) - _SPARE_BITS
        return cls(steps, (finest_a, finest_b), largest, 2.0**bits / scaling)


def _steps_through(formula: Formula, dtype: DType, steps: int) -> int:
    """Keep an integer operand so small that its formula does not wrap, since kernels may store that result."""
    if formula.is_identity or not dtype.is_integer:
        return steps
    steps = min(steps, 127)
    while steps > 1 and max(map(abs, formula.on_numbers(range(-steps, steps + 1))[0])) > dtype.largest:
        steps //= 2
    return steps


def _widening(formula: Formula, fill: Fill) -> float:
    """By how much a formula widens the range that sums must hold exactly. Infinite if it rounds."""
    if formula.is_identity:
        return 1
    count = int(min(fill.p, 64))
    magnitudes = [fill.q * step for step in (*range(count + 1), fill.p)]
    values, errors = formula.on_numbers([*magnitudes, *(-each for each in magnitudes)])
    if any(errors) or not all(map(math.isfinite, values)) or (values[0] and fill.nonzeros):
        return math.inf
    ratios = [value.as_integer_ratio() for value in values if value]
    step = min(((numerator & -numerator) / denominator for numerator, denominator in ratios), default=1)
    return max(map(abs, values)) / step / fill.p


def _can_cancel(problem: Problem) -> bool:
    """Products that cancel in pairs keep a sum of any depth small, so the output's rounding hides nothing.

    On the way, the all-positive lines climb high enough to lose bits in a narrow accumulator.
    """
    blocks = problem.fields["scales"]
    scales_vary_with_k = blocks.get("a", (0, 0))[1] or blocks.get("b", (0, 0))[0]
    is_plain = problem.formulas["b_op"].is_identity and not scales_vary_with_k
    return is_plain and not problem.tensors["c"].dtype.is_integer


def _addend_step(problem: Problem, tensor: Tensor, step: float) -> float:
    """Keep the old c and each d about as large as the scaled product, so that the output's rounding hides neither."""
    alpha, beta = (abs(problem.fields[name]) for name in ("alpha", "beta"))
    if alpha not in EXACT_FACTORS:
        step *= _power_of_two_below(alpha)
    if tensor.name == "c" and beta not in EXACT_FACTORS:
        step /= _power_of_two_below(beta)
    dtype = tensor.dtype
    return min(max(step, 2 * dtype.roundoff * dtype.smallest_normal), _power_of_two_below(dtype.largest / 8))


def _integer_fills(problem: Problem, limits: _Limits, k: int) -> dict[str, Fill]:
    c = problem.tensors["c"].dtype
    finest = math.prod(limits.finest)
    capacity = max(1, min(limits.exact_sum, limits.largest_sum / finest))
    terms = int(max(1, min(k, capacity)))
    steps = min(limits.steps, math.isqrt(int(capacity / terms)))
    cancels = terms == k and _can_cancel(problem)
    spread = math.sqrt(min(terms, _UNCANCELLED_TERMS) if cancels else terms)
    if not c.is_integer:
        # Sums then fit the output's mantissa, where one missing product shows.
        steps = min(steps, max(1, math.isqrt(int(2**c.precision / (2 * spread)))))
        if not problem.formulas["epilogue"].is_identity:
            # Integer operands cannot take smaller steps, so they take fewer, or the epilogue would see only its tails.
            most = 3 / (spread * finest * (abs(problem.fields["alpha"]) or 1))
            steps = max(1, int(min(steps, math.sqrt(most))))
    # Typical sums near 1 exercise an epilogue, and the largest must not overflow.
    wanted = min(3 / (spread * steps**2), limits.largest_sum / (terms * steps**2), 1)
    unit = max(finest, _power_of_two_below(wanted))
    step_a = min(max(limits.finest[0], _power_of_two_below(math.sqrt(unit))), unit / limits.finest[1])
    pattern_a, pattern_b = (
        (Pattern.REPEATED_STEPS, Pattern.CANCELLING_STEPS) if cancels else (Pattern.SIGNED_STEPS,) * 2
    )
    fills = {
        "a": Fill(pattern_a, steps, step_a, axis=1, nonzeros=terms if terms < k else 0),
        "b": Fill(pattern_b, steps, unit / step_a, axis=0),
    }
    for tensor in problem.inputs[2:]:
        if tensor.name.startswith("scale"):
            fills[tensor.name] = Fill(Pattern.INTEGER, 1, 3)
        else:
            step = 1 if tensor.dtype.is_integer else _addend_step(problem, tensor, max(unit, 0.25))
            fills[tensor.name] = Fill(Pattern.SIGNED_STEPS, 7, step)
    return fills


def _integer_pass(problem: Problem, limits: _Limits) -> Pass:
    depths = [view.shape[1] for view in problem.tensors["a"].views]
    by_depth = {k: _integer_fills(problem, limits, k) for k in set(depths)}
    exact = all(
        _widening(problem.formulas["a_op"], fills["a"]) * _widening(problem.formulas["b_op"], fills["b"]) <= 2
        for fills in by_depth.values()
    )
    fills = {tensor.name: tuple(by_depth[k][tensor.name] for k in depths) for tensor in problem.inputs}
    return Pass("integers", fills, exact)


def _full_range_fill(problem: Problem, tensor: Tensor, limits: _Limits, exponent: int) -> Fill:
    dtype, is_summed_exactly = tensor.dtype, problem.tensors["c"].dtype.is_integer
    nonzeros = SPARSE_TERMS if tensor.name == "a" and not is_summed_exactly else 0
    if tensor.name.startswith("scale"):
        return Fill(Pattern.UNIFORM, 0.5, 1.5)
    if dtype.is_integer:
        reach = min(dtype.largest + 1, 128, math.sqrt(limits.largest_sum / SPARSE_TERMS))
        if tensor.name in ("a", "b") and not problem.formulas[f"{tensor.name}_op"].is_identity:
            reach = min(reach, limits.steps)
        return Fill(Pattern.INTEGER, -max(1, int(reach)), max(2, int(reach)), nonzeros=nonzeros)
    if is_fp8(dtype):
        return Fill(Pattern.FULL_MANTISSA, 0.5, 1, nonzeros=nonzeros)
    shift = {"a": exponent, "b": -exponent}.get(tensor.name, 0)
    return Fill(Pattern.FULL_MANTISSA, 0.25 * 2.0**shift, 3, nonzeros=nonzeros)


def _covering_pass(problem: Problem, integers: Pass) -> list[Pass]:
    """Where a dense sum has a bound wider than one product: as few products as leave no place along K unused."""
    shapes = [view.shape for view in problem.tensors["a"].views]
    if integers.exact or problem.tensors["c"].dtype.is_integer or all(k <= SPARSE_TERMS * m for m, k in shapes if m):
        return []
    sparse = tuple(
        replace(fill, nonzeros=min(fill.nonzeros or k, max(SPARSE_TERMS, cdiv(k, max(m, 1)))))
        for fill, (m, k) in zip(integers.fills["a"], shapes, strict=True)
    )
    return [Pass("sparse integers", {**integers.fills, "a": sparse})]


def _climbing_pass(problem: Problem, numerics: Numerics, full_range: Pass) -> list[Pass]:
    """Integer sums that pass 2^24, where a float accumulator starts to round. Signed data never gets there."""
    is_plain = all(problem.formulas[f"{name}_op"].is_identity for name in "ab") and not numerics.compute
    if not is_plain or summing_bits(problem, numerics) <= FP32.precision or not problem.acc.is_integer:
        return []
    depths = [max(1, view.shape[1]) for view in problem.tensors["a"].views]
    a, b = (
        [int(min(problem.tensors[name].dtype.largest, math.isqrt(2**26 // k) + 1)) for k in depths] for name in "ab"
    )
    if max(map(math.prod, zip(depths, a, b, strict=True))) <= 2**FP32.precision:
        return []
    fills = {
        name: tuple(Fill(Pattern.INTEGER, top - 1 - top // 16, top + 1) for top in tops)
        for name, tops in (("a", a), ("b", b))
    }
    return [Pass("large sums", {**full_range.fills, **fills})]


def _operand_range(problem: Problem, numerics: Numerics, name: str) -> tuple[float, float]:
    dtype = problem.tensors[name].dtype
    held_in = dtype, numerics.compute or dtype
    # For a formula's result, which may be stored in the same type, and for rounding up on the way to `compute`.
    room = 1 if held_in[0] == held_in[1] and problem.formulas[f"{name}_op"].is_identity else 4
    return max(each.smallest_normal for each in held_in), min(each.largest for each in held_in) / room


def _wide_float_pass(problem: Problem, numerics: Numerics, full_range: Pass) -> list[Pass]:
    """Results in every binade from 1 up, for expressions, and for fp8 operands, which real data takes to their limit.

    Each sum has one product, so that no tensor core rounds it.
    """
    types = [problem.tensors[name].dtype for name in "ab"]
    is_plain = all(formula.is_identity for formula in problem.formulas.values())
    if any(each.is_integer for each in types) or (is_plain and not any(map(is_fp8, types))):
        return []
    alpha = abs(problem.fields["alpha"]) or 1
    largest_sum = min(each.largest for each in (problem.acc, numerics.partials) if each)
    most = max(4, min(FAR / max(min(alpha, 1), 1 / FAR), largest_sum / 2 / max(alpha, 1)))
    (_, top_a), (least_b, top_b) = (_operand_range(problem, numerics, name) for name in "ab")
    # A has one number for each row, so the range is B's, unless A's own formula needs some.
    a_spans = not problem.formulas["a_op"].is_identity
    top_b = min(top_b, math.sqrt(most) if a_spans else most)
    top_a = min(top_a, most / top_b)
    fills = {
        "a": spanning(0.25 if a_spans else top_a / 4, top_a, nonzeros=1),
        "b": spanning(max(least_b, 1 / top_a), top_b),
        # Small scales bring a sum that is past the output's range back into it.
        **{f"scale_{name}": Fill(Pattern.UNIFORM, 0.125, 0.375) for name in problem.fields["scales"]},
    }
    by_group = {name: (fill,) * problem.count for name, fill in fills.items()}
    return [wide_pass({**full_range.fills, **by_group})]


def _wide_integer_pass(problem: Problem, numerics: Numerics, full_range: Pass) -> list[Pass]:
    """32-bit inputs with more than their low bits in use."""
    wraps = problem.tensors["c"].dtype.is_integer
    if numerics != Numerics() or max(abs(problem.fields[name]) for name in ("alpha", "beta")) > FAR:
        return []  # either the kernel or the reference would round
    # Only an integer output says what a sum past 32 bits is, and a float holds an addend exactly up to 2^24.
    names = [each.name for each in problem.inputs if each.dtype == INT32 and (wraps or each.name.startswith("d"))]
    fills = dict.fromkeys(names, (wide_fill(INT32) if wraps else spanning(1, FAR),) * problem.count)
    return [wide_pass({**full_range.fills, **fills}, is_exact=wraps)] if fills else []


def _ties_pass(problem: Problem, numerics: Numerics, full_range: Pass) -> list[Pass]:
    """Zeros and small integers where an expression compares, which tell `>` from `>=`.

    Each sum has one product, since only a sum with no magnitude is surely 0.
    """
    compared = {name for formula in problem.formulas.values() for name in formula.compared_names}
    compared |= {"a", "b"} if "acc" in compared else set()
    fills = {}
    for name in (each.name for each in problem.inputs if each.name in compared and not each.dtype.is_integer):
        formula = problem.formulas.get(f"{name}_op")
        if not formula or math.isfinite(formula.on_numbers([0])[0][0]):
            top = 2 if formula else 7  # operands stay as large as they were, so that no sum overflows
            fills[name] = (Fill(Pattern.INTEGER, -top, top + 1, nonzeros=int(name == "a")),) * problem.count
    return [Pass("ties", {**full_range.fills, **fills}, derived_only=True)] if fills else []


def _within_domains(problem: Problem, data: Pass) -> Pass:
    """One NaN from an operand's formula, such as sqrt of a negative number, would blank a whole row of the check."""
    for name in "ab":
        formula = problem.formulas[f"{name}_op"]
        if formula.is_identity:
            continue
        has_negatives, has_zero = map(math.isfinite, formula.on_numbers([-0.75, 0])[0])
        fills = data.fills[name]
        if not has_zero:
            fills = tuple(replace(fill, nonzeros=0) for fill in fills)
        if not has_negatives:
            fills = tuple(Fill(Pattern.UNIFORM, 0.25, 2, nonzeros=fill.nonzeros) for fill in fills)
        if fills != data.fills[name]:
            data = replace(data, fills={**data.fills, name: fills}, exact=False)
    return data


def passes(problem: Problem, numerics: Numerics) -> list[Pass]:
    limits = _Limits.of(problem, numerics)
    # Operands far outside fp16's range show a kernel that converts to it on the way.
    is_wide = max(limits.finest) < 2.0**-30 and all(problem.formulas[f"{name}_op"].is_identity for name in "ab")
    fills = {
        tensor.name: (_full_range_fill(problem, tensor, limits, 20 * is_wide),) * problem.count
        for tensor in problem.inputs
    }
    name = "full range" if problem.tensors["c"].dtype.is_integer else "sparse, full mantissas"
    integers, full_range = _integer_pass(problem, limits), Pass(name, fills)
    made = [integers, full_range, *_covering_pass(problem, integers)]
    for further in (_climbing_pass, _ties_pass, _wide_float_pass, _wide_integer_pass):
        made += further(problem, numerics, full_range)
    return [_within_domains(problem, each) for each in made]


def named_fill(tensor: Tensor, group: int, init: Init) -> Fill | None:
    """The named methods whose meaning is particular to GEMM: Composable Kernel's."""
    if init.numbers:
        return None
    match init.method, tensor.name:
        case "none" | "decimal" | "special" | "sequential", "scale_a" | "scale_b":
            return Fill(Pattern.UNIFORM, 0.5, 1.5)
        case "sequential", "a" | "b":
            return Fill(Pattern.INDEX, axis=int(tensor.name == "b"))
        case "decimal", "b" if not tensor.dtype.is_integer:
            return Fill(Pattern.UNIFORM, -0.5, 0.5)
        case "special", "a" | "b" if not tensor.dtype.is_integer:
            # Rare enough that most sums stay finite.
            k_axis = int(tensor.name == "a")
            return Fill(Pattern.SPECIAL, max(16, 4 * tensor.views[group].shape[k_axis]), axis=k_axis)
    return None
