"""Our contract with pytest-benchmark. A new release of it that breaks kernrig shows here."""

import json
import sys
from importlib.util import find_spec

import pytest
from kernrig.core.job import Timing
from kernrig.history.runs import benchmark_entry
from pytest_benchmark.stats import Stats

ORDINARY = """
import os, time
def test_plain(): pass
def test_sleep(benchmark):
    benchmark.pedantic(time.sleep, [float(os.environ.get("NAP", 0))], rounds=3)
"""


def test_stats_have_its_names_and_values(record):
    samples, theirs = (3.0, 1.0, 2.0, 2.0, 3.0, 2.5, 9.0, 2.0, 3.0), Stats()
    for sample in samples:
        theirs.update(sample)
    ours = benchmark_entry(record(timing=Timing(samples, 1, "graph", "cold", 1)))["stats"]
    assert ours.keys() == {*Stats.fields, "iterations"}
    for name in set(Stats.fields) - {"hd15iqr"}:  # which it gets wrong before 5.3
        assert ours[name] == pytest.approx(getattr(theirs, name)), name


def test_its_compare_command_reads_our_runs(team):
    team.run("--benchmark-save=one")
    team.run("--benchmark-save=two", a=20)
    result = team.project.pytester.run(sys.executable, "-m", "pytest_benchmark", "--storage=results", "compare")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["a[[]mine] (0001_one) * 10.0000 *", "a[[]mine] (0002_two) * 20.0000 *"])


def test_json_table_rounds_and_hooks(team):
    with (team.path / "conftest.py").open("a") as conftest:
        conftest.write("\ndef pytest_benchmark_update_machine_info(machine_info):\n    machine_info['rack'] = 7\n")
    result = team.run("--benchmark-json=new/out.json", "--benchmark-columns=median,rounds", "--benchmark-min-rounds=5")
    result.stdout.fnmatch_lines(["Name (time in us)*Median*Rounds", "a[[]mine] * 10.0000 * 5"])
    document = json.loads((team.path / "new/out.json").read_text())
    assert (document["machine_info"]["device"], document["machine_info"]["rack"]) == ("Test GPU", 7)
    first = document["benchmarks"][0]
    assert (first["fullname"], len(first["stats"]["data"])) == ("cases/cases.yaml::a[mine]", 5)
    assert first["extra_info"]["gbps"] == pytest.approx(2 * 4 * 12 / 10e-6 / 1e9)


@pytest.mark.skipif(not find_spec("pygal"), reason="needs pytest-benchmark[histogram]")
def test_histograms(team):
    assert team.run("--benchmark-histogram=plots/h", apart=True).ret == 0
    assert "a[mine]" in (team.path / "plots/h-a.svg").read_text()


def test_storage_moves_the_results(team):
    team.run("--benchmark-storage=file://elsewhere", "--benchmark-save=x")
    assert (team.path / "elsewhere/Test-GPU/0001_x.json").is_file()
    team.run("--benchmark-storage=elsewhere", "--benchmark-compare-fail=min:5%", a=90).assert_outcomes(
        passed=1, failed=1
    )


@pytest.mark.parametrize(("option", "ran"), [("only", {"a[mine]", "test_sleep"}), ("skip", {"b[mine]", "test_plain"})])
def test_only_and_skip_cover_cases_and_ordinary_tests(team, option, ran):
    team.cases("{name: a, m: 4}", "{name: b, m: 5, bench: false}")
    team.project.write("test_ordinary.py", ORDINARY)
    lines = team.run(f"--benchmark-{option}", "-rp").outlines
    assert {line.partition("::")[2] for line in lines if line.startswith("PASSED")} == ran


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["--benchmark-storage=other://place"], "give --benchmark-storage a folder"),
        (["--benchmark-histogram=h"], "pytest-benchmark[histogram]"),
        (["--benchmark-compare-fail=min:1%", "--benchmark-compare", "cases/cases.yaml"], "put paths ahead"),
        (["--benchmark-compare-fail=median:2,5%"], "Could not parse"),
        (["--benchmark-compare-fail=median:5"], "is in seconds, and no kernel nears it; write median:5%"),
    ],
)
def test_options_that_cannot_work_are_refused_before_the_run(team, monkeypatch, words, advice):
    monkeypatch.setitem(sys.modules, "pygal", None)
    result = team.run(*words)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert advice in result.stderr.str()


def test_disable_checks_without_timing(team):
    team.run("--benchmark-disable").assert_outcomes(passed=2)
    assert [record["time_us"] for record in team.records] == [None, None]


@pytest.mark.parametrize("with_cases", [True, False])
def test_ordinary_benchmarks_keep_their_own_storage_and_gate(team, monkeypatch, with_cases):
    if not with_cases:
        (team.path / "cases/cases.yaml").unlink()
        (team.path / "cases").rmdir()
    team.project.write("test_ordinary.py", ORDINARY)
    with (team.path / "conftest.py").open("a") as conftest:  # its own takes a second
        conftest.write("\ndef pytest_benchmark_generate_machine_info():\n    return {}\n")
    assert team.run("--benchmark-save=x", "--benchmark-json=out.json").ret == 0
    (saved,) = team.path.glob(".benchmarks/*/0001_x.json")
    assert [each["name"] for each in json.loads(saved.read_text())["benchmarks"]] == ["test_sleep"]
    assert len(json.loads((team.path / "out.json").read_text())["benchmarks"]) == (3 if with_cases else 1)
    assert len(team.folder.runs()) == with_cases
    monkeypatch.setenv("NAP", "0.05")
    result = team.run("--benchmark-compare", "--benchmark-compare-fail=min:50%")
    assert result.ret != 0
    assert "Performance has regressed" in result.stderr.str()


def test_a_project_without_cases_gets_no_folder(pytester):
    pytester.makepyfile("def test_plain(): pass")
    pytester.runpytest_inprocess().assert_outcomes(passed=1)
    assert not (pytester.path / ".benchmarks").exists()


def test_cases_run_without_it(team):
    team.run("-p", "no:benchmark", "--rig-accept").assert_outcomes(passed=2)
    assert team.baseline == {"a[mine]": 10, "b[mine]": 10}
