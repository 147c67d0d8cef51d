"""`kernrig init`, `run` and `schema`, as a user meets them."""

import json
import os
import re
import subprocess
import sys

import numpy
import pytest
from kernrig.cli import COMMANDS, main


@pytest.fixture
def kernrig(project):
    return lambda *words: project.pytester.run(sys.executable, "-m", "kernrig", *words)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rows(result):
    """The words of each line of the last table, by kernel."""
    start = max(index for index, line in enumerate(result.outlines) if "verdict" in line)
    return {line.split()[0]: line.split()[1:] for line in result.outlines[start + 1 :]}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    assert main([]) == 2
    assert re.search(rf"^ +{command} +[A-Z]", capsys.readouterr().err, re.MULTILINE)
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: kernrig {command}" in capsys.readouterr().out


def test_a_new_project_passes_and_points_editors_at_its_schema(project, capsys):
    assert main(["init"]) == 0
    run = project.run()
    assert (run.status, set(run.outcomes.values()), len(run.records)) == (0, {"passed"}, 10)
    capsys.readouterr()
    assert main(["schema"]) == 0
    schema = json.loads(capsys.readouterr().out)
    for path in ("cases/transpose.yaml", "kernels/my_transpose/kernel.yaml"):
        file = project.path / path
        assert json.loads((file.parent / re.search(r"\$schema=(.*)", file.read_text())[1]).read_text()) == schema


def test_init_overwrites_nothing(tmp_path, capsys):
    folder = tmp_path / "new project"
    assert main(["init", str(folder)]) == main(["init", str(folder)]) == 0
    (folder / "cases/transpose.yaml").write_text("mine")
    before = files_in(folder)
    assert main(["init", str(folder)]) == 2
    assert "cases/transpose.yaml" in capsys.readouterr().err
    assert files_in(folder) == before


def test_run_times_own_and_bundled_kernels_and_leaves_no_files(project, kernrig, monkeypatch):
    main(["init", "mine"])
    monkeypatch.chdir("mine")
    before = files_in(project.path / "mine")
    result = kernrig("run", "transpose", "M=70", "--rig-timeout", "30", "n=m+2", "dtype=half")
    assert result.ret == 0
    assert len(rows(result)) > 1
    verdict, milliseconds, _, gbps = rows(result)["my-transpose"][:4]
    assert verdict == "passed"
    assert float(gbps) == pytest.approx(2 * 2 * 70 * 72 / float(milliseconds) / 1e6, rel=0.01)
    assert files_in(project.path / "mine") == before


def test_run_fails_with_a_wrong_kernel_in_a_moved_folder(project, kernrig):
    main(["init"])
    project.write("pytest.ini", "[pytest]\nkernrig_kernels = gpu\nfilterwarnings = error\n")
    source = (project.path / "kernels").rename("gpu") / "my_transpose/transpose.cu"
    source.write_text(source.read_text().replace("tile[threadIdx.x][i]", "tile[i][threadIdx.x]"))
    result = kernrig("run", "transpose", "m=32", "n=32", "--rig-kernel=my-*")
    assert (result.ret, rows(result)["my-transpose"][0]) == (1, "failed")
    assert "reproduce: kernrig run transpose m=32 n=32 '--rig-kernel=my-*'" in result.outlines


def test_run_reads_lists_mappings_sweeps_and_files(project, kernrig):
    numpy.save("my counts.npy", [3, 5])
    keys = ("groups.m.file=my counts.npy", "n=8,16", "sweep.k=4..8..4", "dtype={a: fp16, c: fp32}", "kernels=portable")
    result = kernrig("run", "grouped_gemm", *keys, "where=k in [4,8]", "bench=false", "--rig-json=out.json")
    problems = [record["problem"] for record in json.loads((project.path / "out.json").read_text())]
    assert result.ret == 0
    assert [(each["m"], each["n"], each["k"]) for each in problems] == [([3, 5], [8, 16], [k, k]) for k in (4, 8)]
    assert problems[0]["dtype"] == {"a": "fp16", "b": "fp16", "c": "fp32", "acc": "fp32"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("transpose m=4 n=4 stride_in=3", "kernrig: stride_in=3: "),
        ("transpose m=1,024 n=4", "kernrig: m=1,024: "),
        ("transpose m=4", "kernrig: transpose needs 'n'"),
        ("transpos", "did you mean 'transpose'?"),
        ("transpose m = 4", "'m' is not KEY=VALUE"),
        ("transpose m=4 m=5", "already given"),
        ("transpose m=4 n=4 -k nothing", "no kernel to run"),
    ],
)
def test_run_names_the_argument_at_fault(kernrig, words, message):
    result = kernrig("run", *words.split())
    assert result.ret == 2
    assert message in result.stderr.str()


def test_run_takes_only_kernrigs_options_from_the_ini_file(project, kernrig):
    main(["init"])
    suite = "--of-conftest -m gpu --benchmark-autosave --benchmark-compare-fail=median:2% --junitxml=junit.xml"
    project.write("pytest.ini", f"[pytest]\naddopts = {suite} --rig-kernel my-* --rig-backend=cpu cases\n")
    before = files_in(project.path)
    result = kernrig("run", "transpose", "m=4", "n=4")
    assert (result.ret, list(rows(result))) == (0, ["my-transpose"])
    assert {path.name for path in files_in(project.path).keys() - before} == {"stdout", "stderr"}


@pytest.mark.parametrize("words", ["compare", "report", "run transpose m=4 n=4"])
def test_a_broken_ini_file_is_bad_input(project, kernrig, words):
    project.write("pytest.ini", "[pytest")
    result = kernrig(*words.split())
    assert result.ret == 2
    assert re.fullmatch(r"kernrig: .*pytest\.ini:1: .*", result.stderr.str())


def test_a_reader_that_stops_early_causes_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        command = [sys.executable, "-m", "kernrig", "schema"]
        assert subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, check=False).stderr == b""
