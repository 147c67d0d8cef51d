import argparse
import csv
import io
import json
import subprocess
import sys
from dataclasses import replace

import pytest
from kernrig.cli import compare
from kernrig.core.errors import RigError
from kernrig.history.store import DeviceFolder


@pytest.fixture
def command(folder, capsys):
    def run(*words):
        parser = argparse.ArgumentParser()
        compare.configure(parser)
        assert compare.run(parser.parse_args([*map(str, words), "--results", str(folder.path.parent)])) == 0
        return capsys.readouterr().out

    return run


def rows(text):
    return {row["test"]: row for row in csv.DictReader(io.StringIO(text))}


def test_the_last_two_runs(command, save, record):
    save(record("a", 99))
    save(record("a"), record("b"), record("c"), record("d"), record("gone"))
    save(record("a", 5), record("b", 20), record("c", 10), record("d", 11, noise=0.5), record("added"))
    table = rows(command("--format=csv")).values()
    assert [(row["ratio"], row["verdict"]) for row in table] == [
        ("0.500", "faster"),
        ("2.000", "slower"),
        ("1.000", "same"),
        ("1.100", "cannot tell"),
        (f"{1.1**0.25:.3f}", "cannot tell"),
    ]
    assert all(float(row["95% low"]) < float(row["ratio"]) < float(row["95% high"]) for row in table)
    text = command()
    assert "1 faster, 1 slower, 1 same, 1 cannot tell" in text
    assert "only in 0002: cases/a.yaml::gone[tiled]\nonly in 0003: cases/a.yaml::added[tiled]" in text


def test_runs_by_number_name_and_file(command, save, record, tmp_path):
    save(record(), name="main")
    save(record(microseconds=11))
    listed = tmp_path / "rig.json"
    listed.write_text(json.dumps([record(microseconds=30).as_json()]))
    for words, ratio in ((["2", "main"], "0.909"), (["main"], "1.100"), (["1", listed], "3.000")):
        assert rows(command(*words, "--format=csv"))["geometric mean"]["ratio"] == ratio
    assert "1 same" in command("--tolerance=15%")


def test_equal_times_on_a_cpu_are_the_same(command, save, record, timing):
    for _ in range(2):
        save(record(timing=replace(timing(10), method="host")))
    assert "1 same" in command()


def test_two_kernels_each_at_its_best_verified_solution(command, save, record):
    solutions = [(8, 1, "unverified"), (16, 5, "passed"), (32, 7, "passed")]
    tiled = [
        record("a", time, solution={"T": tile}, pinned=f"T={tile}", outcome=word) for tile, time, word in solutions
    ]
    save(record("a", 10, "naive"), record("b", 10, "naive"), *tiled)
    assert rows(command("--kernels", "naive", "tiled", "--format=csv"))["a"]["ratio"] == "0.500"
    with pytest.raises(RigError, match="did you mean 'tiled'"):
        command("--kernels", "naive", "tilde")


def test_devices_are_never_mixed_unasked(command, save, record, folder):
    save(record())
    save(record(microseconds=5, device="Other GPU"), folder=DeviceFolder.of(folder.path.parent, "Other GPU"))
    with pytest.raises(RigError, match="--device"):
        command("1", "1")
    text = command("test/1", "other/1")
    assert "0.500" in text
    assert "new is 0001_run, on Other GPU" in text


@pytest.mark.parametrize(
    ("words", "cause"), [((), "no timed test in common"), (("7",), "no run '7'"), (("a/b.json",), "cannot read")]
)
def test_nothing_to_compare_is_an_error(command, save, record, words, cause):
    save(record("a"))
    save(record("b"))
    with pytest.raises(RigError, match=cause):
        command(*words)


@pytest.mark.parametrize(
    ("setting", "start"),
    [
        ("kernrig_results = kept", "cases"),
        ("addopts = -q --benchmark-storage file://kept", "."),
        ("addopts = --benchmark-storage=kept", "cases"),
        (None, "kernels/mine"),
        (None, "results"),
    ],
)
def test_the_command_finds_the_projects_results(team, setting, start):
    if setting:
        team.project.write("pytest.ini", f"[pytest]\n{setting}\nfilterwarnings = error\n")
    team.run("--benchmark-save=one")
    team.run("--benchmark-save=two", a=20)
    command = [sys.executable, "-m", "kernrig", "compare"]
    done = subprocess.run(command, cwd=team.path / start, capture_output=True, text=True, check=True)
    assert "1 slower, 1 same" in done.stdout


def test_names_stay_text(command, save, record):
    name = '=HYPERLINK("x")|<b>*[a](b)\x1b[31m\n'
    save(record(name, kernel="@old"), record(name, kernel="new"))
    kernels = ("--kernels", "@old", "new")
    header, row, _ = csv.reader(io.StringIO(command(*kernels, "--format=csv")))
    assert (header[1], row[0]) == ("'@old (us)", '\'=HYPERLINK("x")|<b>*[a](b)\\x1b[31m\\n')
    assert r'| =HYPERLINK("x")\|\<b\>\*\[a\](b)\\x1b\[31m\\n |' in command(*kernels, "--format=markdown")
    assert "\x1b" not in command(*kernels)


def test_the_latest_run_is_not_compared_with_itself(command, save, record):
    save(record(), name="main")
    with pytest.raises(RigError, match="itself the latest"):
        command("main")


def test_a_file_of_two_devices_is_compared_on_one(command, record, tmp_path):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    fast, slow = record().as_json(), record(microseconds=40, device="Slow GPU").as_json()
    old.write_text(json.dumps([fast, slow]))
    new.write_text(json.dumps([slow, fast]))
    with pytest.raises(RigError, match="--device"):
        command(old, new)
    row = rows(command(old, new, "--device=slow", "--format=csv"))[slow["id"]]
    assert (row["old (us)"], row["new (us)"]) == ("40.00", "40.00")


def test_a_run_of_a_device_is_compared_with_that_devices_latest(command, save, record, folder):
    save(record())
    save(record(microseconds=20))
    save(record(device="Other GPU"), folder=DeviceFolder.of(folder.path.parent, "Other GPU"))
    assert rows(command("test/1", "--format=csv"))["geometric mean"]["ratio"] == "2.000"


def test_a_program_does_not_hide_the_run_of_its_name(command, save, record, tmp_path, monkeypatch):
    save(record(), name="main")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "main").write_bytes(b"\x7fELF")
    (tmp_path / "times").write_text(json.dumps([record(microseconds=30).as_json()]))
    assert rows(command("main", "times", "--format=csv"))["geometric mean"]["ratio"] == "3.000"


def test_a_failed_test_is_not_merely_absent_and_a_time_of_zero_has_no_ratio(command, save, record):
    save(record("empty", 0), record("broken"))
    save(record("empty", 10), record("broken", None, outcome="failed"))
    text = command()
    assert "failed in 0002: cases/a.yaml::broken[tiled]" in text
    assert "1.000" not in text


def test_cases_of_one_name_show_their_files(command, save, record):
    other = {"id": "cases/b.yaml::small", "workload": "other"}
    save(record(), record(kernel="naive"), record(**other), record(microseconds=20, kernel="naive", **other))
    table = rows(command("--kernels", "naive", "tiled", "--format=csv"))
    assert [table[f"cases/{name}.yaml::small"]["ratio"] for name in "ab"] == ["1.000", "0.500"]
