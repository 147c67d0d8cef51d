"""Whole pytest runs. Most of these are ways in which pytest-benchmark's own gate and storage go wrong."""

import json
from xml.etree import ElementTree

import pytest
from kernrig.history.runs import read_run

SAVE = "--benchmark-autosave"
GATE = ("--benchmark-compare", "--benchmark-compare-fail=median:2%")


def test_a_regression_is_an_ordinary_failure_in_junit_too(team):
    team.run(SAVE)
    result = team.run(*GATE, "--junitxml=junit.xml", a=10.4)
    result.assert_outcomes(passed=1, failed=1)
    assert result.ret == 1
    assert "Traceback" not in result.stdout.str() + result.stderr.str()
    (failure,) = ElementTree.parse(team.path / "junit.xml").iter("failure")
    assert "10.40 us (+4.0%)" in failure.text


def test_fractions_of_a_percent(team):
    team.run(SAVE)
    team.run("--benchmark-compare-fail=median:4.5%", a=10.4, b=10.6).assert_outcomes(passed=1, failed=1)


def test_a_regressed_run_is_no_baseline_until_it_is_accepted(team):
    team.run(SAVE)
    for _ in range(2):
        team.run(*GATE, SAVE, a=90).assert_outcomes(passed=1, failed=1)
    assert [read_run(path).status for path in sorted(team.folder.rejected.iterdir())] == ["failed the gate"] * 2
    assert team.run(*GATE, "--rig-accept", "cases/cases.yaml::a[mine]", a=90).ret == 0
    assert team.baseline == {"a[mine]": 90, "b[mine]": 10}
    assert team.run(*GATE, a=90).ret == 0
    assert team.run("--benchmark-compare=0001", GATE[1], a=90).ret == 1


def test_an_unconfirmed_slow_time_passes_but_does_not_raise_the_baseline(team):
    team.run(SAVE)
    result = team.run(*GATE, SAVE, "-k", "a[", a=[90, 10])
    assert result.ret == 0
    assert "over the limit, but not confirmed" in result.stdout.str()
    assert "vanished" not in result.stdout.str()
    assert team.baseline == {"a[mine]": 10, "b[mine]": 10}


def test_a_renamed_case_is_still_gated(team):
    team.run(SAVE)
    team.cases("{name: renamed, m: 4}", "{name: b, m: 5}")
    team.run(*GATE, renamed=90).assert_outcomes(passed=1, failed=1)


def test_new_changed_and_vanished_tests_are_listed(team):
    team.cases(*(f"{{name: {name}, m: {m}}}" for m, name in enumerate("abcd", 1)))
    team.run(SAVE)
    team.cases("{name: a, m: 1}", "{name: b, m: 20}", "{name: c, m: 3, bench: false}", "{name: e, m: 5}")
    result = team.run(*GATE, SAVE)
    assert result.ret == 0
    kinds = {"new": "e", "changed": "b", "no longer timed": "c", "vanished": "d"}
    assert {f"{kind}: cases/cases.yaml::{name}[mine]" for kind, name in kinds.items()} <= set(result.outlines)
    assert sorted(each.id[-7] for each in team.folder.baseline().references) == ["a", "b", "c", "e"]


def test_the_tests_of_a_broken_file_have_not_vanished(team):
    team.project.cases("{op: transpose, bench: true, cases: [{name: c, m: 9, n: 9}]}", name="more")
    team.run(SAVE)
    team.project.cases("op: [", name="more")
    team.run(SAVE, "--continue-on-collection-errors", a=20)
    assert team.baseline == {"a[mine]": 20, "b[mine]": 10, "c[mine]": 10}


def test_no_baseline_is_an_error_before_any_test_runs(team):
    result = team.run(*GATE, SAVE)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "no baseline" in result.stderr.str()
    assert not (team.path / "results").exists()


@pytest.mark.parametrize("cause", ["no timed test matches", "another device", "0002_x.json is corrupt", "untimed"])
def test_a_gate_with_nothing_to_go_by_is_an_error(team, cause):
    team.run(SAVE)
    if cause == "no timed test matches":
        team.cases("{name: a, m: 40}")
    if "corrupt" in cause:
        (team.folder.path / "0002_x.json").write_text('{"benchmarks": [')
    before = list(team.path.glob("results/*/*.json"))
    options = ["--benchmark-disable"] if cause == "untimed" else []
    result = team.run(
        *GATE, SAVE, *options, "--junitxml=junit.xml", device="Other" if "device" in cause else "Test GPU"
    )
    assert result.ret == 1
    (error,) = ElementTree.parse(team.path / "junit.xml").iter("error")
    assert cause.replace("untimed", "no timed test") in error.text
    assert list(team.path.glob("results/*/*.json")) == before


def test_failed_and_unverified_tests_are_kept_but_are_no_baseline(team):
    team.kernel("[16, 0]")
    team.cases("{name: a, m: 4, solutions: all}", "{name: b, m: 5, verify: false}")
    team.run(SAVE, "--benchmark-json=out.json").assert_outcomes(passed=2, failed=1)
    exported = json.loads((team.path / "out.json").read_text())["benchmarks"]
    assert [each["extra_info"]["outcome"] for each in exported] == ["passed", "unverified"]
    assert team.baseline == {"a[mine-TILE:16]": 10}
    (path,) = team.folder.runs()
    assert [each["name"] for each in json.loads(path.read_text())["benchmarks"]] == ["a[mine-TILE:16]"]
    assert [record.outcome for record in read_run(path).records] == ["passed", "failed", "unverified"]


def test_an_interrupted_or_stopped_run_is_no_baseline(team):
    assert team.run(SAVE, b="interrupt").ret == pytest.ExitCode.INTERRUPTED
    assert team.folder.runs(with_rejected=True) == []
    team.kernel("[16, 0]")
    team.run(SAVE, "-x", "--rig-solutions=all")
    assert team.folder.baseline() is None
    assert read_run(team.folder.find("1")).status == "stopped early"


def test_a_run_is_saved_even_after_a_corrupt_one_which_is_named(team):
    team.folder.path.mkdir(parents=True)
    (team.folder.path / "0001_x.json").write_text("")
    assert "0001_x.json is corrupt" in team.run(SAVE).stdout.str()
    assert team.baseline == {"a[mine]": 10, "b[mine]": 10}


def test_a_run_that_cannot_be_saved_fails(team):
    team.project.write("results", "a file")
    result = team.run(SAVE)
    assert result.ret == 1
    assert "The run was not saved" in result.stdout.str()


def test_from_a_subfolder_the_history_is_the_same_and_no_stray_folder_appears(team, monkeypatch):
    team.run()
    assert not (team.path / "results").exists()
    team.run(SAVE)
    (team.path / "cases/sub").mkdir()
    team.project.cases("{op: transpose, n: 3, bench: true, cases: [{name: a, m: 4}]}", name="sub/moved")
    monkeypatch.chdir(team.path / "cases/sub")
    team.run(*GATE, f"--confcutdir={team.path}", a=90).assert_outcomes(failed=1)
    team.run(SAVE, f"--confcutdir={team.path}", a=20)
    assert team.baseline == {"a[mine]": 20, "b[mine]": 10}
    assert list(team.path.glob("**/.benchmarks")) == []


def test_a_test_saved_from_a_subfolder_does_not_displace_its_namesake_from_another(team, monkeypatch):
    for size in (6, 7):
        (team.path / f"cases/m{size}").mkdir()
        team.project.cases(f"{{op: transpose, n: 3, bench: true, cases: [{{name: a, m: {size}}}]}}", name=f"m{size}/t")
        monkeypatch.chdir(team.path / f"cases/m{size}")
        team.run(SAVE, f"--confcutdir={team.path}")
    monkeypatch.chdir(team.path)
    team.run(*GATE, "cases/m6", "cases/m7", a=50).assert_outcomes(failed=2)


def test_tuning_is_used_by_best_until_the_source_changes(team):
    team.kernel("[16, 0, 32]")
    team.cases("{name: a, m: 4, bench: false}")
    team.run("--rig-tune", **{"16": 9, "0": 1, "32": 5}).assert_outcomes(passed=2, failed=1)
    assert "solution: {TILE: 32}" in (team.folder.path / "tuning.yaml").read_text()

    def best(**times):
        team.run(**times)
        return team.records[0]["solution"]["TILE"]

    assert (best(), best(device="Other GPU")) == (32, 16)
    file = team.folder.path / "tuning.yaml"
    tuned = file.read_text()
    file.write_text(tuned.replace("TILE: 32", "TILE: '32'"))
    assert best() == 32
    file.write_text(tuned.replace("TILE: 32", "TILE: 7"))
    assert "tuning.yaml gives mine the solution TILE=7, which it lacks" in team.run().stdout.str()
    team.project.write("kernels/mine/impl.py", "def run(x, y, tile):\n    y[...] = x.T\n")
    assert best() == 16


def test_an_interrupted_sweep_keeps_only_cases_that_it_finished(team):
    team.cases("{name: a, m: 4}", "{name: b, m: 5}", "{name: c, m: 6}")
    team.run("--rig-tune", c="interrupt")
    text = (team.folder.path / "tuning.yaml").read_text()
    assert "case: a" in text
    assert "case: c" not in text


def test_a_real_slow_down_on_a_real_clock(project):
    project.cases("{op: transpose, cases: [{name: a, m: 4, n: 3, bench: {repeat: 7}}]}")
    project.kernel("{name: mine, op: transpose, call: 'impl.py:run', args: [x, y]}")
    source = "import time\ndef run(x, y):\n    y[...] = x.T\n    time.sleep({})\n"
    project.write("kernels/mine/impl.py", source.format(0.001))
    assert project.run("--rig-backend=cpu", SAVE).status == 0
    project.write("kernels/mine/impl.py", source.format(0.04))
    run = project.run("--rig-backend=cpu", *GATE)
    assert run.outcomes == {"a[mine]": "failed"}
    assert "The source has changed." in run.output


@pytest.mark.parametrize("workers", [(), ("-n", "1")])
def test_a_shard_keeps_the_baseline_of_the_other_shards(team, workers):
    team.run(SAVE)
    team.project.write("shard.py", "def pytest_collection_modifyitems(items):\n    del items[1:]\n")
    result = team.run(SAVE, *GATE, "-p", "shard", *workers, apart=True, a=9)
    assert "vanished" not in result.stdout.str()
    assert team.baseline == {"a[mine]": 9, "b[mine]": 10}


def test_limits_given_in_separate_options_add_up_and_the_later_of_a_kind_wins(team):
    team.run(SAVE)
    team.run(*GATE, "--benchmark-compare-fail=max:50%", a=12).assert_outcomes(passed=1, failed=1)
    team.run(*GATE, "--benchmark-compare-fail=median:50%", a=12).assert_outcomes(passed=2)


def test_one_wild_run_among_five_does_not_blunt_the_gate(team):
    for microseconds in (10, 10, 30, 10, 10):
        team.run(SAVE, a=microseconds)
    team.run(*GATE, a=10.4).assert_outcomes(passed=1, failed=1)
