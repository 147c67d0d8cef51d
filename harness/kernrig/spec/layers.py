"""A case as written, with what it inherits from its file and from included ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

from kernrig.core.errors import Position, RigError, suggestion
from kernrig.ops.base import REQUIRED, Field, Op
from kernrig.spec.conditions import read_conditions
from kernrig.spec.document import documents, is_aside, read_file
from kernrig.spec.nodes import Items, Node, Null, Scalar, Table, folded, spelt, unknown_key
from kernrig.spec.scope import Scope
from kernrig.spec.settings import BY_TENSOR, SETTINGS
from kernrig.spec.sweeps import Axis, read_axes

MAX_INCLUDED_FILES = 100
_STRUCTURE = ("name", "op", "sweep", "vars", "where")
_EXAMPLE = "{op: gemm, cases: [{m: 64, n: 64, k: 64}]}"

Defaults = tuple[Table, ...]  # later ones win


class Vocabulary:
    """The keys that cases of one op can have."""

    def __init__(self, op: Op) -> None:
        self.op = op
        self.per_group = {each.name: each for each in op.fields if each.per_group}
        self.fields: dict[str, Field] = {each.name: each for each in op.fields}
        if self.per_group:
            self.fields["count"] = Field("count", "size", "the number of groups")
        plain = (each for each in op.fields if not (each.per_group or each.packed or each.default is REQUIRED))
        self.defaults = {each.name: each.default for each in plain}
        self.values = dict.fromkeys([*self.fields, *["groups"] * bool(self.per_group), *SETTINGS])
        self.keys = dict.fromkeys([*self.values, *_STRUCTURE])


@dataclass
class Draft:
    """One entry of `cases`, or the defaults under it, before anything is evaluated."""

    vocabulary: Vocabulary
    table: Table
    values: dict[str, Node] = field(default_factory=dict)
    own: dict[str, Node] = field(default_factory=dict)  # those of `values` that `table` itself gives
    beneath: dict[str, tuple[Node, ...]] = field(default_factory=dict)  # inherited values that are added to
    variables: dict[str, Node] = field(default_factory=dict)
    declared: dict[str, Scalar] = field(default_factory=dict)  # where each of `vars` is named
    axes: list[Axis] = field(default_factory=list)  # a name is a key, a variable, or "" if a nearer value overrides it
    conditions: list[Scalar] = field(default_factory=list)
    in_ranges: frozenset[Scalar] = frozenset()  # those of `declared` that ranges use
    own_variables: dict[str, Node] = field(default_factory=dict)

    def overlaid(self, table: Table, given: dict[str, Node]) -> "Draft":
        """This draft with the nearer keys `given` on top."""
        draft = Draft(
            self.vocabulary, table, self.values, given, self.beneath, self.variables, self.declared, self.axes
        )
        draft.conditions, draft.in_ranges = self.conditions, self.in_ranges
        given.pop("op", None)
        variables, sweep, where = given.pop("vars", None), given.pop("sweep", None), given.pop("where", None)
        named = set(given)
        if variables:
            named |= draft._add_variables(variables.table("vars", "{tile: 64}"))
        axes, conditions = draft._read_sweep(sweep) if sweep else ([], [])
        axes = [self._resolved(axis, named) for axis in axes]
        swept = {name.text for axis in axes for name in axis.names}
        if self.axes or axes:
            draft.axes = [kept for axis in self.axes if (kept := _without(axis, named | swept))] + axes
        if conditions or where:
            draft.conditions = self.conditions + conditions + (read_conditions(where) if where else [])
        for key in (*BY_TENSOR, "marks"):
            if key in self.values and (key in given or key in swept):
                draft.beneath = draft.beneath | {key: (*self.beneath.get(key, ()), self.values[key])}
        draft.values = self.values | given
        return draft

    def _read_sweep(self, sweep: Node) -> tuple[list[Axis], list[Scalar]]:
        scope = Scope(self.variables, set())
        axes, conditions = read_axes(sweep.table("sweep", "{m: [64, 128]}"), scope)
        if not axes and not conditions:
            raise sweep.error("the sweep is empty; give it an axis, or remove it")
        self.in_ranges = self.in_ranges | {key for name, key in self.declared.items() if name in scope.used}
        return axes, conditions

    def _add_variables(self, table: Table) -> set[str]:
        for name, key in table.keys.items():
            if name in self.vocabulary.keys:
                raise key.error(f"{key} is a key of {self.vocabulary.op.name} cases; move it out of vars, or rename it")
            if not name.isidentifier():
                raise key.error(f"{key} cannot name a variable; use letters, digits and '_'")
        self.variables, self.declared = self.variables | table.values, self.declared | table.keys
        self.own_variables = table.values
        return set(table.keys)

    def _resolved(self, axis: Axis, named: set[str]) -> Axis:
        """The axis with keys in their own spelling. `N` stays a variable beside `n: 2*N`."""
        names = []
        for name in axis.names:
            key = spelt(name.text, self.vocabulary.keys)
            if name.text in named:
                raise name.error(f"{name} is both swept and given one value; remove one of the two")
            if key in _STRUCTURE:
                raise name.error(f"{name} cannot be swept; write a case for each")
            names.append(name.beside(key) if key and key not in named else name)
            named.add(names[-1].text)
        return replace(axis, names=tuple(names))


def _without(axis: Axis, overridden: set[str]) -> Axis | None:
    names = tuple(name.beside("") if name.text in overridden else name for name in axis.names)
    return replace(axis, names=names) if any(name.text for name in names) else None


def find_op(node: Node, ops: Mapping[str, Op]) -> Op:
    written = node.scalar("op")
    name = spelt(written.text, ops)
    if name is None:
        raise written.error(f"unknown op {written}; {suggestion(written.text, ops)}")
    return ops[name]


def _entry(table: Table, name: str) -> Node | None:
    keys = [key for key in table.keys if folded(key) == name]
    if len(keys) > 1:
        raise table.keys[keys[1]].error(f"'{name}' is given twice, in different spellings; remove one")
    return table.values[keys[0]] if keys else None


class CaseFile:
    """The entries of `cases` in a file and in those it includes, each with its defaults."""

    def __init__(self, content: bytes, path: Path, ops: Mapping[str, Op]) -> None:
        self._ops = ops
        self._included: dict[Path, Defaults] = {}
        self._vocabularies: dict[str, Vocabulary] = {}
        self._inherited: dict[tuple[Defaults, str], Draft] = {}
        self._foreign: dict[Scalar, Vocabulary] = {}  # defaults that some case's op has no use for
        self._path = path
        self.entries = self._read(content, path, (path.resolve(),))[1]
        if not self.entries:
            raise RigError(
                "this file has no cases; list them under 'cases:', or start its name with _ if it is only included",
                Position(path),
            )

    def _read(
        self, content: bytes, path: Path, chain: tuple[Path, ...]
    ) -> tuple[Defaults, list[tuple[Defaults, Node]]]:
        defaults: Defaults = ()
        entries: list[tuple[Defaults, Node]] = []
        for document in documents(content, path):
            top = document.table("a case file", _EXAMPLE)
            includes, cases = _entry(top, "include"), _entry(top, "cases")
            included = [self._include(each, chain) for each in includes.listed()] if includes else []
            defaults = _distinct([*(layer for layers, _ in included for layer in layers), top])
            for _, theirs in included:
                # An included case keeps its own file's defaults over those of other included files.
                extended = {layers: _distinct([*defaults, *layers, top]) for layers in {each for each, _ in theirs}}
                entries += [(extended[layers], case) for layers, case in theirs]
            if cases is None and len(chain) == 1 and not any(theirs for _, theirs in included):
                for near in get_close_matches("cases", top.keys, n=1):
                    raise unknown_key(top.keys[near], "a case file", ["cases"])
                raise top.error("there is no 'cases:' here; add it, or start the file's name with _ if it is included")
            if cases is not None:
                if not isinstance(cases, Items) or not cases.items:
                    raise cases.error("'cases' takes a list of one or more cases; start each with '- '")
                entries += [(defaults, case) for case in cases.items]
        return defaults, entries

    def _include(self, node: Node, chain: tuple[Path, ...]) -> tuple[Defaults, list[tuple[Defaults, Node]]]:
        path = node.scalar("each of include").file("include")
        if path in chain:
            cycle = " -> ".join(each.name for each in (*chain[chain.index(path) :], path))
            raise node.error(f"include cycle: {cycle}; remove one of these includes")
        if path in self._included:
            return self._included[path], []
        if len(self._included) >= MAX_INCLUDED_FILES:
            raise node.error(f"a file can include {MAX_INCLUDED_FILES} others, directly or not")
        self._included[path] = ()
        self._included[path], entries = self._read(read_file(path, node.position), path, (*chain, path))
        return self._included[path], entries

    def draft(self, defaults: Defaults, case: Node) -> Draft:
        table = case.table("a case", "{m: 64, n: 64}")
        own_op = _entry(table, "op")
        key = defaults, own_op.scalar("op").text if own_op else ""
        if key not in self._inherited:
            self._inherited[key] = self._defaults(defaults, own_op, table)
        inherited = self._inherited[key]
        vocabulary = inherited.vocabulary
        draft = inherited.overlaid(table, table.known(f"a {vocabulary.op.name} case", vocabulary.keys))
        return _without_nulls(draft)

    def _defaults(self, defaults: Defaults, own_op: Node | None, case: Table) -> Draft:
        named = own_op or next(filter(None, (_entry(top, "op") for top in reversed(defaults))), None)
        if named is None:
            raise case.error(f"this case has no op; add 'op:' here or at the top, and {suggestion('', self._ops)}")
        op = find_op(named, self._ops)
        for each in op.fields:
            if each.name in (*SETTINGS, *_STRUCTURE):
                raise named.error(f"{op.name} has a field '{each.name}', a key of every case; rename the field")
        vocabulary = self._vocabularies.setdefault(op.name, Vocabulary(op))
        draft = Draft(vocabulary, case)
        for top in defaults:
            usable = Table(top.path, top.line, top.column)
            for text, key in top.keys.items():
                if spelt(text, vocabulary.keys):
                    usable.keys[text], usable.values[text] = key, top.values[text]
                elif folded(text) not in ("cases", "include") and not is_aside(top, text, vocabulary.keys):
                    self._foreign[key] = vocabulary
            draft = _without_nulls(draft.overlaid(usable, usable.known("a case file", vocabulary.keys)))
        return draft

    def misspelt_defaults(self) -> Iterator[RigError]:
        """Call after drafting. A default needs a case that takes it or, in a file that others share, an op."""
        for key, vocabulary in self._foreign.items():
            takers = self._vocabularies.values() if key.path == self._path else map(Vocabulary, self._ops.values())
            if not any(spelt(key.text, taker.keys) for taker in takers):
                yield unknown_key(key, f"a file of {vocabulary.op.name} cases", [*vocabulary.keys, "cases", "include"])


def _without_nulls(draft: Draft) -> Draft:
    """Forget what was inherited for keys that are set to null."""
    for text, value in draft.table.values.items():
        if type(value) is Null and (key := spelt(text, draft.vocabulary.keys)):
            draft.values.pop(key, None)
            draft.beneath = {name: nodes for name, nodes in draft.beneath.items() if name != key}
            draft.axes = [kept for axis in draft.axes if key != "sweep" and (kept := _without(axis, {key}))]
            if key in ("sweep", "where"):
                draft.conditions = []
    return draft


def _distinct(layers: Sequence[Table]) -> Defaults:
    """Each layer at its last place."""
    return tuple(reversed(dict.fromkeys(reversed(layers))))
