"""What the data movement planners promise their kernels, on more problems than could be compiled."""

import math
import random
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from kernrig.core.target import preset
from kernrig.ops.registry import load_ops
from kernrig.planning.pairing import Pairing, make_planner
from kernrig.spec.cases import cases_from_text
from kernrig.spec.manifests import load_kernels

H100, OPS = preset("sm_90a"), load_ops(None)
MANIFESTS = (Path(__file__).parents[2] / "kernels" / "movement").glob("*/kernel.yaml")
KERNELS = {(kernel.name, kernel.op): kernel for manifest in MANIFESTS for kernel in load_kernels(manifest, OPS)}


def planned(name, op, target=H100, **fields):
    """The planner, and the macros of the solution that it chooses."""
    (case,) = cases_from_text(str({"cases": [{"name": "it", "op": op, **fields}]}), Path("cases.yaml"), OPS)
    solution = Pairing(case, KERNELS[name, op], target).best_blueprint(None).job.solution
    planner = make_planner(KERNELS[name, op], case.problem, target)
    return planner, {**solution, **planner.plan(solution).defines}


def numbers(text, columns):
    return np.array(re.findall(r"\d+", text), int).reshape(-1, columns)


def offsets(lengths, strides):
    return sum(
        np.ix_(*(np.arange(n) * stride for n, stride in zip(lengths, strides, strict=True))), np.array(0)
    ).ravel()


@pytest.mark.parametrize("seed", range(4))
def test_tiles_cover_a_permute_once_and_their_vectors_land_aligned_and_apart(seed):
    draw = random.Random(seed)
    for _ in range(15):
        rank, offset = draw.randint(2, 6), draw.choice([0, 3, 8])
        shape = [draw.randint(2, round(3e8 ** (1 / rank))) for _ in range(rank)]
        fields = {
            "shape": shape,
            "order": draw.sample(range(rank), rank),
            "dtype": draw.choice(["int8", "fp16", "fp32"]),
        }
        _, macros = planned("tiled-permute", "permute", **fields, offset={"x": offset})
        length, x_stride, _, tile, step, shared_stride = numbers(macros["AXES"], 6).T
        assert math.prod(length) * macros["PACK"] == math.prod(shape)

        digits = numbers(macros["GRID"], 3)
        for axis, count in enumerate(-(-length // step)):
            reached = np.sort(offsets(*digits[digits[:, 0] == axis, 1:].T))
            assert np.array_equal(reached[reached < count], np.arange(count)), fields

        rest, load = list(macros["X_REST"]), macros["LOAD"]
        in_x, in_shared = offsets(tile[rest], x_stride[rest]), offsets(tile[rest], shared_stride[rest])
        assert np.array_equal(in_x % load, in_shared % load), fields
        for shift in range(0, load, macros["X_ALIGNMENT"]):
            starts = np.sort(in_shared) + shift
            last_vectors = (starts + math.prod(tile[list(macros["X_RUN"])]) - 1) // load
            assert (last_vectors[:-1] < starts[1:] // load).all(), fields


def test_odd_sizes_still_move_in_whole_vectors():
    _, macros = planned("tiled-permute", "transpose", m=8191, n=8193, dtype="int8")
    (_, _, _, tile, step, _), _ = numbers(macros["AXES"], 6)
    assert (macros["LOAD"], macros["SECTOR"]) == (16, 32)
    assert tile - step == 31


def test_a_tile_too_large_for_the_device_gives_way_to_a_smaller_one():
    target = replace(H100, shared_limit=8192)
    fields = {"shape": [184, 136, 40, 115], "order": [1, 3, 2, 0], "dtype": "int8"}
    planner, macros = planned("tiled-permute", "permute", target, **fields)
    assert planner.bind(macros, SimpleNamespace(pointer=str))[0].shared <= target.shared_limit


@pytest.mark.parametrize("seed", range(4))
def test_groups_of_a_chain_are_what_they_claim(seed):
    draw = random.Random(seed)
    for _ in range(25):
        c, taps, width = draw.choice([1, 2, 3, 4, 8]), draw.randint(1, 4), draw.randint(8, 12)
        dilation, pad, tail = (
            draw.choice([1, 1, 2]),
            [draw.randint(0, 2), draw.randint(0, 2)],
            draw.choice([0, 1, 4, 8]),
        )
        transforms = [
            {"pad": "w", "by": pad},
            {"embed": "w", "to": {"tap": taps, "out": 2}, "steps": [dilation, 1]},
            {"merge": ["tap", "c"], "to": "k"},
            {"pad": "k", "by": [tail, tail]},
        ]
        planner, _ = planned(
            "chain-gather",
            "slice_transfer",
            source={"w": width, "c": c},
            transforms=transforms,
            window={"out": -1, "k": -1},
        )
        x = np.pad(np.arange(width * c).reshape(width, c), [pad, (0, 0)], constant_values=-1)
        rows = [x[out::dilation][:taps].ravel() for out in range(2)]
        sources = np.pad(rows, [(0, 0), (tail, tail)], constant_values=-1)
        for group in planner.groups:
            parts = sources.reshape(-1, group.length)
            whole = parts[(parts[:, 0] >= 0) & (parts[:, -1] >= 0)]
            assert (np.diff(whole) == 1).all(), (transforms, group)
            assert (np.gcd(whole[:, 0], group.alignment) == group.alignment).all(), (transforms, group)
            assert not group.is_uniform or (parts >= 0).sum() == whole.size, (transforms, group)


@pytest.mark.parametrize("seed", range(4))
def test_every_piece_follows_its_pattern(seed):
    draw, checked = random.Random(seed), 0
    for _ in range(25):
        n, c, taps, outputs = draw.randint(1, 3), draw.choice([1, 3, 21]), draw.randint(1, 4), draw.randint(3, 30)
        dilation, stride, pad = draw.randint(1, 2), draw.randint(1, 2), draw.randint(0, 2)
        width, tails = dilation * taps + stride * outputs - 2 * pad + 1, draw.choices([0, 0, 0, 3], k=4)
        transforms = [
            {"pad": "w", "by": pad},
            {"embed": "w", "to": {"tap": taps, "out": outputs}, "steps": [dilation, stride]},
            {"merge": ["n", "out"], "to": "m"},
            {"merge": ["tap", "c"], "to": "k"},
            {"pad": "m", "by": tails[:2]},
            {"pad": "k", "by": tails[2:]},
        ]
        source, window = {"n": n, "w": width, "c": c}, {"m": -1, "k": -1}
        planner, _ = planned("chain-gather", "slice_transfer", source=source, transforms=transforms, window=window)
        x = np.pad(np.arange(1, n * width * c + 1).reshape(n, width, c), [(0, 0), (pad, pad), (0, 0)])
        rows = x[:, np.add.outer(stride * np.arange(outputs), dilation * np.arange(taps))].reshape(n * outputs, -1)
        y = np.pad(rows, [tails[:2], tails[2:]])
        for pattern in planner.cutter.patterns([7, 20, 90]):
            starts = np.minimum(np.arange(0, pattern.line, pattern.piece), pattern.line - pattern.piece)
            pieces = y.reshape(-1, pattern.line)[:, np.add.outer(starts, np.arange(pattern.piece))]
            may_be_padding = {element for edge in pattern.edges for element in edge.elements}
            for piece in pieces.reshape(-1, pattern.piece):
                assert len(set((piece - pattern.offsets)[piece > 0])) <= 1, transforms
                assert set(np.flatnonzero(piece == 0)) <= may_be_padding, transforms
            checked += 1
    assert checked >= 20


@pytest.mark.parametrize(
    ("kernel", "fields", "expected"),
    [
        ("chain-gather", {"c": 64, "dtype": "fp16"}, {"UNIT": 8, "BY_PIECES": 0}),
        ("chain-gather", {"c": 64, "dtype": "fp16", "offset": {"x": 2}}, {"UNIT": 2}),
        ("chain-gather", {"c": 3, "dtype": "int8"}, {"BY_PIECES": 1}),
        ("chain-gather", {"c": 278, "dtype": "int8"}, {"BY_PIECES": 1, "STRETCHES": 1}),
        ("chain-host", {"c": 3}, {"SPAN": 21, "RUN": 3, "STREAM": 1}),
        ("chain-host", {"c": 3, "dilation": 2}, {"SPAN": 3}),
    ],
)
def test_im2col_moves_the_longest_pieces_that_it_can(kernel, fields, expected):
    _, macros = planned(kernel, "im2col", n=8, input=[224, 224], filter=7, pad=3, **fields)
    assert {name: macros[name] for name in expected} == expected
