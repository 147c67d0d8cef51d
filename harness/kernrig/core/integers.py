"""Rounding up, for tiles and alignment."""

from typing import Any, TypeVar

Integers = TypeVar("Integers", bound=Any)  # an int, or an array of them


def cdiv(dividend: Integers, divisor: int) -> Integers:
    """The quotient, rounded up."""
    quotient: Integers = -(-dividend // divisor)
    return quotient


def round_up(size: int, multiple: int) -> int:
    return cdiv(size, multiple) * multiple
