"""From a case's fields to the tensors of a GEMM."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from kernrig.core.dtypes import FP32, FP64, INT32, DType
from kernrig.core.errors import FieldError, suggestion
from kernrig.core.formulas import Formula, arithmetic_for
from kernrig.core.integers import cdiv
from kernrig.core.problem import Problem, Tensor, View
from kernrig.ops.base import Chooser, Field, Statement

_AXES = {"a": "mk", "b": "kn", "c": "mn"}
_NAMED_BLOCKS = {"tensor": (0, 0), "row": (1, 0), "column": (0, 1)}
_D_SHAPES = ("n", "m", "mn")


def _layout(text: str) -> str:
    if not re.fullmatch("[RC]{3}", text.upper()):
        raise FieldError("layout", f"layout '{text}' needs three letters, R or C for each of A, B and C, such as RCR")
    return text.upper()


def _contiguous_axis(operand: str, layout: str) -> str:
    return _AXES[operand][layout["abc".index(operand)] == "R"]


def _packed(operand: str) -> Callable[[Mapping[str, Any]], int]:
    return lambda fields: int(fields[_contiguous_axis(operand, _layout(fields["layout"]))])


def declare(grouped: bool) -> tuple[Field, ...]:
    return (
        Field("m", "size", "rows of A and C", per_group=grouped),
        Field("n", "size", "columns of B and C", per_group=grouped),
        Field("k", "size", "columns of A, rows of B", per_group=grouped),
        *(
            Field(f"stride_{name}", "size", f"leading dimension of {name.upper()}", -1, grouped, _packed(name))
            for name in _AXES
        ),
        Field("layout", "text", "R (row-major) or C (column-major) for each of A, B and C", "RRR"),
        Field("alpha", "number", "factor on the product", 1),
        Field("beta", "number", "factor on the old C, which is an input unless this is 0", 0),
        Field("ds", "structure", "extra inputs d0, d1, ...: a list of {shape: n, m or mn, dtype: }", ()),
        Field("a_op", "text", "element-wise expression of a", "a"),
        Field("b_op", "text", "element-wise expression of b", "b"),
        Field("epilogue", "text", "element-wise expression of acc, d0, d1, ...; by default their sum", ""),
        Field("scales", "structure", "by operand: tensor, row, column or {block: [rows, columns]}", None),
    )


def _matrix(rows: int, columns: int, order: str, stride: int | None = None) -> View:
    if order == "R":
        return View((rows, columns), (columns if stride is None else stride, 1))
    return View((rows, columns), (1, rows if stride is None else stride))


def _operand_views(name: str, layout: str, groups: Mapping[str, tuple[int, ...]], grouped: bool) -> list[View]:
    strides, contiguous = groups[f"stride_{name}"], _contiguous_axis(name, layout)
    for group, (stride, length) in enumerate(zip(strides, groups[contiguous], strict=True)):
        if stride < length:
            where = f" in group {group}" if grouped else ""
            raise FieldError(
                (f"stride_{name}", group),
                f"stride_{name} = {stride} is below {contiguous} = {length}{where}, so in layout {layout} "
                f"{name.upper()} would overlap itself; give {length} or more, or leave it out for packed",
            )
    rows, columns = (groups[axis] for axis in _AXES[name])
    order = layout["abc".index(name)]
    return [_matrix(row, column, order, stride) for row, column, stride in zip(rows, columns, strides, strict=True)]


def _extra_inputs(statement: Statement, default: DType) -> list[tuple[str, DType]]:
    given = statement.fields["ds"] or ()
    if not isinstance(given, list | tuple):
        raise FieldError("ds", "ds is a list, such as [{shape: n}, {shape: mn, dtype: fp32}]")
    found = []
    for index, entry in enumerate(given):
        keys = entry if isinstance(entry, Mapping) else {"shape": entry}
        keys = {str(key).lower(): value for key, value in keys.items()}
        for key in keys.keys() - {"shape", "dtype"}:
            raise FieldError(("ds", index, key), f"unknown key '{key}' in ds; {suggestion(key, ('shape', 'dtype'))}")
        shape = re.sub("[^a-z]", "", str(keys.get("shape")).lower())
        if shape not in _D_SHAPES:
            raise FieldError(("ds", index, "shape"), "the shape of an entry of ds is n, m or mn")
        named = statement.dtype_named(("ds", index, "dtype"), keys["dtype"]) if "dtype" in keys else None
        found.append((shape, named or statement.dtypes.get(f"d{index}", default)))
    return found


def _scale_block(statement: Statement, operand: str, given: Any) -> tuple[int, int]:
    if isinstance(given, str) and given.lower() in _NAMED_BLOCKS:
        return _NAMED_BLOCKS[given.lower()]
    match given:
        case {"block": [rows, columns], **rest} if not rest:
            rows, columns = statement.evaluate(rows), statement.evaluate(columns)
            if all(length == int(length) and length > 0 for length in (rows, columns)):
                return int(rows), int(columns)
    raise FieldError(("scales", operand), "scales are tensor, row, column or {block: [rows, columns]} of sizes over 0")


def _scale_blocks(statement: Statement) -> dict[str, tuple[int, int]]:
    given = statement.fields["scales"] or {}
    if not isinstance(given, Mapping) or "block" in given:
        given = {"a": given, "b": given}
    for key in given:
        if str(key).lower() not in ("a", "b"):
            raise FieldError(("scales", key), f"scales go by operand, a or b, not '{key}'")
    return dict(sorted((key.lower(), _scale_block(statement, key, value)) for key, value in given.items()))


def _scale_view(view: View, block: tuple[int, int]) -> View:
    return View.packed(*(cdiv(length, step) if step else 1 for length, step in zip(view.shape, block, strict=True)))


def _accumulator(statement: Statement, a: DType, b: DType) -> DType:
    usual = arithmetic_for(a, b)
    acc = statement.dtypes.get("acc", usual)
    if acc.is_integer and (acc != INT32 or not usual.is_integer):
        raise FieldError(("dtype", "acc"), f"{a} times {b} cannot accumulate in {acc}; use {usual}")
    return acc


def _check_integer_output(tensors: Mapping[str, Tensor], acc: DType, fields: Mapping[str, Any]) -> None:
    fractional = [name for name, tensor in tensors.items() if not tensor.dtype.is_integer]
    fractional += [name for name in ("alpha", "beta") if fields[name] != int(fields[name])]
    if fractional or not acc.is_integer:
        culprit = fractional[0] if fractional else "acc"
        raise FieldError(
            culprit if culprit in ("alpha", "beta") else "dtype",
            f"c is {tensors['c'].dtype} but {culprit} is not an integer, so the result is not defined; "
            "give c a floating-point dtype",
        )


def _formulas(statement: Statement, tensors: Mapping[str, Tensor], acc: DType, d_count: int) -> dict[str, Formula]:
    formulas = {
        f"{name}_op": statement.formula(
            f"{name}_op", statement.fields[f"{name}_op"], [name], arithmetic_for(tensors[name].dtype)
        )
        for name in "ab"
    }
    parameters = ["acc", *(f"d{index}" for index in range(d_count))]
    arithmetic = INT32 if tensors["c"].dtype.is_integer else FP64 if acc == FP64 else FP32
    text = statement.fields["epilogue"] or " + ".join(parameters)
    formulas["epilogue"] = statement.formula("epilogue", text, parameters, arithmetic)
    for unused in sorted(set(parameters) - formulas["epilogue"].names):
        raise FieldError("epilogue", f"the epilogue '{text}' does not use {unused}")
    return formulas


def resolve(op: str, grouped: bool, statement: Statement) -> Problem:
    given = statement.fields
    layout = _layout(given["layout"])
    sizes = ("m", "n", "k", "stride_a", "stride_b", "stride_c")
    groups = {name: given[name] if grouped else (given[name],) for name in sizes}
    views = {name: _operand_views(name, layout, groups, grouped) for name in _AXES}
    a = statement.dtype_of("a", statement.dtype_of("b"))
    b, c = statement.dtype_of("b", a), statement.dtype_of("c", a)
    acc = _accumulator(statement, a, b)
    ds, blocks = _extra_inputs(statement, c), _scale_blocks(statement)

    listed = [statement.tensor("a", a, "in", views["a"], "mk"), statement.tensor("b", b, "in", views["b"], "kn")]
    for index, (shape, d) in enumerate(ds):
        if shape == "mn":
            d_views = [_matrix(m, n, layout[2]) for m, n in zip(groups["m"], groups["n"], strict=True)]
        else:
            d_views = [View.packed(length) for length in groups[shape]]
        listed.append(statement.tensor(f"d{index}", d, "in", d_views, shape))
    for name, block in blocks.items():
        scale_views = [_scale_view(view, block) for view in views[name]]
        scale = statement.dtypes.get(f"scale_{name}", FP32)
        listed.append(statement.tensor(f"scale_{name}", scale, "in", scale_views, _AXES[name]))
    listed.append(statement.tensor("c", c, "inout" if given["beta"] else "out", views["c"], "mn"))
    tensors = {tensor.name: tensor for tensor in listed}
    if c.is_integer:
        _check_integer_output(tensors, acc, given)

    formulas = _formulas(statement, tensors, acc, len(ds))
    fields = {**given, "layout": layout, "ds": tuple(shape for shape, _ in ds), "scales": blocks}
    fields |= {name: formula.canonical for name, formula in formulas.items()}
    fields |= {name: int(given[name]) for name in ("alpha", "beta") if given[name] == int(given[name])}
    if grouped:
        fields["count"] = len(groups["m"])
    flops = sum(2 * m * n * k for m, n, k in zip(groups["m"], groups["n"], groups["k"], strict=True))
    moved = sum(tensor.size * tensor.dtype.size * (1 + (tensor.role == "inout")) for tensor in listed)
    return Problem(op, fields, tensors, acc, flops, moved, grouped, formulas)


def _vary_group(problem: Problem, layout: str, choose: Chooser) -> dict[str, int]:
    m, k = problem.tensors["a"].views[0].shape
    group = {"m": choose.size(m), "n": choose.size(problem.tensors["c"].views[0].shape[1]), "k": choose.size(k)}
    for name in _AXES:
        length = group[_contiguous_axis(name, layout)]
        if padding := choose.pick((0, 0, -length % 16, 16, 1, 3)):
            group[f"stride_{name}"] = length + padding
    return group


def vary(problem: Problem, choose: Chooser) -> dict[str, Any]:
    given = problem.fields
    layout = choose.pick((given["layout"], *(a + b + c for a in "RC" for b in "RC" for c in "RC")))
    usual = {"alpha": 1, "beta": 0, "a_op": "a", "b_op": "b", "epilogue": "acc"}
    fields = {"layout": layout, **{name: given[name] for name, value in usual.items() if given[name] != value}}
    if given["ds"]:
        fields["ds"] = [{"shape": shape} for shape in given["ds"]]
    if given["scales"]:
        names = {block: name for name, block in _NAMED_BLOCKS.items()}
        fields["scales"] = {key: names.get(block, {"block": list(block)}) for key, block in given["scales"].items()}
    if not problem.grouped:
        return fields | _vary_group(problem, layout, choose)
    return fields | {"groups": [_vary_group(problem, layout, choose) for _ in range(choose.integer(1, 5))]}
