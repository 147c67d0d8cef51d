"""y = elementwise(x), with its axes in another order."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kernrig.core.data import Expected, Fill, Pass, Pattern
from kernrig.core.dtypes import FP32, INT32
from kernrig.core.errors import FieldError
from kernrig.core.formulas import Array, arithmetic_for
from kernrig.core.kernel import Numerics
from kernrig.core.problem import Problem, View
from kernrig.ops._movement import BIT_PASSES, as_tuple, check_rank, whole_number
from kernrig.ops._ranges import FAR, spanning, wide_fill, wide_pass, within_range
from kernrig.ops.base import Chooser, Field, Op, Question, Statement


class Permute(Op):
    name = "permute"
    fields: tuple[Field, ...] = (
        Field("shape", "sizes", "The lengths of x's 1 to 8 axes."),
        Field("order", "structure", "Which axis of x each axis of y is: [0, 2, 3, 1] as in NumPy, or NCHW->NHWC."),
        Field("strides_in", "sizes", "Element strides by x's axes; 0 broadcasts. Packed if absent.", ()),
        Field("strides_out", "sizes", "Element strides by y's axes. Packed if absent.", ()),
        Field("elementwise", "text", "An expression over x, applied to each element.", "x"),
    )

    def problem(self, statement: Statement) -> Problem:
        shape = as_tuple(statement.fields["shape"])
        check_rank("shape", len(shape))
        order, axes = _order_and_axes(statement, len(shape))
        x = _view(statement, "strides_in", shape)
        y = _view(statement, "strides_out", tuple(shape[axis] for axis in order))
        _check_apart(y)
        text = statement.fields["elementwise"]
        fields = {
            "shape": shape,
            "order": order,
            "strides_in": x.strides,
            "strides_out": y.strides,
            "elementwise": text,
        }
        return self._between(statement, fields, x, y, order, axes)

    def _between(
        self, statement: Statement, fields: dict[str, Any], x: View, y: View, order: Sequence[int], axes: Sequence[str]
    ) -> Problem:
        x_type = statement.dtype_of("x")
        y_type = statement.dtype_of("y", x_type)
        arithmetic = arithmetic_for(x_type, y_type)
        formula = statement.formula("elementwise", fields.get("elementwise", "x"), ("x",), arithmetic)
        elements_read = math.prod(n if stride else min(n, 1) for n, stride in zip(x.shape, x.strides, strict=True))
        return Problem(
            op=self.name,
            fields=fields,
            tensors={
                "x": statement.tensor("x", x_type, "in", [x], axes),
                "y": statement.tensor("y", y_type, "out", [y], [axes[axis] for axis in order]),
            },
            acc=arithmetic,
            flops=0,
            bytes_moved=elements_read * x_type.size + y.size * y_type.size,
            formulas={"elementwise": formula},
            derived={"rank": len(order), "order": tuple(order), "shape": x.shape, "shape_out": y.shape},
        )

    def passes(self, problem: Problem, numerics: Numerics) -> Sequence[Pass]:
        if _is_copy(problem):
            return BIT_PASSES
        x_type, y_type = problem.tensors["x"].dtype, problem.tensors["y"].dtype
        if x_type.is_integer:
            limit = min(x_type.largest + 1, 1 << 12)
            signed, positive = Fill(Pattern.INTEGER, -limit, limit), Fill(Pattern.INTEGER, 1, min(limit, 16))
        else:
            limit = 100 if y_type.is_integer else 4  # small values would mostly round to the same integer
            signed, positive = Fill(Pattern.UNIFORM, -limit, limit), Fill(Pattern.UNIFORM, 0, 2)
        # The second pass keeps log, sqrt and exp finite.
        passes = [Pass("signed values", {"x": (signed,)}), Pass("positive values", {"x": (positive,)})]
        formula = problem.formulas["elementwise"]
        if formula.compared_names or (formula.is_identity and y_type.is_integer and not x_type.is_integer):
            # Zero, integers and halves tell `>` from `>=`, and one way of rounding from another.
            step = 1 if x_type.is_integer else 0.5
            ties = Fill(Pattern.SIGNED_STEPS, 7 / step, step, ends=(0, 0))
            passes.append(Pass("ties", {"x": (ties,)}, derived_only=True))
        if x_type.is_integer and x_type.size == 1:
            return passes
        wide = wide_fill(x_type) if x_type.is_integer else spanning(0.25, min(FAR, x_type.largest))
        return [*passes, wide_pass({"x": (wide,)}, is_exact=problem.acc.is_integer)]

    def reference(self, question: Question) -> Mapping[str, Expected]:
        x, order = question.inputs["x"], question.problem.derived["order"]
        if _is_copy(question.problem):
            return {"y": Expected(bits=question.xp.ascontiguousarray(x.bits.transpose(order)))}
        return {"y": _computed(question, question.xp.ascontiguousarray(x.values.transpose(order)))}

    def suspects(self, question: Question) -> Iterator[tuple[str, str, Array]]:
        xp, problem = question.xp, question.problem
        (x_view,), (y_view,) = problem.tensors["x"].views, problem.tensors["y"].views
        order, x = problem.derived["order"], question.inputs["x"].values
        if not problem.formulas["elementwise"].is_identity:
            yield "y", "the permuted input without `elementwise`", x.transpose(order)
        if not _is_copy(problem):
            x = _computed(question, x).values
        yield "y", "the input copied without permuting", x.reshape(y_view.shape)
        inverse = tuple(order.index(axis) for axis in range(len(order)))
        if inverse != order:
            yield "y", "the input permuted by the inverse order", x.transpose(inverse).reshape(y_view.shape)
        if x_view != View.packed(*x_view.shape):
            memory = xp.full(max(x_view.extent, x_view.size), xp.nan)
            _strided(xp, memory, x_view)[...] = x
            misread = memory[: x_view.size].reshape(x_view.shape)
            yield "y", "the result of reading x as if it were packed", misread.transpose(order)
        if y_view != View.packed(*y_view.shape):
            memory = xp.full(y_view.extent, xp.nan)
            memory[: y_view.size] = x.transpose(order).ravel()
            yield "y", "the result of writing y as if it were packed", _strided(xp, memory, y_view)

    def vary(self, problem: Problem, choose: Chooser) -> dict[str, Any]:
        shape = [choose.size(length) for length in problem.fields["shape"]]
        # Each of many axes may land on a tile's edge, and their product would be far from this problem's size.
        while math.prod(shape) > max(4 * problem.tensors["y"].size, 1 << 16):
            shape[shape.index(max(shape))] //= 2
        order = list(problem.fields["order"])
        if choose.pick([False, True]):
            order = [order.pop(choose.integer(0, len(order) - 1)) for _ in shape]
        strides_in = _spaced(shape, choose)
        if choose.pick([False, False, False, True]):
            strides_in[choose.integer(0, len(shape) - 1)] = 0
        return {
            "shape": shape,
            "order": order,
            "strides_in": strides_in,
            "strides_out": _spaced([shape[axis] for axis in order], choose),
            "elementwise": problem.fields["elementwise"],
        }


def _order_and_axes(statement: Statement, rank: int) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The order as axis numbers, and names for x's axes."""
    given = statement.fields["order"]
    if isinstance(given, str) and "->" in given:
        before, _, after = "".join(given.split()).partition("->")
        if len(set(before)) != len(before) or sorted(before) != sorted(after):
            raise FieldError("order", f"order '{given}' is no permutation: each side needs the same letters, once each")
        if len(before) != rank:
            raise FieldError("order", f"order '{given}' has {len(before)} axes, but shape has {rank}")
        return tuple(map(before.index, after)), tuple(before)
    if isinstance(given, str):
        given = statement.evaluate(given)
    items = given if isinstance(given, list | tuple) else [given]
    numbers = [whole_number(statement, item, ("order", index)) for index, item in enumerate(items)]
    order = tuple(axis + rank if axis < 0 else axis for axis in numbers)
    if sorted(order) != list(range(rank)):
        raise FieldError("order", f"order {numbers} is no permutation: list each of the axes 0 to {rank - 1} once")
    return order, tuple(f"i{axis}" for axis in range(rank))


def _view(statement: Statement, name: str, shape: tuple[int, ...]) -> View:
    strides = as_tuple(statement.fields[name])
    if not strides:
        return View.packed(*shape)
    if len(strides) != len(shape):
        raise FieldError(name, f"{name} has {len(strides)} strides, but shape has {len(shape)} axes")
    return View(shape, strides)


def _check_apart(y: View) -> None:
    """Each stride must step over all that the smaller ones reach."""
    reach = 1
    for stride, axis in sorted((stride, axis) for axis, stride in enumerate(y.strides) if y.shape[axis] > 1):
        if stride < reach and y.size:
            raise FieldError(
                ("strides_out", axis),
                f"strides_out: the output would overlap itself; axis {axis} of y {list(y.shape)} has stride {stride},"
                f" and needs at least {reach}",
            )
        reach += stride * (y.shape[axis] - 1)


def _is_copy(problem: Problem) -> bool:
    return problem.formulas["elementwise"].is_identity and problem.tensors["x"].dtype == problem.tensors["y"].dtype


def _computed(question: Question, x: Array) -> Expected:
    xp, problem = question.xp, question.problem
    x_type, y_type = problem.tensors["x"].dtype, problem.tensors["y"].dtype
    formula = problem.formulas["elementwise"]
    arithmetic = question.numerics.compute or problem.acc
    operand_error = _cast_error(xp, x, arithmetic.roundoff if x_type.precision > arithmetic.precision else 0)
    held_in = arithmetic if question.data.extreme and not arithmetic.is_integer else None
    if held_in:
        operand_error = xp.where(abs(x) > held_in.largest, xp.inf, operand_error)
    values, bound = formula.evaluate(xp, {"x": (x, operand_error)}, arithmetic.roundoff, held_in)
    if not y_type.is_integer and y_type.precision < FP32.precision < arithmetic.precision:
        bound = bound + _cast_error(xp, values, FP32.roundoff)  # narrow types are made from a float
    if y_type.is_integer and not arithmetic.is_integer:
        bound = xp.where(abs(values) <= INT32.largest, bound, xp.inf)  # C leaves the conversion undefined
    values = xp.broadcast_to(values, x.shape)
    return within_range(xp, y_type, values, bound) if question.data.extreme else Expected(values, xp.asarray(bound))


def _cast_error(xp: Any, values: Array, roundoff: float) -> Array:
    return xp.where(xp.isfinite(values), abs(values), 0.0) * roundoff if roundoff else 0.0


def _strided(xp: Any, memory: Array, view: View) -> Array:
    return xp.lib.stride_tricks.as_strided(memory, view.shape, tuple(memory.itemsize * step for step in view.strides))


def _spaced(shape: Sequence[int], choose: Chooser) -> list[int]:
    """Strides that are packed, but for a gap after the slices of at most one axis."""
    axis, gap = choose.integer(0, len(shape) - 1), choose.pick([0, 0, 1, 8])
    strides = [1] * (len(shape) + 1)
    for each, inner_length in reversed(list(enumerate([*shape[1:], 1]))):
        strides[each] = strides[each + 1] * max(inner_length, 1) + gap * (each == axis)
    return strides[:-1]


OP = Permute()
