"""Test data for a project's own op, of which only the tensors are known."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kernrig.core.data import Fill, Pass, Pattern
from kernrig.core.dtypes import FP16, FP32, FP64, INT32
from kernrig.core.kernel import Numerics
from kernrig.core.problem import Problem, Tensor
from kernrig.ops._ranges import spanning, wide_fill, wide_pass
from kernrig.ops._sensitivity import SPREAD, declared_roundoff

SMALL = 2.0**-10  # its square is about a norm's usual epsilon
SMALL_VALUES, WIDE_INTEGERS = "small", "wide integers"  # passes whose bounds are derived differently
_WIDE_FOR_INDICES = 2.0**14  # any wider, and the roundoff of a sum of squares decides which is least

Fills = dict[str, Fill]


def _opposed(floats: Sequence[Tensor], first: Fill) -> Fills:
    """Every product of the first input with another is negative, as are all of an attention's scores."""
    return {tensor.name: Fill(Pattern.UNIFORM, 0.5, 1) for tensor in floats} | {floats[0].name: first}


def _peaked(tensor: Tensor, is_rising: bool) -> Fill:
    """Random data seldom has a long row's maximum in its tail. The first and last element end a row on every axis."""
    top, step = (min(tensor.dtype.largest, 127), 1) if tensor.dtype.is_integer else (8, 0.25)
    return Fill(Pattern.SIGNED_STEPS, top // 2 / step, step, ends=(1 - top, top) if is_rising else (top, 1 - top))


def _one_signed(middle: int) -> Fill:
    """Integers that every dtype holds and fp32 sums exactly, so fair to any tolerance. No extreme is at index 0."""
    return Fill(Pattern.INTEGER, middle - 3, middle + 4, ends=(middle, middle))


def _holds_range(problem: Problem, numerics: Numerics) -> bool:
    sums = (each for each in (problem.acc, numerics.partials) if each and not each.is_integer)
    is_fp8 = numerics.compute is not None and numerics.compute.size == 1
    return not is_fp8 and all(each.exponent_bits >= FP32.exponent_bits for each in sums)


def own_passes(
    problem: Problem,
    numerics: Numerics,
    usual: Mapping[str, tuple[Fill, ...]],
    free: Sequence[Tensor],
    rule: str,
) -> list[Pass]:
    """The inputs that are not `free` keep their `usual` data. `rule` is the op's tolerance's, or "bounds"."""

    def made(name: str, fills: Fills, extreme: bool = False, finite_only: bool = False) -> Pass:
        changed = {tensor: (fill,) for tensor, fill in fills.items()}
        return Pass(name, {**usual, **changed}, extreme=extreme, finite_only=finite_only)

    floats = [tensor for tensor in free if not tensor.dtype.is_integer]
    # On a grid that fp32 subtracts exactly, so that a tight `ulp` tolerance is not spent on x - max(x).
    fine = {each.name: Fill(Pattern.SIGNED_STEPS, 2**23, 2.0**-23) for each in floats if problem.acc != FP64}
    # Quarters up to 8 spread the results widely, yet their sums and differences are exact.
    spread = {each.name: Fill(Pattern.SIGNED_STEPS, 32, 0.25) for each in floats}
    passes = [made("uniform", fine), made(SPREAD, spread)]
    for name, is_rising in {"greatest last": True, "greatest first": False}.items():
        passes.append(replace(made(name, {each.name: _peaked(each, is_rising) for each in free}), once=True))
    if free:
        for name, middle in {"below zero": -4, "above zero": 4}.items():
            passes.append(replace(made(name, spread | {free[0].name: _one_signed(middle)}), once=True, optional=True))

    integers = {each.name: wide_fill(INT32) for each in free if each.dtype == INT32}
    has_integer_output = any(each.dtype.is_integer for each in problem.outputs)
    if integers and has_integer_output and rule in ("auto", "exact"):
        passes.append(replace(made(WIDE_INTEGERS, integers, True, finite_only=True), derived_only=True))

    is_narrow = declared_roundoff(problem, numerics) > FP32.roundoff
    # A wide bound hides a few zeros of padding among the terms, unless those outweigh all others.
    if is_narrow and len(floats) > 1 and problem.acc.precision >= FP32.precision and not numerics.acc_bits:
        passes.append(made("opposite signs", _opposed(floats, Fill(Pattern.UNIFORM, -2, -1))))

    floats = [each for each in floats if each.dtype.size > 1]  # fp8 has too little range
    if not (floats and _holds_range(problem, numerics)):
        return passes
    # In fp32, exp overflows above 89 and is 0 below -104.
    first, negative = floats[0], Fill(Pattern.UNIFORM, -512, -104)
    is_derived = rule == "auto" and not is_narrow
    extremes = {
        "large": {first.name: Fill(Pattern.UNIFORM, -128, 128)},
        "negative": {first.name: negative},
        SMALL_VALUES: {each.name: Fill(Pattern.UNIFORM, -SMALL, SMALL) for each in floats},
    }
    passes += [made(name, fills, True, finite_only=not is_derived) for name, fills in extremes.items()]
    # Sums of one sign overflow fp16, and on tensor cores they drift by more than the derived bound.
    if len(floats) > 1 and numerics.compute != FP16:
        passes.append(made("negative products", _opposed(floats, negative), True, finite_only=True))
    if is_derived:
        wide = spanning(0.25, _WIDE_FOR_INDICES) if has_integer_output else wide_fill(first.dtype)
        passes.append(wide_pass({**usual, first.name: (wide,)}))
    return passes
