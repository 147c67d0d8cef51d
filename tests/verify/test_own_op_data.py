"""The default data and bounds of a project's own ops, on the faults that such kernels usually have."""

OPS = """
import kernrig

ROWS = {"inputs": {"x": "m, n"}, "outputs": {"y": "m, n"}}

@kernrig.op(**ROWS)
def softmax(xp, x):
    e = xp.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)

@kernrig.op(**ROWS)
def layer_norm(xp, x):
    return (x - x.mean(axis=1, keepdims=True)) / xp.sqrt(x.var(axis=1, keepdims=True) + 1e-5)

@kernrig.op(**ROWS)
def elu(xp, x):
    return xp.where(x > 0, x, xp.expm1(x))

@kernrig.op(**ROWS)
def softplus(xp, x):
    return xp.log(1 + xp.exp(x))

@kernrig.op(**ROWS, dtypes={"y": "int8"})
def quantize(xp, x):
    return xp.rint(x / abs(x).max(axis=1, keepdims=True) * 127)

@kernrig.op(inputs={"x": "m, n"}, outputs={"y": "m, 1"}, dtypes={"y": "int32"})
def argmax(xp, x):
    return x.argmax(axis=1)

INDEXED = {"dtypes": {"i": "int32"}, "init": {"i": {"integer": [0, "n"]}}}

@kernrig.op(inputs={"x": "m, n", "i": "m"}, outputs={"y": "m"}, **INDEXED)
def pick(xp, x, i):
    return x[xp.arange(len(i)), i.astype(int)]
"""
WAYS = """
import numpy as np

def normalised(e):
    return e / e.sum(axis=1, keepdims=True)

def centred(x):
    return x - x.mean(axis=1, keepdims=True)

def scaled(x):
    return x * (127 / abs(x).max(axis=1, keepdims=True))

WAYS = {
    "softmax": lambda x: normalised(np.exp(x - x.max(axis=1, keepdims=True))),
    "no_maximum": lambda x: normalised(np.exp(x)),
    "maximum_from_zero": lambda x: normalised(np.exp(x - x.max(axis=1, keepdims=True, initial=0))),
    "one_pass": lambda x: centred(x) / np.sqrt((x * x).mean(axis=1) - x.mean(axis=1) ** 2 + 1e-5)[:, None],
    "no_epsilon": lambda x: centred(x) / x.std(axis=1, keepdims=True),
    "elu": lambda x: np.where(x > 0, x, np.exp(x) - 1),
    "slightly_off": lambda x: np.where(x > 0, x, np.exp(x) - 1) * 1.00005,
    "softplus": lambda x: np.log(1 + np.exp(x)),
    "quantize": lambda x: np.rint(scaled(x)),
    "cut": lambda x: np.trunc(scaled(x)),
    "first": lambda x: x.argmax(axis=1)[:, None],
    "last": lambda x: x.shape[1] - 1 - x[:, ::-1].argmax(axis=1)[:, None],
}

def run(way, x, y):
    with np.errstate(all="ignore"):
        y[...] = WAYS[way](x.astype("float32"))

def pick(x, i, y):
    y[...] = x[np.arange(len(i)), i]
"""
RIGHT = {
    "softmax": "op: softmax",
    "one_pass": "op: layer_norm",
    "elu": "op: elu",
    "softplus": "op: softplus, m: 1, n: 1",
    "quantize": "op: quantize, m: 3000, n: 2, dtype: bf16",
    "first": "op: argmax, dtype: bf16",
}
WRONG = {
    "no_maximum": "op: softmax",
    "maximum_from_zero": "op: softmax",
    "no_epsilon": "op: layer_norm",
    "slightly_off": "op: elu, m: 1, n: 100000",
    "cut": "op: quantize",
    "last": "op: argmax, dtype: bf16",
}


def test_usual_faults_fail_and_usual_kernels_pass(project):
    ways = RIGHT | WRONG
    project.write("ops/mine.py", OPS)
    project.write("kernels/mine/impl.py", WAYS)
    project.kernel(f"""
        name: mine
        op: [softmax, layer_norm, elu, softplus, quantize, argmax]
        call: impl.py:run
        params: {{WAY: [{", ".join(ways)}]}}
        args: [WAY, x, y]
        ---
        {{name: mine, op: pick, call: "impl.py:pick", args: [x, i, y]}}
    """)
    lines = "".join(f"- {{name: {way}, solutions: {{WAY: {way}}}, {keys}}}\n" for way, keys in ways.items())
    project.cases(f"m: 16\nn: 500\ncases:\n{lines}- {{name: pick, op: pick}}\n")
    records = {name.partition("[")[0]: each for name, each in project.run("--rig-backend=cpu").by_name.items()}
    assert {name for name, each in records.items() if each["outcome"] == "passed"} == {*RIGHT, "pick"}
    assert {name for name in WRONG if "elements wrong" not in records[name]["message"]} == set()


def test_a_fixed_tolerance_still_finds_overflow_and_spares_coarse_kernels(project):
    for name, extra in (
        ("ulps", "tolerance={'ulp': 2**18}"),
        ("bounded", "bounds=lambda xp, x: 1e-3"),
        ("derived", ""),
    ):
        text = OPS.partition("@kernrig.op(**ROWS)\ndef layer_norm")[0].replace("softmax", name)
        project.write(f"ops/{name}.py", text.replace("(**ROWS)", f"(**ROWS, {extra})"))
    project.write(
        "kernels/mine/impl.py", WAYS + 'WAYS["coarse"] = lambda x: WAYS["softmax"](x.astype("f2").astype("f4"))'
    )
    project.kernel("""
        name: mine
        op: [ulps, bounded, derived]
        call: impl.py:run
        params: {WAY: [coarse, no_maximum, maximum_from_zero]}
        args: [WAY, x, y]
    """)
    project.cases("""
        m: 16
        n: 500
        solutions: all
        cases:
        - {name: ulps, op: ulps, n: 8}
        - {name: bounded, op: bounded}
        - {name: given, op: derived, tolerance: {atol: 1e-3}}
    """)
    records = project.run("--rig-backend=cpu").by_name
    assert len(records) == 9
    for name, record in records.items():
        assert record["outcome"] == "passed" if "coarse" in name else "exp without" in record["message"], name
