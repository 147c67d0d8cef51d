"""Data that spans many binades, for faults that ordinary values never reach: overflow, missing clamps, narrow casts."""

import math
from collections.abc import Mapping
from typing import Any

from kernrig.core.data import Expected, Fill, Pass, Pattern
from kernrig.core.dtypes import DType
from kernrig.core.formulas import Array

WIDE_RANGE = "wide range"
FAR = 2.0**18  # past fp16's largest number


def spanning(least: float, most: float, nonzeros: int = 0) -> Fill:
    """Magnitudes from about `least` up to `most`, as many in each binade."""
    binades = max(1, int(math.log2(most / least)))
    return Fill(Pattern.FULL_MANTISSA, most / 2**binades, binades, nonzeros=nonzeros)


def wide_fill(dtype: DType) -> Fill:
    """It leaves room to add two elements."""
    return spanning(1, 2.0**30) if dtype.is_integer else spanning(0.25, min(FAR, dtype.largest / 2))


def wide_pass(fills: Mapping[str, tuple[Fill, ...]], is_exact: bool = False) -> Pass:
    """`is_exact` is for integer arithmetic, which owes the same answer at any magnitude."""
    return Pass(WIDE_RANGE, fills, extreme=not is_exact, derived_only=not is_exact)


def within_range(xp: Any, dtype: DType, values: Array, bound: Array) -> Expected:
    """A result that the output cannot hold is left open, since right kernels may saturate."""
    bound = xp.asarray(bound)
    return Expected(values, xp.where(abs(values) + bound <= dtype.largest, bound, math.inf))
