"""Element-wise expressions. One table gives each function its array form, slope and C form."""

import ast
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

from kernrig.core.dtypes import FP32, FP64, INT32, DType
from kernrig.core.errors import RigError, suggestion
from kernrig.core.expressions import COMPARISONS, parse

Array = Any  # a NumPy or CuPy array
Bounded = tuple[Array, Array]  # float64 values, and how far a right kernel may be from them


def _erf(xp: Any, x: Array) -> Array:
    if xp.__name__ == "numpy":
        return xp.vectorize(math.erf, otypes=[float])(x)
    return xp.ElementwiseKernel("float64 x", "float64 y", "y = erf(x)", "kernrig_erf")(x)


def _sigmoid(xp: Any, x: Array) -> Array:
    return 1 / (1 + xp.exp(-x))


@dataclass(frozen=True)
class _Function:
    array: Callable[[Any, Array], Array]
    slope: Callable[[Any, Array, Array], Array]  # the largest |f'| within `error` of x, as (xp, x, error)
    c: str  # over x, of type T
    # Usual implementations are off by a few roundoffs of this magnitude, as (xp, x, result). None where they are exact.
    magnitude: Callable[[Any, Array, Array], Array] | None = lambda xp, x, y: abs(y)


def _at_most(slope: float) -> Callable[[Any, Array, Array], float]:
    return lambda xp, x, error: slope


def _of_argument(xp: Any, x: Array, y: Array) -> Array:
    return abs(x)  # x times a factor in 0..1 that cancels for negative x


def _of_one(xp: Any, x: Array, y: Array) -> float:
    return 1.0


def _away_from_zero(xp: Any, x: Array, error: Array) -> Array:
    return xp.maximum(abs(x) - error, 1e-300)


_FUNCTIONS = {
    "abs": _Function(lambda xp, x: abs(x), _at_most(1), "x < T(0) ? -x : x + T(0)", None),
    "relu": _Function(lambda xp, x: xp.maximum(x, 0), _at_most(1), "x < T(0) ? T(0) : x", None),
    "exp": _Function(
        lambda xp, x: xp.exp(x), lambda xp, x, error: xp.exp(x + error), "exp(x)", lambda xp, x, y: y * (1 + abs(x) / 4)
    ),
    "log": _Function(
        lambda xp, x: xp.log(x),
        lambda xp, x, error: 1 / _away_from_zero(xp, x, error),
        "log(x)",
        lambda xp, x, y: 1 + abs(y),
    ),
    "sqrt": _Function(
        lambda xp, x: xp.sqrt(x),
        lambda xp, x, error: 1 / xp.sqrt(xp.maximum(_away_from_zero(xp, x, error), error)),
        "sqrt(x)",
    ),
    "tanh": _Function(lambda xp, x: xp.tanh(x), _at_most(1), "tanh(x)", _of_one),
    "erf": _Function(_erf, _at_most(1.13), "erf(x)", _of_one),
    "sigmoid": _Function(_sigmoid, _at_most(0.25), "kernrig_over_one_plus_exp(T(1), -x)", _of_one),
    "silu": _Function(
        lambda xp, x: x * _sigmoid(xp, x), _at_most(1.1), "kernrig_over_one_plus_exp(x, -x)", _of_argument
    ),
    "gelu": _Function(
        lambda xp, x: 0.5 * x * (1 + _erf(xp, x * math.sqrt(0.5))),
        _at_most(1.13),
        "T(0.5) * x * (T(1) + erf(x * T(0.7071067811865476)))",
        _of_argument,
    ),
    "gelu_tanh": _Function(
        lambda xp, x: 0.5 * x * (1 + xp.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))),
        _at_most(1.13),
        "kernrig_over_one_plus_exp(x, x * (T(-1.5957691216057308) + T(-0.07135481627260025) * x * x))",
        _of_argument,
    ),
}
_PICKS = {"min": ("minimum", "<"), "max": ("maximum", ">")}
_OPERATORS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_TESTS: dict[type, str] = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_INTEGRAL_FUNCTIONS = ("abs", "relu", *_PICKS)
_FUNCTION_ROUNDOFFS = 8
_MAX_POWER = 8

_DECLARATION = "template <class T> __host__ __device__ inline T kernrig_"
C_FUNCTIONS = "\n".join(
    [
        '#include "kernrig/formulas.h"',
        *(f"{_DECLARATION}{name}(T x) {{ return {function.c}; }}" for name, function in _FUNCTIONS.items()),
        *(f"{_DECLARATION}{name}(T x, T y) {{ return y {test} x ? y : x; }}" for name, (_, test) in _PICKS.items()),
        f"{_DECLARATION}power(T x, int n) {{ T y = x; while (--n) y *= x; return y; }}",
    ]
)


def arithmetic_for(*operands: DType) -> DType:
    """The type in which kernels evaluate a formula over operands of these types."""
    if all(each.is_integer for each in operands):
        return INT32
    return FP64 if FP64 in operands else FP32


@lru_cache(maxsize=4096)
def _canonical(text: str) -> str:
    return ast.unparse(parse(text))


@dataclass(frozen=True)
class Formula:
    """Checked when made, with a RigError. `parameters` are its macro's, in order."""

    text: str
    parameters: tuple[str, ...]
    arithmetic: DType = FP32  # see arithmetic_for

    def __post_init__(self) -> None:
        if not self.is_identity:
            self._c(parse(self.text))

    @property
    def canonical(self) -> str:
        """The text with uniform spacing, so that retyping it does not start a new history."""
        return _canonical(self.text)

    @property
    def is_identity(self) -> bool:
        return self.canonical == self.parameters[0]

    @property
    def names(self) -> set[str]:
        return {node.id for node in ast.walk(parse(self.text)) if isinstance(node, ast.Name)} & set(self.parameters)

    @property
    def compared_names(self) -> set[str]:
        """Those on which a choice depends."""
        tests = (node for node in ast.walk(parse(self.text)) if isinstance(node, ast.Compare))
        return {node.id for test in tests for node in ast.walk(test) if isinstance(node, ast.Name)} & self.names

    def macro(self, name: str) -> tuple[str, str]:
        """Head and body for #define. The identity keeps its argument's type, so that copies stay bit for bit."""
        body = f"({self.parameters[0]})" if self.is_identity else self._c(parse(self.text))
        return f"{name}({', '.join(self.parameters)})", body

    def _c(self, node: ast.expr) -> str:
        c_type = {INT32: "int", FP32: "float", FP64: "double"}[self.arithmetic]
        wrapping = "(unsigned)" if self.arithmetic.is_integer else ""  # compilers assume that an int never overflows
        match node:
            case ast.Constant(value=int() | float() as value) if abs(value) <= self.arithmetic.largest:
                self._require_floats(node, value != int(value))
                return f"(({c_type}){int(value) if self.arithmetic.is_integer else float(value)!r})"
            case ast.Name(id=name):
                if name not in self.parameters:
                    raise RigError(f"unknown name '{name}' in '{self.text}'; {suggestion(name, self.parameters)}")
                return f"(({c_type})({name}))"
            case ast.UnaryOp(op=ast.USub()):
                return f"(-{self._c(node.operand)})"
            case ast.BinOp(op=ast.Pow(), right=ast.Constant(value=int() as power)) if 1 <= power <= _MAX_POWER:
                return f"(({c_type})kernrig_power({wrapping}{self._c(node.left)}, {int(power)}))"
            case ast.BinOp() if type(node.op) in _OPERATORS:
                self._require_floats(node, isinstance(node.op, ast.Div))
                return f"(({c_type})({wrapping}{self._c(node.left)} {_OPERATORS[type(node.op)]} {self._c(node.right)}))"
            case ast.IfExp(test=ast.Compare(left=left, ops=[test], comparators=[right])) if type(test) in _TESTS:
                condition = f"{self._c(left)} {_TESTS[type(test)]} {self._c(right)}"
                return f"({condition} ? {self._c(node.body)} : {self._c(node.orelse)})"
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                if name not in _FUNCTIONS and name not in _PICKS:
                    raise RigError(f"unknown function '{name}'; {suggestion(name, [*_FUNCTIONS, *_PICKS])}")
                if len(node.args) != 1 + (name in _PICKS):
                    raise RigError(f"{name} takes {'two arguments' if name in _PICKS else 'one argument'}")
                self._require_floats(node, name not in _INTEGRAL_FUNCTIONS)
                return f"kernrig_{name}({', '.join(map(self._c, node.args))})"
        raise RigError(f"'{ast.unparse(node)}' is not allowed in an element-wise expression")

    def _require_floats(self, node: ast.expr, needs_floats: bool) -> None:
        if needs_floats and self.arithmetic.is_integer:
            raise RigError(f"'{ast.unparse(node)}' has no integer result; give the output a floating-point dtype")

    def evaluate(
        self, xp: Any, operands: Mapping[str, Bounded], roundoff: float | None = None, held_in: DType | None = None
    ) -> Bounded:
        """The float64 result and its bound: the operands' errors carried through, and each step's own rounding.

        An infinite bound marks a result on which right kernels differ, such as relu(NaN), or one with a step that
        overflows the type that it is `held_in`.
        """
        unit = self.arithmetic.roundoff if roundoff is None else roundoff
        return self._evaluate(_Evaluation(xp, operands, unit, held_in or self.arithmetic))

    def _evaluate(self, evaluation: "_Evaluation") -> Bounded:
        xp, (value, error) = evaluation.xp, evaluation.of(parse(self.text), is_last=True)
        return value, xp.where(xp.isnan(error), 0.0, error) if hasattr(error, "shape") else error

    def on_numbers(self, numbers: Iterable[float]) -> tuple[list[float], list[float]]:
        """Values and bounds of a formula of one parameter, with no limit on range."""
        import numpy as np  # collection makes formulas and should not pay for NumPy

        operand = np.array(list(numbers), float)
        evaluation = _Evaluation(np, {self.parameters[0]: (operand, 0.0)}, self.arithmetic.roundoff, FP64)
        with np.errstate(all="ignore"):
            values, errors = self._evaluate(evaluation)
        return np.broadcast_to(values, operand.shape).tolist(), np.broadcast_to(errors, operand.shape).tolist()


def _is_power_of_two(node: ast.expr) -> bool:
    match node:
        case ast.UnaryOp():
            return _is_power_of_two(node.operand)
        case ast.Constant(value=int() | float() as value):
            return math.frexp(value)[0] == 0.5
    return False


def _wrapped(x: Array) -> Array:
    return (x + 2.0**31) % 2.0**32 - 2.0**31


def _wrapped_product(x: Array, y: Array) -> Array:
    """By halves, since the whole product would not fit a float64's mantissa."""
    low = y % 2.0**16
    return _wrapped(x * low + x * ((y - low) / 2.0**16) % 2.0**16 * 2.0**16)


@dataclass(frozen=True)
class _Evaluation:
    xp: Any
    operands: Mapping[str, Bounded]
    unit: float
    held_in: DType  # whose range each step has

    def of(self, node: ast.expr, is_last: bool = False) -> Bounded:
        value, error = self._unlimited(node)
        if isinstance(node, ast.Name | ast.Constant):
            return value, error
        if self.held_in.is_integer:
            return _wrapped(value), error
        xp, magnitude, tiny = self.xp, abs(value), self.held_in.smallest_normal
        error = error + xp.where((magnitude < tiny) & (magnitude > 0), tiny, 0.0)  # it may be flushed
        if is_last:
            return value, error
        # A step that overflows is infinite as the formula is written, and finite in a kernel that rearranges it.
        return value, xp.where(xp.isfinite(value) & (magnitude + error > self.held_in.largest), math.inf, error)

    def _unlimited(self, node: ast.expr) -> Bounded:
        match node:
            case ast.Constant(value=int() | float() as value):
                return self.xp.asarray(float(value)), 0.0
            case ast.Name():
                return self.operands[node.id]
            case ast.UnaryOp():
                result, error = self.of(node.operand)
                return -result, error
            case ast.BinOp():
                return self._binary(node)
            case ast.IfExp():
                return self._conditional(node)
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, [self.of(argument) for argument in node.args])
        raise AssertionError(ast.dump(node))

    def _settled(self, value: Array, error: Array, *operand_errors: Array) -> Bounded:
        """NaN and infinity are exact, unless an operand was already open."""
        is_open = self.xp.asarray(sum(each == math.inf for each in operand_errors) > 0)  # CuPy takes no bare bool
        return value, self.xp.where(is_open, math.inf, self.xp.where(self.xp.isfinite(value * 0 + error), error, 0.0))

    def _binary(self, node: ast.BinOp) -> Bounded:
        (x, dx), (y, dy) = self.of(node.left), self.of(node.right)
        # Twice the unit, since kernels may reassociate, and constants are rounded too.
        rounding = 2 * self.unit
        match node.op:
            case ast.Add() | ast.Sub():
                value = x + y if isinstance(node.op, ast.Add) else x - y
                error = dx + dy + rounding * (abs(x) + abs(y))
            case ast.Mult() if self.held_in.is_integer:
                value, error = _wrapped_product(x, y), 0.0
            case ast.Pow() if self.held_in.is_integer:
                value, error = reduce(_wrapped_product, [x] * int(y)), 0.0
            case ast.Mult():
                value = x * y
                is_exact = _is_power_of_two(node.left) or _is_power_of_two(node.right)
                error = dx * abs(y) + dy * (abs(x) + dx) + (0.0 if is_exact else rounding * abs(value))
            case ast.Div():
                value = x / y
                error = (dx + abs(value) * dy) / _away_from_zero(self.xp, y, dy)
                error = error + (0.0 if _is_power_of_two(node.right) else 2 * rounding * abs(value))
            case _:
                value = x**y
                error = y * ((abs(x) + dx) ** (y - 1) * dx + rounding * abs(value))
        return self._settled(value, error, dx, dy)

    def _conditional(self, node: ast.IfExp) -> Bounded:
        assert isinstance(node.test, ast.Compare)
        (x, dx), (y, dy) = self.of(node.test.left), self.of(node.test.comparators[0])
        (yes, d_yes), (no, d_no) = self.of(node.body), self.of(node.orelse)
        taken = COMPARISONS[type(node.test.ops[0])](x, y)
        # A constant is rounded before it is compared.
        doubt = dx + dy + self.unit * self.xp.where(x == y, 0.0, abs(y))
        either = abs(yes - no) + d_yes + d_no
        either = self.xp.where(self.xp.isnan(either), math.inf, either)
        error = self.xp.where((abs(x - y) < doubt) | (doubt == math.inf), either, self.xp.where(taken, d_yes, d_no))
        return self.xp.where(taken, yes, no), error

    def _call(self, name: str, arguments: list[Bounded]) -> Bounded:
        xp, (x, dx) = self.xp, arguments[0]
        if name in _PICKS:
            y, dy = arguments[1]
            value = getattr(xp, _PICKS[name][0])(x, y)
            return value, xp.where(xp.isnan(value), math.inf, xp.maximum(dx, dy))
        function = _FUNCTIONS[name]
        value = function.array(xp, x)
        error = function.slope(xp, x, dx) * dx
        if function.magnitude:
            error = error + _FUNCTION_ROUNDOFFS * self.unit * function.magnitude(xp, x, value)
        value, error = self._settled(value, error, dx)
        # Implementations differ on relu(NaN), on gelu(-inf), and where the argument may be either side of the domain.
        is_open = xp.isnan(value) & ((name == "relu") | xp.isinf(x) | (abs(x) < dx))
        return value, xp.where(is_open, math.inf, error)
