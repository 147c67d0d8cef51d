"""Per-group fields, from either form of `groups`."""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, Protocol

from kernrig.core.expressions import OneGroup, PerGroup
from kernrig.ops.base import REQUIRED, Field
from kernrig.spec.nodes import Items, Node, Scalar, Table
from kernrig.spec.scope import MAX_SIZE, Scope

MAX_GROUPS = 65_536
_FORMS = "{count: 4, m: 64 + 8*i}"


def beside_groups(key: str) -> str:
    """What `Scope.used` holds once the value of a per-group key that stands outside `groups` has had an effect."""
    return f"{key} beside groups"


class _Reader(Protocol):
    def __call__(self, scope: Scope, field: Field, node: Node | None) -> Any: ...


class Groups:
    """`outer` has the values given beside `groups`, which hold for every group that gives none of its own."""

    def __init__(self, scope: Scope, fields: Mapping[str, Field], outer: Mapping[str, Node], case: Node) -> None:
        self.scope, self.fields, self.outer = scope, fields, outer
        self.written = scope.node(outer["groups"]) if "groups" in outer else case
        self._rows: list[dict[str, Node]] = []
        self._shared: dict[str, Node] = {}
        if isinstance(self.written, Items):
            _checked_count(len(self.written.items), self.written)
            tables = (scope.node(item).table("a group", "{m: 64, n: 32}") for item in self.written.items)
            self._rows = [table.known("a group", fields) for table in tables]
        elif "groups" in outer:
            self._shared = self.written.table("groups", _FORMS).known("groups", [*fields, "count"])
        self.is_counted = True
        self.reductions: dict[tuple[str, str], Any] = {}  # by field and text

    def source(self, name: str) -> Node | None:
        if name in self._shared:
            return self._shared[name]
        if name in self.outer:
            self.scope.used.add(beside_groups(name))
        return self.outer.get(name)

    def origin(self, name: str, index: int) -> Node | None:
        """Where one group's value was written."""
        if 0 <= index < len(self._rows):
            return self._rows[index].get(name) or self.outer.get(name) or self.written.listed()[index]
        node = self._shared.get(name) or self.outer.get(name)
        return node.items[index] if isinstance(node, Items) and 0 <= index < len(node.items) else node

    def count(self) -> int:
        node = self.source("count")
        if node is not None:
            inner = _Shadowed(self, "count") if "count" in self._shared and "count" in self.outer else self.scope
            count = _checked_count(inner.whole(node, "count"), node)
            if self._rows and count != len(self._rows):
                raise node.error(f"count is {count}, but {len(self._rows)} groups are listed; remove count")
            return count
        if self._rows:
            return len(self._rows)
        self.scope.used.update(self.fields)
        for name in self.fields:
            node = self._shared.get(name) or self.outer.get(name)
            listed = self._listing(name, self.scope.node(node), None) if node else None
            if node and listed is not None:
                return _checked_count(len(listed), node)
        self.is_counted = False
        return 1

    def _listing(self, name: str, node: Node, count: int | None) -> Sequence[Node] | None:
        """One node for each group, if `node` is a list, a file or (once the count is known) a split."""
        if isinstance(node, Items):
            return node.items
        if not isinstance(node, Table):
            return None
        given = node.known(name, ("split", "zipf", "seed", "file"))
        if "file" in given and len(given) == 1:
            numbers = _from_file(self.scope.word(given["file"], "file"))
        elif "split" not in given or "file" in given:
            raise node.error(f"{name} takes a number, a list, {{split: 8192, zipf: 1.1}} or {{file: counts.npy}}")
        elif count is None:
            return None
        elif not self.is_counted:
            raise node.error("a split needs the number of groups; add 'count'")
        else:
            seed = given.get("seed") or self.outer.get("seed")
            numbers = split(
                self.scope.whole(given["split"], "split"),
                count,
                self.scope.number(given["zipf"], "zipf", 0) if "zipf" in given else 0,
                self.scope.whole(seed, "seed", -MAX_SIZE) if seed else 0,
            )
        return [Scalar(node.path, node.line, node.column, str(number)) for number in numbers]

    def spread(self, name: str, node: Node | None, count: int) -> Sequence[Node | None]:
        listed = self._listing(name, self.scope.node(node), count) if node else None
        if node is None or listed is None:
            return [node] * count
        if len(listed) != count:
            raise node.error(f"{name} has {len(listed)} values, but there are {count} groups; give one for each")
        return listed

    def column(self, field: Field, read: _Reader) -> PerGroup:
        name, count = field.name, self.scope["count"]
        if self._rows and all(name in row for row in self._rows):
            nodes: Sequence[Node | None] = [row[name] for row in self._rows]
        else:
            nodes = self.spread(name, self.source(name), count)
            if self._rows:
                nodes = [row.get(name, node) for row, node in zip(self._rows, nodes, strict=True)]
        if field.default is REQUIRED and field.packed is None and None in nodes:
            where = self.written.listed()[nodes.index(None)] if self._rows else self.written
            raise where.error(f"each group needs '{name}' ({field.help}); add it under groups")
        group = _Group(self, field, read)
        first = nodes[0]
        if (
            field.packed is None
            and isinstance(first, Scalar)
            and type(first.literal) in (int, float)
            and nodes.count(first) == count
        ):
            return PerGroup((read(group, field, first),) * count)
        return PerGroup([read(group.at(index), field, node) for index, node in enumerate(nodes)])


def _checked_count(count: int, node: Node) -> int:
    if not 1 <= count <= MAX_GROUPS:
        raise node.error(f"a case can have 1 to {MAX_GROUPS:,} groups; this one has {count:,}")
    return count


class _Shadowed(Scope):
    """Inside `groups`, a key's own name means the value beside `groups`, so that a swept one can be built on."""

    def __init__(self, groups: Groups, name: str) -> None:
        super().__init__(groups.scope.variables, groups.scope.used)
        self._groups, self._name = groups, name

    def __contains__(self, name: object) -> bool:
        return name in self._groups.scope

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups.scope)

    def __getitem__(self, name: str) -> Any:
        groups = self._groups
        if name != self._name or name not in groups.outer:
            return groups.scope[name]
        self.used.add(beside_groups(name))
        return self.once(name, groups.outer[name], lambda: self._outer(groups.outer[name]))

    def _outer(self, node: Node) -> Any:
        return self.whole(node, self._name)


class _Group(_Shadowed, OneGroup):
    """One group's view: `i` is its index, and per-group fields are its own."""

    def __init__(self, groups: Groups, field: Field, read: _Reader) -> None:
        super().__init__(groups, field.name)
        self._field, self._read, self._index = field, read, 0
        self._outer_nodes: Sequence[Node | None] = ()

    def at(self, index: int) -> "_Group":
        self._index = index
        self._known.clear()
        return self

    def over_all(self, text: str, reduce: Callable[[PerGroup], Any], value: Callable[[Mapping[str, Any]], Any]) -> Any:
        groups, key = self._groups, (self._name, text)
        if key not in groups.reductions:
            group = _Group(groups, self._field, self._read)
            groups.reductions[key] = reduce(PerGroup(value(group.at(index)) for index in range(groups.scope["count"])))
        return groups.reductions[key]

    def __contains__(self, name: object) -> bool:
        return name == "i" or name in self._groups.scope

    def __iter__(self) -> Iterator[str]:
        return iter(["i", *self._groups.scope])

    def __getitem__(self, name: str) -> Any:
        groups = self._groups
        if name in groups.fields and name != self._name:
            return groups.scope[name][self._index]
        if name == "i":
            if not groups.is_counted:
                raise groups.written.error("'i' needs the number of groups; add 'count'")
            return self._index
        if name in self.variables:
            return Scope.__getitem__(self, name)  # it may use `i`
        return super().__getitem__(name)

    def _outer(self, node: Node) -> Any:
        self._outer_nodes = self._outer_nodes or self._groups.spread(self._name, node, self._groups.scope["count"])
        return self._read(self, self._field, self._outer_nodes[self._index])


@lru_cache(maxsize=64)
def split(total: int, count: int, zipf: float, seed: int) -> tuple[int, ...]:
    """`total` in shares proportional to rank ** -zipf, in a seeded order."""
    weights = [round(2**40 * math.exp(-zipf * math.log(rank))) for rank in range(1, count + 1)]
    whole = sum(weights)
    shares = [total * weight // whole for weight in weights]
    by_remainder = sorted(range(count), key=lambda rank: -(total * weights[rank] % whole))
    for rank in by_remainder[: total - sum(shares)]:
        shares[rank] += 1
    # Only random() is promised to give the same numbers in every version of Python.
    generator = random.Random(seed)
    return tuple(sorted(shares, key=lambda _: generator.random()))


def _from_file(written: Scalar) -> tuple[Any, ...]:
    import numpy

    path = written.file("groups")
    try:
        array = numpy.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise written.error(f"cannot read {written} ({error}); write it with numpy.save") from None
    if array.squeeze().ndim > 1 or array.dtype.kind not in "iuf":
        raise written.error(f"{written} holds {array.dtype} of shape {array.shape}; save one number for each group")
    _checked_count(array.size, written)
    return tuple(array.ravel().tolist())
