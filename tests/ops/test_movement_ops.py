"""The permute, transpose, slice_transfer and im2col ops, against models that take one element at a time."""

import itertools
import math
import random
from types import SimpleNamespace

import kernrig
import numpy as np
import pytest
from kernrig.core.data import Pass
from kernrig.core.errors import FieldError
from kernrig.core.kernel import Numerics
from kernrig.ops.base import REQUIRED, Question, Statement
from kernrig.ops.im2col import OP as IM2COL
from kernrig.ops.permute import OP as PERMUTE
from kernrig.ops.slice_transfer import OP as SLICE
from kernrig.ops.transpose import OP as TRANSPOSE

CK_SLICE = {
    "source": {"n": 2, "hi": 8, "wi": 6, "c": 8},
    "transforms": [
        {"pad": "hi", "to": "hp", "by": [0, 0]},
        {"embed": "hp", "to": {"fy": 3, "ho": 6}, "steps": [1, 1]},
        {"embed": "wi", "to": {"fx": 3, "wo": 4}, "steps": [1, 1]},
        {"merge": ["n", "ho", "wo"], "to": "m"},
        {"merge": ["fy", "fx", "c"], "to": "k"},
        {"pad": "k", "multiple": 32},
        {"unmerge": "m", "to": {"m0": -1, "m1": 8}},
    ],
    "window": {"m0": 2, "k": 32, "m1": 8},
    "moves": [{"k": 32}],
}


def problem_of(op, dtypes=None, **fields):
    defaults = {field.name: field.default for field in op.fields if field.default is not REQUIRED}
    dtypes = {name: kernrig.dtype(each) for name, each in (dtypes or {}).items()}
    return op.problem(Statement(defaults | fields, dtypes))


def question_of(problem, x=None):
    """By default the input counts from 1, so that padding stands out."""
    shape = problem.tensors["x"].views[0].shape
    x = np.arange(1, math.prod(shape) + 1).reshape(shape) if x is None else np.array(x)
    operand = SimpleNamespace(bits=x, values=x.astype(float))
    return Question(np, problem, 0, {"x": operand}, Pass("given", {}), Numerics(), None, None)


def moved(op, **fields):
    return op.reference(question_of(problem_of(op, **fields)))["y"].bits


class RandomChooser:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.integer, self.pick = self.random.randint, self.random.choice

    def size(self, near, least=0):
        return max(self.pick([least, 1, 33, self.integer(0, 2 * near)]), least)


def random_view(generator):
    """Fields of a slice transfer, and its view as a dictionary that is rebuilt element by element for each step."""
    shape = {name: generator.randint(1, 5) for name in "abc"[: generator.randint(1, 3)]}
    source, transforms, names = dict(shape), [], (f"t{index}" for index in itertools.count())

    def points(lengths):
        return [dict(zip(lengths, at, strict=True)) for at in itertools.product(*map(range, lengths.values()))]

    view = {frozenset(point.items()): number for number, point in enumerate(points(shape), start=1)}
    for _ in range(generator.randint(0, 5)):
        kind, axis = generator.choice(["pad", "embed", "merge", "unmerge"]), generator.choice(list(shape))
        first, second, length = next(names), next(names), shape[axis]
        if kind == "pad" or len(shape) > 4:
            by = [generator.randint(0, 2), generator.randint(0, 2)]
            step, added = {"pad": axis, "to": first, "by": by}, {first: length + sum(by)}
            below = [{axis: index - by[0]} for index in range(added[first])]
        elif kind == "merge":
            merged = generator.sample(list(shape), generator.randint(1, len(shape)))
            below = points({name: shape[name] for name in merged})
            step, added = {"merge": merged, "to": first}, {first: len(below)}
        elif kind == "embed":
            steps = [generator.randint(0, 2), generator.randint(1, 2)]
            taps = generator.randint(1, min((length - 1) // max(steps[0], 1), 2) + 1)
            added = {first: taps, second: (length - 1 - (taps - 1) * steps[0]) // steps[1] + 1}
            step = {"embed": axis, "to": added, "steps": steps}
            below = [{axis: point[first] * steps[0] + point[second] * steps[1]} for point in points(added)]
        else:
            inner = generator.choice([each for each in range(1, length + 1) if length % each == 0])
            step, added = {"unmerge": axis, "to": {first: -1, second: inner}}, {first: length // inner, second: inner}
            below = [{axis: index} for index in range(length)]
        kept = {name: each for name, each in shape.items() if name not in below[0]}
        view = {
            frozenset((rest | upper).items()): view.get(frozenset((rest | lower).items()), 0)
            for rest in points(kept)
            for upper, lower in zip(points(added), below, strict=True)
        }
        shape = kept | added
        transforms.append(step)
    return {"source": source, "transforms": transforms}, shape, view


@pytest.mark.parametrize("seed", range(8))
def test_windows_equal_the_per_element_model(seed):
    generator = random.Random(seed)
    for _ in range(40):
        fields, shape, view = random_view(generator)
        window = {name: generator.randint(1, shape[name]) for name in generator.sample(list(shape), len(shape))}
        places = [{name: generator.randint(0, shape[name] - window[name]) for name in window} for _ in range(3)]
        moves = [{name: to[name] - at[name] for name in window} for at, to in itertools.pairwise(places)]
        expected = [
            view[frozenset((name, place[name] + index) for name, index in zip(window, at, strict=True))]
            for place in places
            for at in np.ndindex(*window.values())
        ]
        got = moved(SLICE, **fields, window=window, origin=places[0], moves=moves)
        assert got.shape == (3, *window.values())
        assert got.ravel().tolist() == expected, fields


@pytest.mark.parametrize("seed", range(4))
def test_im2col_and_its_chain_equal_the_per_element_model(seed):
    near = problem_of(IM2COL, n=1, c=1, input=(1,) * (1 + seed % 3), filter=1)
    for draw in range(6):
        fields = IM2COL.vary(near, RandomChooser(f"{seed} {draw}")) | {"c": 1 + draw % 2}
        problem = problem_of(IM2COL, **fields)
        question, output = question_of(problem), problem.derived["output"]
        x, expected = question.inputs["x"].bits, []
        for image, *position in np.ndindex(fields["n"], *output):
            for *tap, channel in np.ndindex(*fields["filter"], fields["c"]):
                at = np.multiply(position, fields["stride"]) + np.multiply(tap, fields["dilation"]) - fields["pad"]
                expected.append(x[image, *at, channel] if all((at >= 0) & (at < fields["input"])) else 0)
        assert IM2COL.reference(question)["y"].bits.ravel().tolist() == expected
        assert SLICE.reference(question)["y"].bits.ravel().tolist() == expected


def test_im2col_has_the_usual_output_lengths():
    problem = problem_of(IM2COL, n=2, c=3, input=(224, 10), filter=(7, 3), stride=2, dilation=(1, 4), pad=(3, 0))
    assert problem.derived["output"] == (112, 1)
    assert problem.tensors["y"].views[0].shape == (2 * 112, 21 * 3)


def test_a_small_window_of_a_huge_view_is_cheap():
    transforms = [{"pad": "w", "by": [10**12, 10**12]}]
    got = moved(SLICE, source={"w": 2}, transforms=transforms, window={"w": 4}, origin={"w": 10**12 - 1})
    assert got.tolist() == [[0, 1, 2, 0]]


def test_a_pad_that_is_off_still_renames():
    transforms = [{"pad": "w", "to": "wp", "by": 1, "when": False}, {"merge": ["wp"], "to": "k", "when": False}]
    assert moved(SLICE, source={"w": 2}, transforms=transforms, window={"wp": -1}).tolist() == [[1, 2]]


def test_the_order_of_axes_is_part_of_a_problems_identity():
    orders = ({"a": 2, "b": 2}, {"b": 2, "a": 2})
    keys = {problem_of(SLICE, source=source, window=window).key for source in orders for window in orders}
    assert len(keys) == 4


def test_recorded_fields_give_the_same_problem():
    problem = problem_of(SLICE, **CK_SLICE)
    assert problem_of(SLICE, **problem.fields).key == problem.key


@pytest.mark.parametrize("order", [[0, 2, 1], [0, -1, -2], "NCW->NWC", "N C W -> N W C"])
def test_spellings_of_an_order(order):
    assert moved(PERMUTE, shape=(1, 2, 3), order=order).tolist() == [[[1, 4], [2, 5], [3, 6]]]


def test_transpose_is_a_permute():
    problem = problem_of(TRANSPOSE, m=2, n=3, stride_in=5, stride_out=4)
    twin = problem_of(PERMUTE, shape=(2, 3), order=[1, 0], strides_in=(5, 1), strides_out=(4, 1))
    assert [each.views for each in problem.tensors.values()] == [each.views for each in twin.tensors.values()]
    assert TRANSPOSE.reference(question_of(problem))["y"].bits.tolist() == [[1, 4], [2, 5], [3, 6]]


def test_a_broadcast_input_is_counted_once():
    assert problem_of(PERMUTE, shape=(10, 4), order=[1, 0], strides_in=(0, 1)).bytes_moved == (4 + 40) * 4


def test_an_exact_formula_has_no_slack_and_a_rounded_one_has_little():
    def expected(text):
        problem = problem_of(PERMUTE, shape=(1, 2), order=[1, 0], elementwise=text)
        return PERMUTE.reference(question_of(problem))["y"]

    assert expected("2*x").values.tolist() == [[2], [4]]
    assert not expected("2*x").bound.any()
    assert 0 < expected("x/3").bound.max() < 1e-6


def test_floats_that_no_integer_can_hold_are_left_open():
    problem = problem_of(PERMUTE, {"x": "fp32", "y": "int8"}, shape=3, order=[0])
    bound = PERMUTE.reference(question_of(problem, [300.0, 1e20, np.nan]))["y"].bound
    assert bound.tolist() == [0, np.inf, np.inf]


@pytest.mark.parametrize(
    ("op", "fields", "count"),
    [
        (PERMUTE, {"shape": (2, 3, 4), "order": [1, 2, 0], "strides_in": (20, 5, 1), "strides_out": (9, 2, 1)}, 4),
        (PERMUTE, {"shape": (2, 3), "order": [1, 0], "elementwise": "2*x"}, 2),
        (IM2COL, {"n": 1, "c": 2, "input": (5, 6), "filter": 2, "stride": 2, "dilation": 2, "pad": 1}, 4),
        (SLICE, CK_SLICE | {"moves": [{"k": 64}]}, 2),
    ],
)
def test_suspects_are_wrong_answers_of_the_right_shape(op, fields, count):
    question = question_of(problem_of(op, **fields))
    expected = op.reference(question)["y"]
    right = expected.values if expected.bits is None else expected.bits
    suspects = list(op.suspects(question))
    assert len(suspects) == count
    for _, words, values in suspects:
        assert values.shape == right.shape and not np.array_equal(values, right), words


@pytest.mark.parametrize(
    ("op", "fields"),
    [
        (TRANSPOSE, {"m": 5, "n": 9, "stride_in": 9, "stride_out": 5}),
        (PERMUTE, {"shape": (2, 3, 4, 2, 3, 2, 2, 3), "order": [7, 6, 5, 4, 3, 2, 1, 0]}),
        (IM2COL, {"n": 2, "c": 8, "input": (8, 6), "filter": 3}),
        (SLICE, CK_SLICE),
    ],
)
def test_nearby_problems_are_valid_and_varied(op, fields):
    problem = problem_of(op, **fields)
    nearby = [problem_of(op, **op.vary(problem, RandomChooser(seed))) for seed in range(200)]
    assert len({each.key for each in nearby}) > 100


def chain(*transforms, **others):
    return {"source": {"h": 6, "w": 4}, "transforms": list(transforms), **others}


@pytest.mark.parametrize(
    ("op", "fields", "path", "words"),
    [
        (TRANSPOSE, {"m": 4, "n": 8, "stride_in": 7, "stride_out": 4}, ("stride_in",), "below the row length"),
        (TRANSPOSE, {"m": 4, "n": 8, "stride_in": 8, "stride_out": 3}, ("stride_out",), "below the row length"),
        (PERMUTE, {"shape": (2, 3), "order": [0, 0]}, ("order",), "no permutation"),
        (PERMUTE, {"shape": (2, 3), "order": [0, 1, 2]}, ("order",), "no permutation"),
        (PERMUTE, {"shape": (2, 3), "order": [True, 0]}, ("order", 0), "whole number"),
        (PERMUTE, {"shape": (2, 3), "order": "AB->AC"}, ("order",), "no permutation"),
        (PERMUTE, {"shape": (2, 3), "order": "ABC->CBA"}, ("order",), "shape has 2"),
        (PERMUTE, {"shape": (1,) * 9, "order": list(range(9))}, ("shape",), "1 to 8"),
        (PERMUTE, {"shape": (2, 3), "order": [1, 0], "strides_in": (1,)}, ("strides_in",), "2 axes"),
        (PERMUTE, {"shape": (2, 3), "order": [1, 0], "strides_out": (1, 1)}, ("strides_out", 1), "overlap"),
        (PERMUTE, {"shape": (2, 3), "order": [1, 0], "strides_out": (0, 1)}, ("strides_out", 0), "overlap"),
        (PERMUTE, {"shape": (2, 3), "order": [1, 0], "elementwise": "2*z"}, ("elementwise",), "unknown name"),
        (
            IM2COL,
            {"n": 1, "c": 1, "input": (4, 4), "filter": 3, "dilation": 3, "pad": 1},
            ("filter",),
            "larger than the padded",
        ),
        (IM2COL, {"n": 1, "c": 1, "input": (4, 4), "filter": (3, 3, 3)}, ("filter",), "3 numbers"),
        (IM2COL, {"n": 1, "c": 1, "input": 4, "filter": 1, "stride": 0}, ("stride",), "at least 1"),
        (IM2COL, {"n": 1, "c": 1, "input": (4,) * 4, "filter": 1}, ("input",), "1 to 3"),
        (
            IM2COL,
            {"n": 1, "c": 1, "input": 4, "filter": 1, "dtypes": {"x": "fp16", "y": "fp32"}},
            ("dtype",),
            "one type",
        ),
        (SLICE, chain(window={"h": 7, "w": 4}), ("window", "h"), "out of range"),
        (SLICE, chain(window={"h": 2}), ("window",), "length for w"),
        (SLICE, chain(window={"h": 2, "ww": 1}), ("window", "ww"), "did you mean 'w'"),
        (SLICE, chain(window={"h": 2, "w": 4}, moves=[{"h": 3}, {"h": 2}]), ("moves", 1, "h"), "5 to 6"),
        (SLICE, chain(window={"h": 2, "w": 4}, moves=[{"h": -1}]), ("moves", 0, "h"), "out of range"),
        (SLICE, chain({"embed": "h", "to": {"a": 3, "b": 5}, "steps": [1, 1]}), ("transforms", 0), "index 6"),
        (SLICE, chain({"embed": "h", "to": {"a": 3}, "steps": [1, 1]}), ("transforms", 0), "needs 1"),
        (SLICE, chain({"unmerge": "h", "to": {"a": -1, "b": 4}}), ("transforms", 0), "pad it"),
        (SLICE, chain({"merge": ["h", "h"], "to": "m"}), ("transforms", 0), "repeats"),
        (SLICE, chain({"merge": ["h", "w"]}), ("transforms", 0), "needs 'to'"),
        (SLICE, chain({"pad": "h", "to": "w", "by": 1}), ("transforms", 0), "already an axis"),
        (SLICE, chain({"pad": "z", "by": 1}), ("transforms", 0), "no axis 'z'"),
        (SLICE, chain({"pad": "h", "by": [-1, 0]}), ("transforms", 0, "by"), "0 or more"),
        (SLICE, chain({"pad": "h", "multiples": 8}), ("transforms", 0, "multiples"), "did you mean 'multiple'"),
        (SLICE, chain({"pad": "h", "by": 2**62}), ("transforms", 0), "too long"),
        (SLICE, chain({"slice": "h"}), ("transforms", 0), "exactly one of"),
    ],
)
def test_impossible_problems_name_the_field(op, fields, path, words):
    with pytest.raises(FieldError, match=words) as caught:
        problem_of(op, **fields)
    assert caught.value.path == path
    assert path[0] in caught.value.message
