"""The expression language: a checked subset of Python's syntax, evaluated without `eval`."""

import ast
import operator
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import accumulate, repeat
from typing import Any, NoReturn

from kernrig.core.dtypes import DTYPES
from kernrig.core.errors import Position, RigError, suggestion
from kernrig.core.integers import cdiv
from kernrig.core.target import BACKENDS

MAX_LENGTH = 2000
MAX_DEPTH = 64
MAX_BITS = 256
ATTRIBUTES = ("dtype", "itemsize", "offset", "size")

Scope = Mapping[str, Any]
_Evaluator = Callable[[Scope], Any]


class PerGroup(tuple[Any, ...]):
    """One value for each group. Operators apply to each, and as a condition it must hold for all."""

    __slots__ = ()


class _Undefined:
    """A division by zero. It fails only if used, so that `k > 0 and n % k == 0` holds group by group."""

    def fail(self, *others: object) -> NoReturn:
        raise ZeroDivisionError("division by zero")

    __bool__ = __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __neg__ = __pos__ = __abs__ = __add__ = __radd__ = fail


class OneGroup:
    """A scope in which per-group names stand for one group's values."""

    def over_all(self, text: str, reduce: Callable[[PerGroup], Any], value: _Evaluator) -> Any:
        """What `reduce` makes of every group's `value`. `text` spells that."""
        raise NotImplementedError


def holds(value: Any) -> bool:
    return all(value) if isinstance(value, PerGroup) else bool(value)


def _for_each(function: Callable[..., Any], *values: Any) -> Any:
    def for_one(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except ZeroDivisionError:
            return _Undefined()

    if PerGroup not in map(type, values):
        return for_one(*values)
    return PerGroup(map(for_one, *(value if isinstance(value, PerGroup) else repeat(value) for value in values)))


def _defined(value: Any) -> Any:
    if _Undefined in map(type, _listed(value)):
        _Undefined().fail()
    return value


def _numeric(function: Callable[[Any, Any], Any], grows_with_right: bool = False) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        for value in (left, right):
            if not isinstance(value, int | float):
                raise TypeError(f"{_defined(value)!r:.60} is not a number")
        if grows_with_right and right > MAX_BITS:
            raise OverflowError("the result is too large")
        result = function(left, right)
        if isinstance(result, complex):
            raise ValueError("the result is not a real number")
        if isinstance(result, int) and result.bit_length() > MAX_BITS:
            raise OverflowError("the result is too large")
        return result

    return apply


def _extreme(pick: Callable[..., Any]) -> Callable[..., Any]:
    def apply(first: Any, *others: Any) -> Any:
        if others:
            return _for_each(pick, first, *others)
        return pick(_listed(first))

    return apply


def _listed(value: Any) -> Iterable[Any]:
    return value if isinstance(value, tuple | list) else (value,)


_ceiling_division = _numeric(cdiv)

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "cdiv": lambda left, right: _for_each(_ceiling_division, left, right),
    "min": _extreme(min),
    "max": _extreme(max),
    "abs": lambda value: _for_each(abs, value),
    "sum": lambda values: sum(_listed(values)),
    "cumsum": lambda values: PerGroup(accumulate(_listed(values), _BINARY[ast.Add])),
    "len": lambda values: len(values),
    "all": lambda values: all(_listed(values)),
    "any": lambda values: any(_listed(values)),
}
_REDUCTIONS = ("min", "max", "sum", "len", "all", "any")
_BINARY: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: _numeric(operator.add),
    ast.Sub: _numeric(operator.sub),
    ast.Mult: _numeric(operator.mul),
    ast.Div: _numeric(operator.truediv),
    ast.FloorDiv: _numeric(operator.floordiv),
    ast.Mod: _numeric(operator.mod),
    ast.Pow: _numeric(operator.pow, grows_with_right=True),
    ast.LShift: _numeric(operator.lshift, grows_with_right=True),
    ast.RShift: _numeric(operator.rshift),
    ast.BitAnd: _numeric(operator.and_),
    ast.BitOr: _numeric(operator.or_),
}
COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_UNARY: dict[type, Callable[[Any], Any]] = {ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Not: operator.not_}
_CONSTANTS = {"true": True, "false": False}
SWITCHES = {"yes": True, "on": True, "no": False, "off": False}  # unless something has that name, as an offset may
_SYNTAX_HINTS = (
    (r"&&|\|\||!(?!=)", "write 'and', 'or' and 'not'"),
    (r"\?.*:", "write 'x if condition else y'"),
    (r"^\d+:\d", "a range is first..last..step, under 'sweep:'"),
    (r"\d,0\d\d\b|\d['\s]\d{3}\b", "write a number with no comma or space, as 1024 or 1_024"),
    (r"^\d+([x\N{MULTIPLICATION SIGN}]\d+)+$", "write a list as [4, 16], or a product with '*'"),
    (r"\b\d+ ?[A-Za-z]\w*$|\b\d+[A-Za-z]", "numbers take no units, and a product needs '*', as in 4*1024"),
    (r"[^=!<>]=[^=]", "compare with '=='"),
)


@lru_cache(maxsize=4096)
def parse(text: str) -> ast.expr:
    """The syntax tree of a size expression or an element-wise one, within the limits."""
    if len(text) > MAX_LENGTH:
        raise RigError(f"an expression can have {MAX_LENGTH} characters; this one has {len(text)}")
    try:
        with warnings.catch_warnings(action="ignore"):  # about Python's own future, such as on '\d'
            tree = ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        hint = next((hint for pattern, hint in _SYNTAX_HINTS if re.search(pattern, text)), None)
        cause = hint or getattr(error, "msg", None) or "it nests too deep"
        raise RigError(f"cannot read the expression '{text[:200]}': {cause}") from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return tree
    raise RigError(f"an expression can nest {MAX_DEPTH} deep; name its parts under `vars`")


def _caseless(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_caseless, value))
    return value.lower() if type(value) is str else value


def _compare(test: ast.cmpop, left: Any, right: Any) -> Any:
    left, right = _caseless(left), _caseless(right)  # as files are read: rcr is RCR
    if isinstance(test, ast.In | ast.NotIn):
        if isinstance(right, str) and type(left) is not str:
            right = (right,)  # ("fp16") is a string, and its writer meant a list of one
        return _for_each(lambda value: (value in right) == isinstance(test, ast.In), left)
    return _for_each(COMPARISONS[type(test)], left, right)


def _connect(is_and: bool, parts: Iterable[Any]) -> Any:
    """`and` or `or` over values that are computed only as far as needed."""
    result: Any = is_and
    for part in parts:
        result = _for_each(lambda left, right: (left and right) if is_and else (left or right), result, part)
        if not isinstance(result, PerGroup | _Undefined) and bool(result) != is_and:
            break
    return result


def _reduced(text: str, function: Callable[[Any], Any], part: _Evaluator, scope: Scope) -> Any:
    value = part(scope)
    if isinstance(scope, OneGroup) and not isinstance(value, tuple | str):
        return scope.over_all(text, function, part)
    return function(value)


def _lookup(name: str, scope: Scope) -> Any:
    if name in scope:
        return scope[name]
    if name.lower() in scope:  # M for m
        return scope[name.lower()]
    if name.lower() in SWITCHES:
        return SWITCHES[name.lower()]
    hint = f'for the word itself, write "{name}"' if name in (*DTYPES, *BACKENDS) else suggestion(name, scope)
    raise RigError(f"unknown name '{name}'; {hint}")


def _build(node: ast.expr, names: set[str]) -> _Evaluator:
    match node:
        case ast.Constant(value=int() | float() | str() as value):
            return lambda scope: value
        case ast.Name(id=name) if name in _CONSTANTS:
            return lambda scope: _CONSTANTS[name]
        case ast.Name():
            pass
        case ast.Attribute(value=ast.Name(), attr=attribute) if attribute in ATTRIBUTES:
            pass
        case _:
            return _build_compound(node, names)
    name = ast.unparse(node)
    names.add(name)
    return lambda scope: _lookup(name, scope)


def _build_compound(node: ast.expr, names: set[str]) -> _Evaluator:
    def build(*children: ast.expr) -> list[_Evaluator]:
        return [_build(child, names) for child in children]

    match node:
        case ast.Tuple(elts=items) | ast.List(elts=items):
            parts = build(*items)
            return lambda scope: tuple(part(scope) for part in parts)
        case ast.BinOp() if type(node.op) in _BINARY:
            binary, (left, right) = _BINARY[type(node.op)], build(node.left, node.right)
            return lambda scope: _for_each(binary, left(scope), right(scope))
        case ast.UnaryOp() if type(node.op) in _UNARY:
            unary, (operand,) = _UNARY[type(node.op)], build(node.operand)
            return lambda scope: _for_each(unary, operand(scope))
        case ast.BoolOp():
            is_and, parts = isinstance(node.op, ast.And), build(*node.values)
            return lambda scope: _connect(is_and, (part(scope) for part in parts))
        case ast.Compare(ops=tests) if not any(isinstance(test, ast.Is | ast.IsNot) for test in tests):
            parts = build(node.left, *node.comparators)
            links = list(zip(tests, parts, parts[1:], strict=False))
            return lambda scope: _connect(True, (_compare(test, a(scope), b(scope)) for test, a, b in links))
        case ast.IfExp():
            condition, yes, no = build(node.test, node.body, node.orelse)

            def choose(scope: Scope) -> Any:
                test = condition(scope)
                if isinstance(test, PerGroup | _Undefined):
                    return _for_each(lambda each, a, b: a if each else b, test, yes(scope), no(scope))
                return yes(scope) if test else no(scope)

            return choose
        case ast.Subscript():
            sequence, index = build(node.value, node.slice)
            return lambda scope: sequence(scope)[index(scope)]
        case ast.Call(func=ast.Name(id=name), keywords=[]):
            if name not in _FUNCTIONS:
                raise RigError(f"unknown function '{name}'; {suggestion(name, _FUNCTIONS)}")
            function, parts = _FUNCTIONS[name], build(*node.args)
            if name in _REDUCTIONS and len(parts) == 1:
                return partial(_reduced, ast.unparse(node), function, parts[0])
            return lambda scope: function(*(part(scope) for part in parts))
        case ast.BinOp(op=ast.BitXor()):
            raise RigError(f"'^' is not a power in '{ast.unparse(node)}'; write '**'")
        case ast.Attribute():
            raise RigError(f"cannot use '{ast.unparse(node)}': a tensor has only {', '.join(ATTRIBUTES)}")
    raise RigError(f"'{ast.unparse(node)}' is not allowed in an expression")


@lru_cache(maxsize=4096)
def _compiled(text: str) -> tuple[_Evaluator, frozenset[str]]:
    names: set[str] = set()
    return _build(parse(text), names), frozenset(names)


@dataclass(frozen=True)
class Expression:
    """Checked when made. Every error is a RigError at `position`."""

    text: str
    position: Position | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        try:
            _compiled(self.text)
        except RigError as error:
            raise RigError(error.message, self.position) from None

    @property
    def names(self) -> frozenset[str]:
        return _compiled(self.text)[1]

    def __call__(self, scope: Scope) -> Any:
        try:
            return _defined(_compiled(self.text)[0](scope))
        except RigError as error:
            if error.position:
                raise
            within = "" if self.text in self.names else f"in '{self.text}': "
            raise RigError(within + error.message, self.position) from None
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            cause = re.sub(r"^\S*(<lambda>|apply)\(\)", "a function", str(error))
            raise RigError(f"cannot evaluate '{self.text}': {cause}", self.position) from None
