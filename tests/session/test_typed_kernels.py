"""Kernels and manifests as people write and copy them."""

import os

import pytest

CASE = "{op: transpose, cases: [{name: t, m: 4, n: 3}]}"


def test_tensors_can_be_written_in_capitals(project, transposer):
    transposer(args="[X, Y, M, N, stride_in, stride_out]", zeroed="[Y]")
    project.cases(CASE)
    assert project.run().outcomes == {"t[mine]": "passed"}


def test_a_copied_folder_imports_its_own_neighbours(project):
    for name, sign in (("base", ""), ("copy", "-"), ("last", "")):
        project.kernel(f"{{name: {name}, op: transpose, call: 'impl.py:run', args: [x, y]}}", folder=name)
        project.write(f"kernels/{name}/impl.py", "import numpy\nfrom steps import run\nnumpy.ndarray\n")
        project.write(f"kernels/{name}/steps.py", "def run(x, y):\n    import signs\n    y[...] = signs.apply(x.T)\n")
        project.write(f"kernels/{name}/signs.py", f"def apply(x):\n    return {sign}x\n")
        project.write(f"kernels/{name}/numpy.py", "raise ImportError('what is installed comes first')\n")
    project.cases(CASE)
    assert project.run().outcomes == {"t[base]": "passed", "t[copy]": "failed", "t[last]": "passed"}


@pytest.mark.parametrize(
    ("file", "module"), [("mine/tiles", "tiles"), ("mine/parts/tiles", "parts.tiles"), ("tiles", "..tiles")]
)
def test_an_edit_that_keeps_a_modules_size_and_time_shows(project, monkeypatch, file, module):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    project.kernel("{name: mine, op: transpose, call: 'impl.py:run', args: [x, y]}")
    project.write("kernels/mine/impl.py", f"from {module} import ROWS\ndef run(x, y): y[:ROWS] = x.T[:ROWS]")
    project.cases("{op: transpose, cases: [{name: t, m: 8, n: 8}]}")
    for rows, outcome in ((8, "passed"), (7, "failed")):
        os.utime(project.write(f"kernels/{file}.py", f"ROWS = {rows}"), (1e9, 1e9))
        assert project.run().outcomes == {"t[mine]": outcome}
