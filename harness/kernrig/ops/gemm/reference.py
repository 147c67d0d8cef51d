"""The right answer of a GEMM, and how far from it a right kernel can be."""

import math
from collections.abc import Iterator

from kernrig.core.data import Expected, Fill, Pattern
from kernrig.core.dtypes import FP16, FP32, INT32
from kernrig.core.formulas import Array, Bounded
from kernrig.core.kernel import Numerics
from kernrig.ops._ranges import within_range
from kernrig.ops.base import Question
from kernrig.ops.gemm.data import EXACT_FACTORS, SPARSE_TERMS, is_fp8, summing_bits

_FLUSHES_FP16 = "gfx90a"  # its matrix instructions take subnormal operands for zero
_FP8_RUN_ERROR = 2.0**-9  # of dense sums that tensor cores form in 13 bits and promote every 128 terms


def _operand(question: Question, name: str) -> Bounded:
    xp, problem = question.xp, question.problem
    values, error = question.inputs[name].values, None
    formula, dtype = problem.formulas[f"{name}_op"], problem.tensors[name].dtype
    if not formula.is_identity:
        shape = values.shape
        values, error = formula.evaluate(xp, {name: (values, 0.0)})
        values, error = (xp.ascontiguousarray(xp.broadcast_to(each, shape)) for each in (values, xp.asarray(error)))
        if dtype.is_integer:
            error = None
        else:
            # Kernels may or may not round the result back to the operand's type.
            for end in (values - error, values + error):
                error = xp.fmax(error, abs(question.round(end, dtype) - values))
            if (compute := question.numerics.compute) and question.data.extreme:
                is_outside = (abs(values) + error > compute.largest) & xp.isfinite(values)
                error = xp.where(is_outside, math.inf, error + compute.smallest_normal * 2 * compute.roundoff)
    if question.arch == _FLUSHES_FP16 and dtype == FP16 and question.data.given:
        error = xp.where(abs(values) < dtype.smallest_normal, abs(values), 0.0) + (0.0 if error is None else error)
    if block := problem.fields["scales"].get(name):
        rows, columns = (
            xp.arange(length) // (step or length or 1) for length, step in zip(values.shape, block, strict=True)
        )
        scale = question.inputs[f"scale_{name}"].values[rows][:, columns]
        values, error = values * scale, None if error is None else error * abs(scale)
    return values, error


def operands(question: Question) -> tuple[Bounded, Bounded]:
    """A and B after their formulas and scales. An error of None means exact."""
    return _operand(question, "a"), _operand(question, "b")


def _integer_product(question: Question, a: Array, b: Array) -> Array:
    if INT32 not in (question.problem.tensors[name].dtype for name in "ab"):
        return question.round(a @ b, INT32)
    # Products of 32-bit numbers overflow a float64's mantissa, so multiply them by halves.
    a_low, b_low = a % 2**16, b % 2**16
    middle = ((a - a_low) / 2**16) @ b_low + a_low @ ((b - b_low) / 2**16)
    return question.round(a_low @ b_low + middle % 2**16 * 2**16, INT32)


def _relative_error(question: Question, k: int) -> float:
    """The bound on a sum, as a share of the sum of its terms' magnitudes."""
    problem, numerics = question.problem, question.numerics
    fill = question.data.fills["a"][question.group]
    a_op = problem.formulas["a_op"]
    is_sparse = fill.nonzeros and (a_op.is_identity or a_op.on_numbers([0])[0] == [0])
    terms = min(k, fill.nonzeros) if is_sparse else k
    unit = 2.0 ** -summing_bits(problem, numerics)
    if question.data.exact:
        # Only alpha and beta can round, and a kernel may apply them to each partial sum.
        is_exact = all(abs(problem.fields[name]) in EXACT_FACTORS for name in ("alpha", "beta"))
        return 0.0 if is_exact else 2 * unit * (SPARSE_TERMS + math.sqrt(terms))
    # Twice the unit for each term, since tensor cores truncate.
    error = 2 * unit * (max(terms, SPARSE_TERMS) + 2 * len(problem.fields["scales"]))
    for name in "ab":
        dtype = problem.tensors[name].dtype
        is_changed = name in problem.fields["scales"] or not problem.formulas[f"{name}_op"].is_identity
        if numerics.compute and (is_changed or numerics.compute.precision < dtype.precision):
            error += 2 * numerics.compute.roundoff * (1 + numerics.compute.roundoff)
    if (terms > SPARSE_TERMS or not is_sparse) and is_fp8(problem.tensors["a"].dtype):
        error += _FP8_RUN_ERROR
    return error


def _underflow(question: Question, k: int) -> float:
    """What subnormals can cost: flushed in the accumulator, or rounded in a narrower declared type."""
    narrow = (question.numerics.compute, question.numerics.partials, question.problem.acc)
    steps = (each.smallest_normal * (2 * each.roundoff if each.exponent_bits < 8 else 1) for each in narrow if each)
    return 4 * (k + 1) * max(steps)


def _extra_inputs(question: Question) -> dict[str, Array]:
    shapes = question.problem.fields["ds"]
    values = {f"d{index}": question.inputs[f"d{index}"].values for index in range(len(shapes))}
    return {name: d[:, None] if shape == "m" else d for (name, d), shape in zip(values.items(), shapes, strict=True)}


def _is_ordinary(question: Question) -> bool:
    """Data such as timing uses, summed in fp32 or wider, stays far from overflow and underflow."""
    problem, fills = question.problem, (each[question.group] for each in question.data.fills.values())
    is_plain = question.numerics == Numerics() and all(problem.formulas[f"{name}_op"].is_identity for name in "ab")
    is_wide = problem.acc.exponent_bits >= FP32.exponent_bits and 2**-20 < abs(problem.fields["alpha"]) < 2**20
    return is_plain and is_wide and all(fill == Fill(Pattern.UNIFORM, -1, 1) for fill in fills)


def _scaled_sum(question: Question, a: Bounded, b: Bounded) -> Bounded:
    """alpha * a @ b + beta * c."""
    xp, problem = question.xp, question.problem
    alpha, beta = problem.fields["alpha"], problem.fields["beta"]
    (a_values, a_error), (b_values, b_error) = a, b
    k = a_values.shape[1]
    sums_integers = problem.acc.is_integer and not problem.fields["scales"]
    if sums_integers:
        total = _integer_product(question, a_values, b_values)
    else:
        total = xp.matmul(a_values, b_values, out=question.room("c", "values"))
    if alpha != 1:
        total = alpha * total
    old = beta * question.inputs["c"].values if beta else None
    error = may_overflow = None
    may_leave_range = question.data.extreme or (question.data.given and not _is_ordinary(question))
    # Integers round only once they are converted, which split-K does for each of a few partial sums.
    roundings = min(k, SPARSE_TERMS) if sums_integers else k
    if not problem.tensors["c"].dtype.is_integer and (relative := _relative_error(question, roundings)):
        factors = question.magnitudes(a_values, relative * abs(alpha)), question.magnitudes(b_values, 1.0)
        error = xp.matmul(*factors, out=question.room("c", "bounds"))
        # A kernel may start its sums from these.
        starts = [each for each in (old, *_extra_inputs(question).values()) if each is not None]
        for start in starts:
            error += question.magnitudes(start, relative)
        if sums_integers and alpha == 1 and not starts:
            error = xp.where(error > relative * 2.0 ** summing_bits(problem, question.numerics), error, 0.0)
        if may_leave_range and not problem.acc.is_integer:
            # A sum that can overflow on the way may end finite, infinite or NaN, by its order.
            largest = min(each.largest for each in (problem.acc, question.numerics.partials) if each)
            may_overflow = error > relative * (abs(alpha) or 1) * largest
            error += _underflow(question, k)
    if a_error is not None:
        spread = abs(b_values) if b_error is None else abs(b_values) + b_error
        error = abs(alpha) * (a_error @ spread) + (0.0 if error is None else error)
    if b_error is not None:
        error = abs(alpha) * (abs(a_values) @ b_error) + (0.0 if error is None else error)
    total = total if old is None else total + old
    if error is not None and may_leave_range:
        error = xp.where(xp.isfinite(total), error, 0.0)
        if may_overflow is not None:
            error = xp.where(may_overflow, math.inf, error)
        # One operand on which right kernels differ leaves its whole row or column open.
        for axis, operand_error in ((1, a_error), (0, b_error)):
            if operand_error is not None:
                error = xp.where(xp.isinf(operand_error).any(axis=axis, keepdims=True), math.inf, error)
    return total, error


def _after_epilogue(question: Question, total: Array, error: Array | None) -> Bounded:
    problem = question.problem
    epilogue = problem.formulas["epilogue"]
    if epilogue.is_identity:
        return total, error
    if epilogue.arithmetic.is_integer:
        total = question.round(total, INT32)
    bounded = {name: (values, 0.0) for name, values in _extra_inputs(question).items()}
    bounded["acc"] = (total, 0.0 if error is None else error)
    partials = question.numerics.partials
    roundoff = max(epilogue.arithmetic.roundoff, problem.acc.roundoff, partials.roundoff if partials else 0.0)
    steps = [each for each in (epilogue.arithmetic, problem.acc, partials) if each and not each.is_integer]
    held_in = min(steps, key=lambda each: each.largest) if question.data.extreme else None
    values, bound = epilogue.evaluate(question.xp, bounded, roundoff, held_in)
    return values, None if epilogue.arithmetic.is_integer else bound


def expected(question: Question, a: Bounded, b: Bounded) -> Expected:
    values, bound = _after_epilogue(question, *_scaled_sum(question, a, b))
    if question.data.extreme:
        return within_range(question.xp, question.problem.tensors["c"].dtype, values, bound)
    return Expected(values, bound)


def mistaken_operands(question: Question) -> Iterator[tuple[str, Bounded, Bounded]]:
    """Operands as faulty kernels commonly see them, with words for the result."""
    (a, _), (b, _) = operands(question)
    k = a.shape[1]
    tails = {*range(1, 9), *(k % tile or tile for tile in (16, 32, 64, 128, 256)), k // 2}
    for tail in sorted(each for each in tails if 0 < each < k):
        yield f"the result without the last {tail} of K", (a[:, :-tail], None), (b[:-tail], None)
    if k > 1:
        yield "the result without the first 1 of K", (a[:, 1:], None), (b[1:], None)
    for name, values, order in zip("AB", (a, b), question.problem.fields["layout"], strict=False):
        rows, columns = values.shape
        other = values.reshape(columns, rows).T if order == "R" else values.T.reshape(rows, columns)
        words = f"the result with {name} read as {'column' if order == 'R' else 'row'}-major"
        yield words, (other if name == "A" else a, None), (other if name == "B" else b, None)
