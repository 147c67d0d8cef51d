"""Axes, as `sweep` and `params` write them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from kernrig.core.expressions import MAX_BITS
from kernrig.spec.conditions import read_conditions
from kernrig.spec.nodes import Items, Node, Scalar, Table, words
from kernrig.spec.scope import Scope

_RANGE_FORMS = "write first..last, first..last..step or first..last..*factor, in whole numbers"

Row = tuple[Node, ...]


@dataclass(frozen=True)
class _Range:
    """Rows that are made only when needed, so that a huge range is refused at no cost."""

    written: Scalar
    numbers: Sequence[int]
    size: int

    def __iter__(self) -> Iterator[Row]:
        return ((self.written.beside(str(number)),) for number in self.numbers)


@dataclass(frozen=True)
class Axis:
    """Names that move together, and their values."""

    names: tuple[Scalar, ...]
    parts: tuple[_Range | tuple[Row], ...]

    @property
    def size(self) -> int:
        return sum(part.size if isinstance(part, _Range) else 1 for part in self.parts)

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(self.parts)


def combinations(axes: Sequence[Axis]) -> int:
    return math.prod(axis.size for axis in axes)


def read_axes(table: Table, scope: Scope) -> tuple[list[Axis], list[Scalar]]:
    """The axes in the order written, and the conditions under `where`. The ends of ranges are read in `scope`."""
    axes, conditions, seen = [], [], set()
    for text, values in table.values.items():
        key = table.keys[text]
        if text.lower() == "where":
            conditions += read_conditions(values)
            continue
        names = words(key.beside(text.strip("()")), "an axis")
        for name in names or [key]:
            if not name.text.replace("-", "_").isidentifier():
                raise key.error(f"{name} cannot name an axis; use letters, digits and '_', with commas between names")
            if name.text in seen:
                raise key.error(f"{name} is on two axes; remove one")
            seen.add(name.text)
        if isinstance(values, Items) and not values.items:
            raise values.error(f"the axis {key} is empty, so nothing would run; give it a value")
        if isinstance(values, Scalar) and "," in re.sub(r"\(.*\)", "", values.text[:200]):
            raise values.error(f"{values} is one value with a comma in it; write a list in brackets, as [1_024, 2_048]")
        axes.append(Axis(tuple(names), tuple(_part(item, key, len(names), scope) for item in values.listed())))
    return axes, conditions


def _part(item: Node, key: Scalar, width: int, scope: Scope) -> _Range | tuple[Row]:
    if width == 1:
        return _range(item, scope) if isinstance(item, Scalar) and item.is_range else ((item,),)
    if not isinstance(item, Items) or len(item.items) != width:
        example = ", ".join(map(str, range(1, width + 1)))
        raise item.error(f"each row of {key} is a list of {width} values, as in [[{example}], [{example}]]")
    return (tuple(item.items),)


def _range(written: Scalar, scope: Scope) -> _Range:
    first, last, *rest = (part.strip() for part in written.text.split(".."))
    step = rest[0] if rest else "1"
    is_geometric = step.startswith("*")
    texts = first, last, step[is_geometric:]
    if len(rest) > 1 or not all(texts) or "..." in written.text:
        raise written.error(f"cannot read the range {written}; {_RANGE_FORMS}")
    start, end, by = (_whole(written, text, scope) for text in texts)
    if by == 0 or (is_geometric and (by < 2 or start < 1)):
        raise written.error(
            f"the range {written} never ends; a step is not 0, and a factor is 2 or more, from 1 or more"
        )
    numbers: Sequence[int]
    if is_geometric:
        numbers = [start]
        while numbers[-1] <= end:
            numbers.append(numbers[-1] * by)
        numbers.pop()
        size = len(numbers)
    else:
        numbers, size = range(start, end + (1 if by > 0 else -1), by), (end - start) // by + 1
    if size < 1:
        raise written.error(f"the range {written} is empty; {_RANGE_FORMS}, the smaller first")
    return _Range(written, numbers, size)


def _whole(written: Scalar, text: str, scope: Scope) -> int:
    value = scope.evaluate(written.beside(text))
    if type(value) not in (int, float) or not abs(value) < 2**MAX_BITS or value != int(value):
        raise written.error(f"cannot read the range {written}; {_RANGE_FORMS}")
    return int(value)
