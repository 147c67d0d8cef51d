"""Own ops that pick from long rows, where random data seldom puts the extreme in the way of a fault."""

import pytest

OPS = """
import kernrig

ROW = {"inputs": {"x": "m, n"}, "outputs": {"y": "m"}}

@kernrig.op(**ROW)
def greatest(xp, x):
    return x.max(axis=1)

@kernrig.op(**ROW, tolerance="exact")
def least(xp, x):
    return x.min(axis=1)

@kernrig.op(**ROW, dtypes={"y": "int32"})
def argmax(xp, x):
    return x.argmax(axis=1)

@kernrig.op(**ROW, dtypes={"y": "fp32"}, tolerance={"rtol": 1e-3})
def scale(xp, x):
    return abs(x).max(axis=1) / 127

@kernrig.op(inputs={"x": "m, n"}, outputs={"y": "n"})
def column_max(xp, x):
    return x.max(axis=0)

@kernrig.op(**ROW)
def least_positive(xp, x):
    return xp.stack([row[row > 0].min() for row in x])

@kernrig.op(**ROW, tolerance={"rtol": 1e-3, "atol": 1e-2})
def total(xp, x):
    return x.sum(axis=1)

@kernrig.op(**ROW, tolerance={"atol": 1e-2})
def mean(xp, x):
    return x.mean(axis=1)
"""
KERNELS = """
import numpy as np

RIGHT = {
    "greatest": lambda x: x.max(axis=1),
    "least": lambda x: x.min(axis=1),
    "argmax": lambda x: x.argmax(axis=1),
    "scale": lambda x: abs(x).max(axis=1) / 127,
    "column_max": lambda x: x.max(axis=0),
    "least_positive": lambda x: np.where(x > 0, x, np.inf).min(axis=1),
    "total": lambda x: x.sum(axis=1).clip(-65504, 65504),
    "mean": lambda x: x.astype("float16").cumsum(axis=1)[:, -1] / x.shape[1],
}

def run(op, way, x, y):
    x = x.astype(float)
    rows = x.T if op == "column_max" else x
    if way == "skips_last":
        rows[:, -1] = rows[:, -2]
    if way == "skips_first":
        rows[:, 0] = np.median(rows, axis=1)
    if way == "loses_a_warp":
        rows[:, np.arange(rows.shape[1]) // 32 % 32 == 7] = np.median(rows)
    if way == "starts_from_zero":
        x = np.minimum(x, 0) if op == "least" else np.maximum(x, 0)
    y[...] = RIGHT[op](x)
"""
MANIFEST = """
name: {op}-{way}
op: {op}
call: impl.py:run
args: ["'{op}'", "'{way}'", x, y]
"""
SKIPS = ("skips_last", "skips_first")
ALL = (*SKIPS, "starts_from_zero")


def judged(project, faults, cases):
    kernels = [(op, way) for op, ways in faults.items() for way in ("right", *ways)]
    project.write("ops/mine.py", OPS)
    project.write("kernels/mine/impl.py", KERNELS)
    project.kernel("---".join(MANIFEST.format(op=op, way=way) for op, way in kernels))
    project.cases(cases)
    verdicts = project.run("--rig-backend=cpu").verdicts
    assert len(verdicts) == len(kernels)
    return verdicts


@pytest.mark.parametrize(
    "keys", ["dtype: fp32", "dtype: bf16, tolerance: exact", "dtype: int8", "dtype: {x: fp16, acc: fp16}"]
)
def test_a_skipped_end_or_a_start_from_zero_is_caught(project, keys):
    faults = {"greatest": ALL, "least": ALL, "argmax": ALL, "column_max": ALL}
    cases = "[{op: greatest}, {op: least}, {op: argmax}, {op: column_max, m: 5000, n: 2}]"
    found = judged(project, faults, f"{{m: 2, n: 5000, {keys}, cases: {cases}}}")
    assert found == {name: "passed" if "right" in name else "wrong" for name in found}


@pytest.mark.parametrize("keys", ["dtype: bf16, m: 4", "dtype: int8, m: 200"])
def test_a_part_lost_from_the_middle_of_long_rows_is_caught(project, keys):
    faults = dict.fromkeys(("greatest", "least", "scale", "column_max"), ("loses_a_warp",))
    cases = "[{op: greatest}, {op: least}, {op: scale}, {op: column_max, m: 4096, n: 8}]"
    found = judged(project, faults, f"{{n: 4096, {keys}, cases: {cases}}}")
    assert found == {name: "passed" if "right" in name else "wrong" for name in found}


def test_a_scale_that_skips_an_end_is_caught_under_a_fixed_tolerance(project):
    found = judged(project, {"scale": SKIPS}, "{op: scale, m: 1, n: 50257, dtype: fp16, cases: [{name: long}]}")
    assert found == {name: "passed" if "right" in name else "wrong" for name in found}


def test_one_signed_data_is_left_out_where_the_op_has_no_result_or_overflows(project):
    cases = "{m: 64, dtype: fp16, cases: [{op: least_positive, n: 100}, {op: total, n: 20000}]}"
    assert set(judged(project, {"least_positive": (), "total": ()}, cases).values()) == {"passed"}


def test_one_signed_data_is_left_out_where_it_would_stall_a_narrow_sum(project):
    cases = "{m: 64, n: 5000, dtype: {x: fp16, acc: fp16}, cases: [{op: mean}]}"
    assert set(judged(project, {"mean": ()}, cases).values()) == {"passed"}
