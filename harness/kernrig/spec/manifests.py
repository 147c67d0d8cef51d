"""Kernel manifests to kernels. Names in their expressions are checked later, against a problem."""

import ast
import re
import shlex
from collections.abc import Callable, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from kernrig.core.dtypes import BUFFER_DTYPES, TF32
from kernrig.core.errors import Position, RigError
from kernrig.core.expressions import Expression, parse
from kernrig.core.kernel import Argument, Kernel, Numerics, PythonName, WorkspaceRequest
from kernrig.core.options import INCLUDE_FOLDERS, INCLUDED_FILES, named
from kernrig.core.planner import Solution
from kernrig.ops.base import Op
from kernrig.spec.conditions import read_conditions
from kernrig.spec.document import documents, is_aside, read_file
from kernrig.spec.labels import checked_name
from kernrig.spec.layers import find_op
from kernrig.spec.mistakes import Mistakes
from kernrig.spec.nodes import Items, Node, Scalar, Table, spelt, words
from kernrig.spec.scope import Scope
from kernrig.spec.settings import read_backends, read_dtype
from kernrig.spec.signatures import read_signature
from kernrig.spec.sweeps import combinations, read_axes

MAX_SOLUTIONS = 100_000

_IMPLEMENTATIONS = ("source", "library", "call")
_GEOMETRY = ("grid", "block", "shared")
_COMPILATION = ("defines", "options", "include_dirs", "compiler")
# For each kind of kernel: how messages name it, the keys that it needs unless it has a plan, and those it cannot use.
_KINDS = {
    "source": ("a kernel with 'source'", ("entry", "grid", "block", "args"), ("signature", "arrays")),
    "host": ("a 'host: true' function", ("entry", "args"), ("signature", "arrays", "arch", *_GEOMETRY)),
    "library": ("a 'library' function", ("entry", "signature", "args"), ("arrays", *_GEOMETRY, *_COMPILATION)),
    "call": ("a Python 'call'", ("args",), ("entry", "signature", *_GEOMETRY, *_COMPILATION)),
}


def load_kernels(path: Path, ops: Mapping[str, Op], bundled: bool = False) -> list[Kernel]:
    """One kernel for each document and each op that it names. Raises one RigError that lists the file's mistakes."""
    kernels: dict[tuple[str, str], Kernel] = {}
    mistakes = Mistakes()
    for document in documents(read_file(path), path):
        with mistakes:
            for kernel in _kernels(document.table("a manifest", "{name: mine, op: transpose, ...}"), ops, bundled):
                first = kernels.setdefault((kernel.name, kernel.op), kernel)
                if first is not kernel:
                    message = f"duplicate {kernel.op} kernel '{kernel.name}', first at {first.position}; rename one"
                    raise RigError(message, kernel.position_of("name"))
    mistakes.raise_any()
    if not kernels:
        raise RigError("this manifest is empty; give name, op, source, entry, grid, block and args", Position(path))
    return list(kernels.values())


def _kernels(table: Table, ops: Mapping[str, Op], bundled: bool) -> list[Kernel]:
    for key in list(table.keys):
        if not spelt(key, KEYS) and is_aside(table, key, KEYS):
            del table.keys[key], table.values[key]
    given = table.known("a manifest", KEYS)
    table.require("a manifest", given, "name", "op")
    found = {key: _READERS[key](node) for key, node in given.items() if key in _READERS}
    _check_kind(table, given, found.get("host", False))
    if found.get("host") and found.setdefault("backends", ("cpu",)) != ("cpu",):
        raise given["backends"].error("a 'host: true' function runs only on the cpu back end; remove 'backends'")
    if "signature" in given:
        signature = read_signature(given["signature"])
        found |= {"signature": signature.parameters, "returns_status": signature.returns_status}
        if signature.backend:
            found.setdefault("backends", (signature.backend,))
        if "args" in found and len(found["args"]) != len(signature.parameters):
            counts = f"args has {len(found['args'])} values, but the signature takes {len(signature.parameters)}"
            raise given["args"].error(f"{counts}; give one for each parameter")
    conditions = read_conditions(given["where"]) if "where" in given else []
    if "params" in given:
        found["solutions"], inner = _solutions(given["params"].table("params", "{TILE: [16, 32]}"))
        conditions += inner
    if conditions:
        found["where"] = _all_of(conditions)
    positions = {key: node.position for key, node in given.items()}
    names = dict.fromkeys(find_op(each, ops).name for each in words(given["op"], "op"))
    if not names:
        raise given["op"].error("op is empty; name the op that the kernel implements")
    return [Kernel(op=name, position=table.position, positions=positions, bundled=bundled, **found) for name in names]


def _check_kind(table: Table, given: Mapping[str, Node], is_host: bool) -> None:
    kinds = [key for key in given if key in _IMPLEMENTATIONS]
    if not kinds:
        raise table.error("a manifest needs 'source' (CUDA, HIP or C++), 'library' (built) or 'call' (Python)")
    if len(kinds) > 1:
        raise given[kinds[1]].error(f"'{kinds[0]}' and '{kinds[1]}' both say what to run; keep one")
    what, needed, unusable = _KINDS["host" if is_host and kinds == ["source"] else kinds[0]]
    for key in unusable:
        if key in given:
            raise given[key].error(f"{what} has no use for '{key}'; remove it")
    if "plan" in given and kinds == ["source"]:
        # Either the planner binds the launches, or the manifest gives all of the one launch.
        needed = needed[1:] if given.keys() & {"args", *_GEOMETRY} else ()
    table.require(what, given, *needed)


def _solutions(table: Table) -> tuple[tuple[Solution, ...], list[Scalar]]:
    axes, conditions = read_axes(table, _constants())
    if combinations(axes) > MAX_SOLUTIONS:
        raise table.error(f"params can give {MAX_SOLUTIONS:,} solutions; list the useful ones as rows of 'A,B,C:'")
    columns = []
    for axis in axes:
        names = [_identifier(name, "a parameter") for name in axis.names]
        rows: dict[tuple[Any, ...], None] = {}
        for row in axis.rows():
            values = tuple(_parameter(node) for node in row)
            if values in rows:
                raise row[0].error(f"{','.join(names)} has the value {', '.join(map(str, values))} twice; remove one")
            rows[values] = None
        columns.append([tuple(zip(names, values, strict=True)) for values in rows])
    return tuple(dict(pair for row in rows for pair in row) for rows in product(*columns)), conditions


def _parameter(node: Node) -> Any:
    scalar = node.scalar("a parameter", "; for values that move together, name them all in the key, as 'A,B:'")
    value = _constants().value(scalar)
    # Words reach the compiler as typed.
    return scalar.text if isinstance(value, str | tuple) else value


def _constants() -> Scope:
    return Scope({}, set())


def _identifier(name: Scalar, what: str) -> str:
    if not (name.text.isidentifier() and name.text.isascii()):
        raise name.error(f"{name} cannot name {what}; use letters, digits and '_'")
    return name.text


def _all_of(conditions: list[Scalar]) -> Expression:
    texts = [each.expression.text for each in conditions]
    return Expression(texts[0] if len(texts) == 1 else f"({') and ('.join(texts)})", conditions[0].position)


def _supports(node: Node) -> Expression | None:
    conditions = read_conditions(node, "supports")
    return _all_of(conditions) if conditions else None


def _expression(node: Node, what: str) -> Expression:
    """A YAML list is the tuple of its items."""
    if not isinstance(node, Items):
        return node.scalar(what).expression
    texts = [item.scalar(f"each of {what}").expression.text for item in node.items]
    return Expression(", ".join(texts) + "," * (len(texts) == 1) if texts else "()", node.position)


def _dimensions(node: Node, what: str) -> Expression:
    expression = _expression(node, what)
    tree = parse(expression.text)
    if isinstance(tree, ast.Tuple | ast.List) and not 1 <= len(tree.elts) <= 3:
        raise node.error(f"{what} has one to three dimensions, not {len(tree.elts)}")
    return expression


def _arguments(node: Node) -> tuple[Argument, ...]:
    items = node.listed()
    if isinstance(node, Scalar) and isinstance(tree := parse(node.expression.text), ast.Tuple | ast.List):
        items = [node.beside(ast.unparse(part)) for part in tree.elts]
    return tuple(map(_argument, items))


def _argument(node: Node) -> Argument:
    if not isinstance(node, Table):
        return Argument(node.scalar("each of args", "; for an array, write {array: [1, 2], dtype: int32}").expression)
    given = node.known("an argument", ("array", "dtype"))
    node.require("an array argument", given, "array", "dtype")
    return Argument(
        _expression(given["array"], "array"), read_dtype(given["dtype"], _constants(), *BUFFER_DTYPES.values())
    )


def _named(node: Node, what: str, example: str, read: Callable[[Node, str], Any]) -> dict[str, Any]:
    table = node.table(what, example)
    return {_identifier(key, f"an entry of {what}"): read(table.values[name], name) for name, key in table.keys.items()}


def _workspace(node: Node, name: str) -> WorkspaceRequest:
    what = f"the workspace '{name}'"
    table = node.table(what, "{dtype: fp32, size: m * n}")
    given = table.known(what, ("dtype", "size"))
    table.require(what, given, "dtype", "size")
    element = read_dtype(given["dtype"], _constants(), *BUFFER_DTYPES.values())
    return WorkspaceRequest(element, given["size"].scalar("size").expression)


def _storage(node: Node, name: str) -> str:
    return node.scalar(name).choice("storage", ("concat", "stack"))


def _numerics(node: Node) -> Numerics:
    given = node.table("numerics", "{compute: tf32}").known("numerics", ("compute", "partials", "rounding", "acc_bits"))
    found: dict[str, Any] = {
        key: read_dtype(given[key], _constants(), TF32) for key in ("compute", "partials") if key in given
    }
    for key, each in found.items():
        if each.is_integer:
            raise given[key].error(f"{key} takes a floating-point type, such as tf32 or bf16")
    if "rounding" in given:
        found["rounding"] = given["rounding"].scalar("rounding").choice("rounding", ("nearest", "toward_zero"))
    if "acc_bits" in given:
        found["acc_bits"] = _constants().whole(given["acc_bits"], "acc_bits", 1)
        if found["acc_bits"] > 53:
            raise given["acc_bits"].error("acc_bits counts the significant bits that are kept, so it is 53 at most")
    return Numerics(**found)


def _python_name(node: Node, what: str) -> PythonName:
    written = node.scalar(what)
    file, _, name = (part.strip() for part in written.text.replace("::", ":").rpartition(":"))
    if not file.endswith(".py") or not name.isidentifier():
        raise written.error(f"{what} takes a Python file and a name in it, as in impl.py:name, not {written}")
    return PythonName(written.beside(file).file(what), name)


def _options(node: Node) -> tuple[str, ...]:
    options: list[str] = []
    for item in node.listed():
        text = item.scalar("each of options").text
        is_one = isinstance(node, Items) and text.startswith(("-D", "-I")) and not re.search(r"\s--?[A-Za-z]", text)
        try:
            options += [text] if is_one else shlex.split(text)
        except ValueError as error:
            raise item.error(f"cannot split the options {item}: {error}") from None
    return tuple(name + _placed(name, value, node) for name, value in named(options))


def _placed(name: str, value: str, written: Node) -> str:
    """An option's value, with a path taken from the manifest's folder."""
    is_folder = name in (*INCLUDE_FOLDERS, "-L")
    if not is_folder and (name not in ("", *INCLUDED_FILES) or value.startswith("-")):
        return value
    path = Scalar(written.path, written.line, written.column, value).file("options", must_exist=False)
    return str(path) if is_folder or path.is_file() else value


def _folder(node: Node) -> Path:
    path = node.scalar("each of include_dirs").file("include_dirs", must_exist=False)
    if not path.is_dir():
        raise node.error(f"include_dirs: there is no folder {path}; paths start from the manifest's folder")
    return path


def _name(node: Node) -> str:
    name = checked_name(node, "a kernel's name")
    if name == "bundled" or set(name) & set("*?,"):
        raise node.error(f"a case could not pick '{name}' with 'kernels:'; choose a name without * ? or commas")
    return name


def _words(node: Node, what: str) -> tuple[str, ...]:
    return tuple(word.text for word in words(node, what))


# By key, the reader of the Kernel attribute of that name.
_READERS: dict[str, Callable[[Node], Any]] = {
    "name": _name,
    "source": lambda node: node.scalar("source", "; #include the other files from it").file("source"),
    # One that is not built yet fails only the tests that need it.
    "library": lambda node: node.scalar("library").file("library", must_exist=False),
    "call": lambda node: _python_name(node, "call"),
    "plan": lambda node: _python_name(node, "plan"),
    "entry": lambda node: node.scalar("entry", "; for several launches, use 'plan'").text,
    "host": lambda node: node.scalar("host").truth("host"),
    "arrays": lambda node: node.scalar("arrays").choice("arrays", ("native", "torch")),
    "backends": lambda node: read_backends(node, _constants()),
    "arch": lambda node: tuple(word.lower() for word in _words(node, "arch")),
    "supports": _supports,
    "defines": lambda node: _named(node, "defines", "{COLUMNS: n}", _expression),
    "options": _options,
    "include_dirs": lambda node: tuple(map(_folder, node.listed())),
    "compiler": lambda node: node.scalar("compiler").choice("compiler", ("nvcc", "hipcc")),
    "grid": lambda node: _dimensions(node, "grid"),
    "block": lambda node: _dimensions(node, "block"),
    "shared": lambda node: node.scalar("shared").expression,
    "args": _arguments,
    "storage": lambda node: _named(node, "storage", "{a: concat, b: stack}", _storage),
    "workspace": lambda node: _named(node, "workspace", "{partials: {dtype: fp32, size: m * n}}", _workspace),
    "reads": lambda node: _words(node, "reads"),
    "zeroed": lambda node: _words(node, "zeroed"),
    "numerics": _numerics,
}
KEYS = (*_READERS, "op", "params", "where", "signature")
