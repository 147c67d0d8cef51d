"""YAML text to nodes, within limits.

The tree is built from the parser's events, because PyYAML's own loaders drop positions and duplicate keys, guess
at scalars, and recurse without bound.
"""

import re
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from kernrig.core.errors import Position, RigError
from kernrig.spec.nodes import Items, Node, Null, Scalar, Table

MAX_FILE_BYTES = 32 << 20
MAX_NESTING = 32
MAX_TEXT = 10_000
MAX_ALIASED_VALUES = 5_000_000

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = frozenset(("~", "null", "Null", "NULL"))
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "seq", "map", "merge")}
_THOUSANDS = re.compile(r"0\d\d")
_TOO_DEEP = f"lists and mappings can nest {MAX_NESTING} deep"
_QUOTE_IT = "inside [...] and {...} a comma ends a value, so put quotes around"

# Tried in order on the lines that a syntax error names.
_SYNTAX_HINTS = (
    (r"^ *\t|^\s*-\t", "indent with spaces: YAML does not allow tabs"),
    (r"^\s*```", "remove the Markdown fence"),
    (r"^(<{7}|={7}|>{7})", "finish the merge: this is a conflict marker"),
    ("[\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}]", "this line has a non-breaking space; type an ordinary one"),
    (r"^[\s-]*\w+:[^\s:]|\w:[\[{]", "put a space after the colon"),
    (r"^[\s-]*\w+\s*=", "write 'key: value', not 'key = value'"),
    (r"[\[{].*\w\[", "put quotes around an expression that has brackets"),
    (r"""(: |- |\[|, )[*!%@`]|: +("[^"]*"|'[^']*') *[^\s,\]}#]""", "put quotes around the whole value"),
    (r"^[^{]*\w: [^{]*: ", "put quotes around a value that has ': ' in it, or start a new line for each key"),
    (r"\[[^\]]*$|\{[^}]*$", "close the bracket"),
    (r"", "check the indentation and the brackets"),
)


def read_file(path: Path, named_at: Position | None = None) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise RigError(f"cannot read {path}: {error.strerror}", named_at or Position(path)) from None


def documents(content: bytes, path: Path) -> list[Node]:
    """The file's documents, without the empty ones."""
    if len(content) > MAX_FILE_BYTES:
        raise RigError(f"a file can have {MAX_FILE_BYTES >> 20} MiB; split it, or use a sweep", Position(path))
    try:
        return _Builder(content, path).documents()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, content, path) from None
    except yaml.reader.ReaderError as error:
        before = content[: error.position].split(b"\n")
        position = Position(path, len(before), len(before[-1]) + 1)
        raise RigError(f"this is not text ({error.reason}); save the file as UTF-8", position) from None


def _syntax_error(error: yaml.MarkedYAMLError, content: bytes, path: Path) -> RigError:
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    if "nesting" in str(error.problem):  # the scanner reads ahead, and may meet its own limit first
        return RigError(_TOO_DEEP, Position(path, marks[0].line + 1, marks[0].column + 1))
    lines = content.decode(errors="replace").replace("\0", "").split("\n")
    # A missing space after a colon shows only on the next line.
    places = [(mark.line, mark.column) for mark in marks] + [(max(marks[0].line - 1, 0), 0)]
    hint, (line, column) = next(
        (hint, place)
        for pattern, hint in _SYNTAX_HINTS
        for place in places
        if re.search(pattern, "".join(lines[place[0] : place[0] + 1])[:300])
    )
    return RigError(f"not valid YAML ({error.problem}); {hint}", Position(path, line + 1, column + 1))


class _Builder:
    def __init__(self, content: bytes, path: Path) -> None:
        self._path = path
        self._next: Any = _Parser(content).get_event
        self._anchors: dict[str, Node] = {}
        self._measures: dict[Node, tuple[int, int]] = {}
        self._aliased = 0

    def documents(self) -> list[Node]:
        found = []
        while type(event := self._next()) is not yaml.StreamEndEvent:
            if type(event) is yaml.DocumentStartEvent:
                found.append(self._node(self._next(), 0, False))
        return [node for node in found if not isinstance(node, Scalar) or node.text]

    def _error(self, event: Any, message: str) -> RigError:
        return RigError(message, Position(self._path, event.start_mark.line + 1, event.start_mark.column + 1))

    def _node(self, event: Any, depth: int, in_brackets: bool) -> Node:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.anchor:
            return self._anchored(event, depth, in_brackets)
        if event.tag and event.tag not in _PLAIN_TAGS:
            raise self._error(event, f"the tag '{event.tag}' means nothing here; remove it, or quote the value")
        if kind is not yaml.ScalarEvent:
            self._check_depth(event, depth + 1)
            return self._items(event, depth + 1) if kind is yaml.SequenceStartEvent else self._table(event, depth + 1)
        text, mark = event.value, event.start_mark
        if len(text) > MAX_TEXT:
            raise self._error(event, f"one key or value can have {MAX_TEXT:,} characters; this one has {len(text):,}")
        if event.style:
            text = text.strip()
        elif text in _NULLS:
            return Null(self._path, mark.line, mark.column, text)
        elif in_brackets and "(" in text and text.count("(") > text.count(")"):
            raise self._error(event, f"the expression '{text}' is cut short: {_QUOTE_IT} all of it")
        elif in_brackets and text[:1] == "0" and _THOUSANDS.fullmatch(text):
            raise self._error(
                event, f"'{text}' looks like a number cut at a comma; write 1024 or 1_024, with no leading zero"
            )
        return Scalar(self._path, mark.line, mark.column, text)

    def _check_depth(self, event: Any, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self._error(event, _TOO_DEEP)

    def _anchored(self, event: Any, depth: int, in_brackets: bool) -> Node:
        name, event.anchor = event.anchor, None
        node = self._anchors[name] = self._node(event, depth, in_brackets)
        self._measures[node] = self._measure(node)
        if isinstance(node, Table):
            node.is_anchored = True
        return node

    def _measure(self, node: Node) -> tuple[int, int]:
        """How many values the node stands for, and how deep they nest."""
        if isinstance(node, Scalar):
            return 1, 0
        if node in self._measures:
            return self._measures[node]
        parts = list(map(self._measure, node.values.values() if isinstance(node, Table) else node.listed()))
        return 1 + sum(count for count, _ in parts), 1 + max((depth for _, depth in parts), default=0)

    def _alias(self, event: Any, depth: int) -> Node:
        if event.anchor not in self._anchors:
            raise self._error(
                event, f"no '&{event.anchor}' ends above this alias; if it is a glob, put quotes around it"
            )
        node = self._anchors[event.anchor]
        count, height = self._measures[node]
        self._aliased += count
        if self._aliased > MAX_ALIASED_VALUES:
            raise self._error(event, f"a file's aliases can stand for {MAX_ALIASED_VALUES:,} values in all")
        self._check_depth(event, depth + height)
        return node

    def _items(self, start: Any, depth: int) -> Items:
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._node(event, depth, start.flow_style))
            if _is_missing(event):
                raise self._error(event, "this item has no value; give one, or remove the '-'")
        return Items(self._path, start.start_mark.line, start.start_mark.column, items)

    def _table(self, start: Any, depth: int) -> Table:
        table, in_brackets = Table(self._path, start.start_mark.line, start.start_mark.column), start.flow_style
        keys, values = table.keys, table.values
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._node(event, depth, in_brackets)
            if not isinstance(key, Scalar):
                raise key.error(f"a key is a name, not {key}; for axes that move together, write 'm,n,k:'")
            if key.text in keys:
                first = keys[key.text].line + 1
                raise key.error(f"duplicate key {key}, first given on line {first}; remove one, or start a new item")
            event = self._next()
            if _is_missing(event):
                raise _no_value(key, in_brackets)
            keys[key.text], values[key.text] = key, self._node(event, depth, in_brackets)
        if "<<" in keys:
            _merge(table)
        return table


def _is_missing(event: Any) -> bool:
    return type(event) is yaml.ScalarEvent and not (event.value or event.style or event.tag)


def _no_value(key: Scalar, in_brackets: bool) -> RigError:
    if ":" in key.text:
        return key.error(
            f"{key} is a key with no value; put a space after the colon: '{key.text.replace(':', ': ', 1)}'"
        )
    if "=" in key.text:
        return key.error(f"{key} is a key with no value; write '{key.text.replace('=', ': ', 1)}'")
    hint = (
        f"{_QUOTE_IT} a key or value that has one" if in_brackets else "give one, indent what is under it, or remove it"
    )
    return key.error(f"{key} has no value; {hint}")


def _merge(table: Table) -> None:
    """Apply `<<`. Merged keys come first and give way to the table's own, whatever their capitals."""
    del table.keys["<<"]
    sources = [source.table("'<<'", "*name") for source in table.values.pop("<<").listed()]
    keys: dict[str, Scalar] = {}
    values: dict[str, Node] = {}
    taken = {key.lower() for key in table.keys}
    for source in sources:
        for key, value in source.values.items():
            if key.lower() not in taken:
                keys[key], values[key] = source.keys[key], value
        taken.update(key.lower() for key in source.keys)
    table.keys, table.values = keys | table.keys, values | table.values


def is_aside(top: Table, key: str, known: Collection[str]) -> bool:
    """Whether an unknown top-level key is there only for editors, or to hold an anchor."""
    value = top.values[key]
    holds_anchor = isinstance(value, Table) and value.is_anchored and not get_close_matches(key, known, cutoff=0.75)
    return holds_anchor or key.startswith(("x-", "_", ".", "$"))
