"""Faults of GEMM and permute kernels that show only on values far from 1."""

KERNELS = """
import numpy as np

def functions(way):
    return {
        "relu": lambda x: np.maximum(x, 0),
        "exp": np.exp,
        "log": np.log,
        "min": (lambda x, y: x) if way == "no_clamp" else np.minimum,
        "tanh": (lambda x: (np.exp(2 * x) - 1) / (np.exp(2 * x) + 1)) if way == "naive_tanh" else np.tanh,
    }

def loaded(way, x):
    narrow = {"half": "float16", "short": "int16"}.get(way, x.dtype)
    return x.astype(narrow).astype("int32" if x.dtype.kind == "i" else "float32")

def store(way, out, values):
    values = np.rint(values) if way == "rounding" else values
    out[...] = values.clip(-65504, 65504) if way == "saturating" else values

@np.errstate(all="ignore")
def gemm(way, a, b, c, beta, a_op, epilogue, d0=None, scale=1):
    a, b = eval(a_op, functions(way), {"a": loaded(way, a)}), loaded(way, b)
    acc = loaded("half", a) @ loaded("half", b) if way == "half_steps" else a @ b
    acc = (loaded("half", acc) if way == "half_sums" else acc) * scale
    acc = acc + beta * loaded(way, c) if beta else acc
    store(way, c, eval(epilogue, functions(way), {"acc": acc, "d0": d0 if d0 is None else loaded(way, d0)}))

def scaled(way, a, b, c, scale_a, scale_b):
    gemm(way, a, b, c, 0, "a", "acc", scale=scale_a * scale_b)

@np.errstate(all="ignore")
def permute(way, x, y, elementwise):
    x = x.astype("float16") if way == "half_steps" else loaded(way, x)
    store(way, y, eval(elementwise, functions(way), {"x": x.T}))
"""
MANIFESTS = {
    "plain": "op: gemm, call: 'impl.py:gemm', args: [WAY, a, b, c, beta, a_op, epilogue]",
    "biased": "op: gemm, call: 'impl.py:gemm', args: [WAY, a, b, c, beta, a_op, epilogue, d0]",
    "of-halves": "op: gemm, call: 'impl.py:gemm', args: [WAY, a, b, c, 0, a_op, epilogue], numerics: {compute: fp16}",
    "scaled": "op: gemm, call: 'impl.py:scaled', args: [WAY, a, b, c, scale_a, scale_b]",
    "moving": "op: permute, call: 'impl.py:permute', args: [WAY, x, y, elementwise]",
    "in-half": "op: permute, call: 'impl.py:permute', args: [WAY, x, y, elementwise], numerics: {compute: fp16}",
}
WAYS = "right, rounding, saturating, half_steps, no_clamp, naive_tanh, half, short, half_sums"
GEMM, PERMUTE = "op: gemm, m: 24, n: 400, k: 37", "op: permute, shape: [24, 40], order: [1, 0]"
# The kernel, a way that is right for the case, one that is wrong, and the case.
CASES = [
    ("plain", "saturating", "naive_tanh", f"{GEMM}, dtype: fp16, epilogue: tanh(acc)"),
    ("plain", "saturating", "no_clamp", f"{GEMM}, dtype: fp16, epilogue: 'min(acc, 448)'"),
    ("plain", "right", "no_clamp", f"{GEMM}, dtype: bf16, a_op: 'min(a, 20)'"),
    ("of-halves", "half_steps", "no_clamp", f"{GEMM}, dtype: bf16, epilogue: 'min(acc, 448)'"),
    ("of-halves", "half_steps", "no_clamp", f"{GEMM}, a_op: a * a, epilogue: 'min(acc, 448)'"),
    ("plain", "right", "short", f"{GEMM}, dtype: int32"),
    ("plain", "right", "short", f"{GEMM}, dtype: {{a: int8, c: int32}}, beta: 1"),
    ("biased", "right", "short", f"{GEMM}, dtype: {{a: int8, c: int32}}, ds: [n], epilogue: acc + d0"),
    ("biased", "right", "short", f"{GEMM}, dtype: {{a: int8, c: fp32, d0: int32}}, ds: [n], epilogue: acc + d0"),
    ("scaled", "right", "half_sums", f"{GEMM}, dtype: {{a: fp8, c: fp16}}, scales: {{a: row, b: column}}"),
    ("moving", "right", "no_clamp", f"{PERMUTE}, elementwise: 'min(relu(x), 6)'"),
    ("moving", "right", "half", f"{PERMUTE}, dtype: {{x: bf16, y: fp32}}"),
    ("moving", "right", "short", f"{PERMUTE}, dtype: {{x: int32, y: fp32}}"),
    ("moving", "saturating", "short", f"{PERMUTE}, dtype: {{x: int32, y: fp16}}"),
    ("in-half", "half_steps", "no_clamp", f"{PERMUTE}, elementwise: 'min(x, 6) + log(1 + exp(x))'"),
]


def verdicts(project, cases):
    manifests = (f"{{name: {name}, params: {{WAY: [{WAYS}]}}, {keys}}}" for name, keys in MANIFESTS.items())
    project.kernel("\n---\n".join(manifests))
    project.write("kernels/mine/impl.py", KERNELS)
    lines = (
        f"- {{name: t{index}, kernels: {kernel}, solutions: {{WAY: {way}}}, {keys}}}\n"
        for index, (kernel, way, keys) in enumerate(cases)
    )
    project.cases(f"cases:\n{''.join(lines)}")
    return [record["message"] for record in project.run("--rig-backend=cpu").records]


def test_wide_data_alone_finds_these_faults(project):
    messages = verdicts(project, [(kernel, wrong, keys) for kernel, _, wrong, keys in CASES])
    assert ["(wide range); right in the passes before" in each for each in messages] == [True] * len(CASES), messages


def test_right_kernels_pass_it(project):
    assert verdicts(project, [(kernel, right, keys) for kernel, right, _, keys in CASES]) == [""] * len(CASES)


def test_an_integer_output_may_round_either_way_only_within_the_bound_of_a_half(project):
    keys = "op: permute, shape: [200, 200], order: [1, 0], dtype: {x: fp32, y: int32}, elementwise: 2*x*x + 1"
    right, wrong = verdicts(project, [("moving", "rounding", keys), ("moving", "right", keys)])  # the second cuts
    assert (right, "elements wrong" in wrong) == ("", True)


def test_a_given_tolerance_spares_a_kernel_that_works_in_fp16(project):
    assert verdicts(project, [("moving", "half", f"{PERMUTE}, elementwise: 2 * x, tolerance: {{atol: 0.01}}")]) == [""]
