"""Own ops that strain the derived bound: masks, angles, rounding on the way, indices, and declared arithmetic."""

import numpy as np
import pytest

OPS = """
import kernrig
import numpy

ROWS = {"inputs": {"x": "m, n"}, "outputs": {"y": "m, n"}}
PAIR = {"inputs": {"x": "m, n", "w": "m, n"}, "outputs": {"y": "m, n"}}
WHOLE = {"dtypes": {"x": "int32", "y": "int32"}}

@kernrig.op(inputs=PAIR["inputs"], outputs={"y": "m, m"})
def scores(xp, x, w, m):
    return xp.where(xp.tri(m) > 0, x @ w.T, -1e30)

@kernrig.op(inputs={"x": "m, 64", "w": "n, 64"}, outputs={"y": "m, 64"})
def attention(xp, x, w):
    scores = x @ w.T / 8
    e = xp.exp(scores - scores.max(axis=1, keepdims=True))
    return e @ w / e.sum(axis=1, keepdims=True)

@kernrig.op(**ROWS)
def rotary(xp, x, m, n):
    return x * xp.cos(xp.arange(m)[:, None] * 1e4 ** (-xp.arange(n) / n))

@kernrig.op(**ROWS)
def tanh_slope(xp, x):
    return x**3 * (1 - xp.tanh(x) ** 2)

@kernrig.op(**ROWS)
def asks_for_numpy(xp, x):
    assert xp is numpy
    return 3 * x

@kernrig.op(**PAIR)
def rounds_midway(xp, x, w):
    return (x / xp.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-6)).astype("float16") * w

@kernrig.op(**ROWS)
def clamp(xp, x):
    return xp.clip(x / 3, -448, 448)

@kernrig.op(**PAIR)
def decay(xp, x, w):
    return x * (1 - 1e-5) - 1e-3 * w

@kernrig.op(**ROWS, dtypes={"y": "int8"})
def quantize(xp, x):
    return x / abs(x).max(axis=1, keepdims=True) * 127

@kernrig.op(inputs={"x": "m, 32", "w": "n, 32"}, outputs={"y": "m"}, dtypes={"y": "int32"})
def nearest(xp, x, w):
    return ((x[:, None] - w) ** 2).sum(axis=2).argmin(axis=1)

@kernrig.op(**ROWS, dtypes={"y": "int32"})
def argsort(xp, x):
    return xp.argsort(x, axis=1, kind="stable")

@kernrig.op(**ROWS, dtypes={"y": "int32"})
def flag(xp, x):
    return abs(x) > 1000

@kernrig.op(**ROWS, dtypes={"y": "int8"})
def saturate(xp, x):
    return xp.clip(xp.rint(x), -128, 127)

@kernrig.op(inputs={"x": "m, n"}, outputs={"y": "m"}, dtypes={"y": "int32"})
def count(xp, x):
    return (x > 1).sum(axis=1)

@kernrig.op(**ROWS, dtypes={"y": "int32"}, init={"x": {"uniform": [1.1, 100]}})
def checks_its_domain(xp, x):
    assert x.min() >= 1
    return xp.floor(xp.log2(x))

@kernrig.op(**ROWS, **WHOLE)
def sort(xp, x):
    return xp.sort(x, axis=1)

@kernrig.op(**ROWS, **WHOLE)
def square(xp, x):
    return x * x % 1009

@kernrig.op(inputs={"x": "n"}, outputs={"y": "256"}, **WHOLE)
def histogram(xp, x):
    return xp.bincount(x.astype(int) + 128, minlength=256)
"""
WAYS = """
import ml_dtypes
import numpy as np

F = np.float32

def attention(x, w, least=-np.inf, most=np.inf, tile=1):
    w = np.pad(w, ((0, -len(w) % tile), (0, 0)))
    scores = x @ w.T / 8
    e = np.exp(scores - scores.max(axis=1, keepdims=True).clip(least, most))
    return e, w

def weighted(e, w, narrow=F):
    return e.astype(narrow).astype(F) @ w / e.sum(axis=1, keepdims=True)

def angles(x, kind):
    m, n = x.shape
    return np.arange(m, dtype=kind)[:, None] * (1e4 ** (-np.arange(n) / n)).astype(kind)

def masked(scores):
    return np.where(np.tri(len(scores)) > 0, scores, F(-1e30))

WAYS = {
    "scores": lambda x, w: masked(x @ w.T),
    "half_scores": lambda x, w: masked((x @ w.T).astype("f2").astype(F)),
    "attention": lambda x, w: weighted(*attention(x, w)),
    "maximum_from_zero": lambda x, w: weighted(*attention(x, w, least=0)),
    "bf16_attention": lambda x, w: weighted(*attention(x, w), ml_dtypes.bfloat16),
    "bf16_no_maximum": lambda x, w: weighted(*attention(x, w, least=0, most=0), ml_dtypes.bfloat16),
    "bf16_unmasked_padding": lambda x, w: weighted(*attention(x, w, tile=64), ml_dtypes.bfloat16),
    "rotary": lambda x: x * np.cos(angles(x, F)),
    "half_angles": lambda x: x * np.cos(angles(x, "f2").astype(F)),
    "tanh_slope": lambda x: x**3 * (1 - np.tanh(x) ** 2),
    "asks_for_numpy": lambda x: 3 * x,
    "rounds_midway": lambda x, w: (x * (1 / np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-6))).astype("f2") * w,
    "clamp": lambda x: np.clip(x * F(1 / 3), -448, 448),
    "no_clamp": lambda x: x / 3,
    "decay": lambda x, w: x - F(1e-3) * (w + F(0.01) * x),
    "no_decay": lambda x, w: x - F(1e-3) * w,
    "quantize": lambda x: np.rint(x * (127 / abs(x).max(axis=1, keepdims=True))),
    "nearest": lambda x, w: ((x[:, None] - w) ** 2).cumsum(axis=2)[..., -1].argmin(axis=1),
    "short_distance": lambda x, w: ((x[:, None] - w)[..., 1:] ** 2).sum(axis=2).argmin(axis=1),
    "argsort": lambda x: np.argsort(x, axis=1, kind="stable"),
    "short_keys": lambda x: np.argsort((x.view("i4") & ~63).view(F), axis=1, kind="stable"),
    "flag": lambda x: abs(x) > 1000,
    "never_flags": lambda x: 0,
    "saturate": lambda x: np.rint(x).clip(-128, 127),
    "symmetric": lambda x: np.rint(x).clip(-127, 127),
    "hollow": lambda x: np.rint(x).clip(-128, 127) * ((abs(x) < 9) | (abs(x) > 110)),
    "count": lambda x: (x > 1).sum(axis=1),
    "counts_equals": lambda x: (x >= 1).sum(axis=1),
    "checks_its_domain": lambda x: np.floor(np.log2(x)),
    "sort": lambda x: np.sort(x, axis=1),
    "three_bytes": lambda x: np.take_along_axis(x, np.argsort(x << 8, axis=1), axis=1),
    "square": lambda x: x.astype("i8") ** 2 % 1009,
    "histogram": lambda x: np.eye(256)[x + 128].sum(axis=0),
}

def run(way, y, *inputs):
    with np.errstate(all="ignore"):
        y[...] = WAYS[way](*(each if each.dtype.kind == "i" else each.astype(F) for each in inputs))
"""
MANIFEST = """
name: {way}
op: {op}
call: impl.py:run
args: ["'{way}'", y, {inputs}]
{numerics}
"""
TAKE_TWO = ("scores", "attention", "rounds_midway", "decay", "nearest")
# For each op: its sizes, its right kernels and its wrong ones.
FAMILIES = {
    "scores": ("m: 64, n: 32", "scores", "half_scores"),
    "attention": (
        "m: 16, n: 1023",
        "attention bf16_attention",
        "maximum_from_zero bf16_no_maximum bf16_unmasked_padding",
    ),
    "rotary": ("m: 2048, n: 16", "rotary", "half_angles"),
    "tanh_slope": ("m: 16, n: 64", "tanh_slope", ""),
    "asks_for_numpy": ("m: 16, n: 64", "asks_for_numpy", ""),
    "rounds_midway": ("m: 64, n: 1024", "rounds_midway", ""),
    "clamp": ("m: 16, n: 64", "clamp", "no_clamp"),
    "decay": ("m: 16, n: 64", "decay", "no_decay"),
    "quantize": ("m: 32, n: 512, dtype: fp16", "quantize", ""),
    "nearest": ("m: 2048, n: 32", "nearest", "short_distance"),
    "argsort": ("m: 1, n: 20000", "argsort", "short_keys"),
    "flag": ("m: 16, n: 64", "flag", "never_flags"),
    "saturate": ("m: 16, n: 64", "saturate", "symmetric hollow"),
    "count": ("m: 16, n: 500", "count", "counts_equals"),
    "checks_its_domain": ("m: 16, n: 64", "checks_its_domain", ""),
    "sort": ("m: 2, n: 500", "sort", "three_bytes"),
    "square": ("m: 2, n: 500", "square", ""),
    "histogram": ("n: 500", "histogram", ""),
}


def test_wrong_kernels_fail_and_right_ones_pass(project):
    manifests, expected = [], {}
    for op, (_, right, wrong) in FAMILIES.items():
        for way in f"{right} {wrong}".split():
            numerics = "numerics: {compute: bf16}" * way.startswith("bf16")
            inputs = "x, w" if op in TAKE_TWO else "x"
            manifests.append(MANIFEST.format(way=way, op=op, inputs=inputs, numerics=numerics))
            expected[f"{op}[{way}]"] = "passed" if way in right.split() else "wrong"
    project.write("ops/mine.py", OPS)
    project.write("kernels/mine/impl.py", WAYS)
    project.kernel("---".join(manifests))
    project.cases("cases:\n" + "".join(f"- {{name: {op}, op: {op}, {keys}}}\n" for op, (keys, *_) in FAMILIES.items()))
    assert project.run("--rig-backend=cpu").verdicts == expected


def test_a_tolerance_for_values_does_not_let_an_index_be_off(project):
    project.write(
        "ops/mine.py",
        """
        import kernrig

        @kernrig.op(inputs={"x": "m, n"}, outputs={"y": "m", "i": "m"}, dtypes={"i": "int32"}, tolerance={"ulp": 1})
        def top(xp, x):
            return x.max(axis=1), x.argmax(axis=1)
        """,
    )
    project.write("kernels/mine/impl.py", "def run(x, y, i, off): y[...], i[...] = x.max(1), x.argmax(1) + off")
    project.kernel("{name: mine, op: top, call: 'impl.py:run', params: {OFF: [0, 1]}, args: [x, y, i, OFF]}")
    project.cases("{op: top, m: 64, n: 9, solutions: all, cases: [{name: own}, {name: given, tolerance: {atol: 1}}]}")
    assert list(project.run().outcomes.values()) == ["passed", "failed"] * 2


def test_wide_integers_hold_under_an_exact_tolerance_and_give_way_to_a_loose_one(project):
    project.write("ops/mine.py", OPS)
    project.write("kernels/mine/impl.py", WAYS)
    ways = {"three_bytes": "sort", "square": "square"}
    project.kernel("---".join(MANIFEST.format(way=way, op=op, inputs="x", numerics="") for way, op in ways.items()))
    project.cases("{m: 2, n: 500, sweep: {tolerance: [exact, {atol: 1}]}, cases: [{op: sort}, {op: square}]}")
    assert list(project.run("--rig-backend=cpu").outcomes.values()) == ["failed", "passed", "passed", "passed"]


def test_wide_integers_are_not_given_to_a_lookup_on_any_back_end(project):
    project.write(
        "ops/mine.py",
        """
        import kernrig

        @kernrig.op(inputs={"x": "n", "table": "256"}, outputs={"y": "n"})
        def look_up(xp, x, table):
            return table[x.astype(int) + 128]
        """,
    )
    project.write(
        "kernels/mine/impl.py",
        """
        def run(x, table, y):
            assert abs(x).max() <= 128
            y[...] = table[x + 128]
        """,
    )
    project.kernel("{name: mine, op: look_up, call: 'impl.py:run', args: [x, table, y]}")
    project.cases("{op: look_up, cases: [{name: t, n: 100, dtype: int32}]}")
    assert project.run().outcomes == {"t[mine]": "passed"}


def test_a_function_makes_structured_inputs_afresh_for_each_pass(project):
    project.write(
        "ops/mine.py",
        """
        import kernrig

        ORDER = {"dtypes": {"order": "int32"}, "init": {"order": lambda random, n: random.permutation(n)}}

        @kernrig.op(inputs={"x": "n", "order": "n"}, outputs={"y": "n"}, **ORDER)
        def scatter(xp, x, order):
            return x[xp.argsort(order)]
        """,
    )
    project.write(
        "kernels/mine/impl.py",
        """
        first = {}

        def run(x, order, y, remembers):
            y[first.setdefault("order", order.copy()) if remembers else order] = x
        """,
    )
    project.kernel("{name: mine, op: scatter, call: 'impl.py:run', params: {OLD: [0, 1]}, args: [x, order, y, OLD]}")
    project.cases("{op: scatter, cases: [{name: t, n: 100, solutions: all, bench: {repeat: 1}}]}")
    right, wrong = project.run().records
    assert right["outcome"] == "passed"
    assert "(spread); right in the passes before" in wrong["message"]


@pytest.mark.parametrize(
    ("keys", "result", "case", "message"),
    [
        ("bounds=lambda xp, x: x.max(axis=1)", "x", "", "bounds returned y with shape (8,), not (8, 8)"),
        ("", "x, x", "", "same must return y"),
        ("", "x * 1j", "", "same returned complex numbers"),
        (
            "init={'x': lambda random: random.random(3)}",
            "x",
            "",
            "the init of x returned x with shape (3,), not (8, 8)",
        ),
        ("", "x", "init: {file: x.npz}", "x.npz as a .npy file"),
    ],
)
def test_mistakes_are_named(project, keys, result, case, message):
    decorator = f"@kernrig.op(inputs={{'x': 'n, n'}}, outputs={{'y': 'n, n'}}, {keys})"
    project.write("ops/mine.py", f"import kernrig\n{decorator}\ndef same(xp, x): return {result}")
    project.write("kernels/mine/impl.py", "def run(x, y): y[...] = x")
    project.kernel("{name: mine, op: same, call: 'impl.py:run', args: [x, y]}")
    project.cases(f"{{op: same, cases: [{{name: t, n: 8, {case}}}]}}")
    np.savez(project.path / "cases/x.npz", np.ones((8, 8)))
    (record,) = project.run().records
    assert message in record["message"]
