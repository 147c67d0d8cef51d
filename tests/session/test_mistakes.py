"""A mistake in a manifest or kernel gets its position and cause, and never a launch or a traceback."""

import pytest

MISTAKES = {
    "count": ({"args": "[x, y, m, n]"}, "kernel.yaml:8:7: 4 arguments are given, but transpose<16> takes 6"),
    "pointer-for-number": ({"args": "[x, y, x, n, 1, 1]"}, "argument 3 (x) of transpose<16> is a pointer, but"),
    "number-for-pointer": ({"args": "[m, y, m, n, 1, 1]"}, "argument 1 (m) of transpose<16> is 4, but"),
    "overflow": ({"args": "[x, y, m * 2**31, n, 1, 1]"}, "is 8589934592, which does not fit an int32"),
    "fraction": ({"args": "[x, y, m / 3, n, 1, 1]"}, "which does not fit an int32"),
    "element": (
        {"args": "[x, w, m, n, 1, 1]", "workspace": "{w: {dtype: fp16, size: 9}}"},
        "is a pointer to fp16, but the entry takes a pointer to fp32",
    ),
    "misspelt": ({"args": "[x, y, m, n, stride_in, strideout]"}, "did you mean 'stride_out'?"),
    "block": ({"block": "64, 32"}, "kernel.yaml:7:8: block (64, 32) has 2048 threads"),
    "grid": ({"grid": "1, 70000"}, "kernel.yaml:6:7: grid (1, 70000) is over the limit"),
    "uneven-grid": ({"grid": "n / TILE"}, "use cdiv"),
    "shared": ({"shared": "2**20"}, "kernel.yaml:9:9: a block needs 1048576 dynamic"),
    "zeroed": ({"zeroed": "[x]"}, "kernel.yaml:9:9: zeroed: 'x'"),
    "entry": ({"entry": "transposed<TILE>"}, "transpose"),
    "syntax": ({"fault": "int x = ;"}, "kernel.cu"),
}


def test_mistakes_in_source_kernels(project, transposer):
    for name, (keys, _) in MISTAKES.items():
        transposer(name, **keys)
    project.cases("{op: transpose, cases: [{name: t, m: 4, n: 4}]}")
    run = project.run()
    run.result.assert_outcomes(failed=len(MISTAKES))
    for name, (_, words) in MISTAKES.items():
        assert words in run.by_name[f"t[{name}]"]["message"]
    assert "Traceback" not in run.output and "harness/kernrig" not in run.output


PLAN, LAUNCH = "Plan('transpose<TILE>')", "Launch([*map(buffers.pointer, 'xy'), 4, 4, 4, 4], 1, (4, 4))"
PLANNERS = {
    "right": ("Plan('transpose<TILE>', workspace={'w': Workspace('uint32', numpy.int64(4))})", LAUNCH, ""),
    "nothing": ("None", LAUNCH, "plan must return a kernrig.Plan, not None"),
    "size": (
        "Plan(workspace={'w': Workspace('fp32', 9 / 2)})",
        LAUNCH,
        "size must be an integer of 0 or more, not 4.5",
    ),
    "workspace": ("Plan(workspace={'w': 4})", LAUNCH, "kernrig.Workspace(dtype, size)"),
    "shared": (PLAN, "Launch([], shared=-4)", "shared must be an integer of 0 or more"),
    "entry": (PLAN, "Launch([], entry='transpose')", "entry must be an integer"),
    "beyond": (PLAN, "Launch([], entry=1)", "entry=1, but the plan's entries are numbered 0 to 0"),
    "array": (PLAN, LAUNCH.replace("4]", "numpy.arange(2)]"), "argument 6 of transpose<16> is array([0, 1]), but"),
}


def test_mistakes_in_planners(project, transposer):
    for name, (plan, launch, _) in PLANNERS.items():
        transposer(name, plan="plan.py:Mine", grid=None, block=None, args=None)
        source = f"""
            import numpy
            from kernrig import Launch, Plan, Planner, Workspace
            class Mine(Planner):
                def plan(self, solution): return {plan}
                def bind(self, solution, buffers): return [{launch}]"""
        project.write(f"kernels/{name}/plan.py", source)
    project.cases("{op: transpose, cases: [{name: t, m: 4, n: 4}]}")
    run = project.run()
    assert [name for name, outcome in run.outcomes.items() if outcome == "passed"] == ["t[right]"]
    for name, (*_, words) in PLANNERS.items():
        assert words in run.by_name[f"t[{name}]"]["message"]
    assert "Traceback" not in run.output and "harness/kernrig" not in run.output


def test_an_exception_in_python_shows_only_the_users_frames(project):
    project.kernel("{name: mine, op: transpose, call: 'impl.py:run', args: [x, y]}")
    project.write("kernels/mine/impl.py", "from .helper import fail\n\ndef run(x, y):\n    fail()\n")
    project.write("kernels/mine/helper.py", "def fail():\n    raise ValueError('no luck')\n")
    project.cases("{op: transpose, cases: [{name: t, m: 4, n: 4}]}")
    (record,) = project.run().records
    assert [line.split('"')[1].rpartition("/")[2] for line in record["message"].splitlines() if "File" in line] == [
        "impl.py",
        "helper.py",
    ]
    assert record["message"].endswith("ValueError: no luck")


def test_each_bad_file_is_reported(project, transposer):
    transposer(grdi="1")
    project.write("ops/broken.py", "import kernrig\n1 / 0\n")
    project.cases("{op: transpose, cases: [{name: t, m: 4, n: 4, stride_in: 2}]}", name="first")
    project.cases("{op: transposed, cases: [{name: t}]}", name="second")
    run = project.run()
    run.result.assert_outcomes(errors=4)
    for words in ("kernels/mine/kernel.yaml:9:1", "ZeroDivisionError", "cases/first.yaml:1:", "cases/second.yaml:1:"):
        assert words in run.output


def test_a_back_end_that_is_not_there_is_one_error_with_the_remedy(project, transposer):
    transposer()
    project.cases("{op: transpose, cases: [{name: t, m: 4, n: 4}]}", name="first")
    project.cases("{op: transpose, cases: [{name: t, m: 4, n: 4}]}", name="second")
    run = project.run("--rig-backend=hip")
    run.result.assert_outcomes(errors=1)
    assert "-m pip install 'cupy-rocm-7-0>=14'" in run.output


def test_a_missing_cross_compiler_is_one_error(project, transposer, monkeypatch):
    transposer()
    project.cases("{op: transpose, cases: [{name: t, m: 4, sweep: {n: 1..3}}]}")
    monkeypatch.setenv("KERNRIG_HIPRTC", "nowhere")
    run = project.run("--rig-compile=gfx90a")
    run.result.assert_outcomes(errors=1)
    assert "set it to the path of libhiprtc.so" in run.output


def test_a_missing_pytorch_is_answered_with_the_command_that_installs_it(project):
    project.write("ops/hide.py", "import sys, kernrig\nsys.modules['torch'] = None")
    project.write("kernels/mine/impl.py", "def run(x, y): pass")
    project.kernel("{name: mine, op: transpose, call: 'impl.py:run', arrays: torch, args: [x, y]}")
    project.cases("{op: transpose, cases: [{name: t, m: 2, n: 2}]}")
    assert "-m pip install torch" in project.run().by_name["t[mine]"]["message"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("tolerance={'rtol': '1e-3'}", "tolerance needs numbers"),
        ("flops=lambda n: 2 * n", "flops is an expression in a string"),
        ("tolerance='exact', bounds=lambda xp, x: 1", "an op takes `bounds` or a `tolerance`, not both"),
    ],
)
def test_a_mistake_in_an_ops_decorator_is_named(project, keys, words):
    decorator = f"@kernrig.op(inputs={{'x': 'n'}}, outputs={{'y': 'n'}}, {keys})"
    project.write("ops/mine.py", f"import kernrig\n{decorator}\ndef same(xp, x): return x")
    project.cases("{op: same, cases: [{n: 8}]}")
    assert f"ops/mine.py:2:1: {words}" in project.run().output
