import json
import os
import shutil
import signal

import pytest
from kernrig.core.errors import RigError
from kernrig.history import runs, store
from kernrig.history.runs import read_run
from kernrig.history.snapshot import Snapshot
from kernrig.history.store import DeviceFolder, device_folders, folder_name
from pytest_benchmark.utils import get_machine_id

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def forked(work):
    if pid := os.fork():
        return pid
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)


def test_twenty_concurrent_saves_lose_nothing(folder, save, record):
    gun, trigger = os.pipe()

    def race(index):
        os.read(gun, 1)
        save(record(f"case{index}"), name="same")

    children = [forked(lambda index=index: race(index)) for index in range(20)]
    os.write(trigger, bytes(20))
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0] * 20
    assert [path.name for path in folder.runs()] == [f"{number:04}_same.json" for number in range(1, 21)]
    everyone = {f"case{index}" for index in range(20)}
    assert {read_run(path).records[0].case for path in folder.runs()} == everyone
    assert {each.workload for each in folder.baseline().references} == everyone


def test_a_kill_during_a_save_leaves_no_torn_run_and_no_lock(folder, save, record):
    first = save(record())

    def die_half_way(descriptor):
        os.ftruncate(descriptor, 100)
        os.kill(os.getpid(), signal.SIGKILL)

    def doomed():
        os.fsync = die_half_way
        save(record(microseconds=90))

    assert os.waitpid(forked(doomed), 0)[1] == signal.SIGKILL
    assert list(folder.path.glob("**/*.json")) == [first]
    assert folder.baseline().run == first.stem
    assert save(record()).name == "0002_run.json"
    assert not (folder.path / ".partial").exists()


def test_numbers_go_on_past_9999(folder, save, record):
    save(record()).rename(folder.path / "9999_old.json")
    assert [save(record()).name for _ in range(2)] == ["10000_run.json", "10001_run.json"]
    assert folder.baseline().run == "10001_run"


def test_only_the_latest_of_a_thousand_runs_is_opened(folder, save, record, monkeypatch):
    first = save(record())
    for number in range(2, 1001):
        (folder.path / f"{number:04}_run.json").hardlink_to(first)
    opened = []
    monkeypatch.setattr(store, "read_run", lambda path: opened.append(path.name) or read_run(path))
    Snapshot.read(folder.path.parent, True).baseline("Test GPU")
    assert opened == ["1000_run.json"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "",
        lambda text: "null",
        lambda text: "<<<<<<< HEAD\n" + text,
        lambda text: text.replace('"kernrig"', '"other"'),
        lambda text: text.replace('"median": 1e-05', '"median": NaN').replace('"median": 9.9', '"median": NaN, "x": 9'),
        lambda text: text.replace('"samples": [', '"samples": [], "was": ['),
    ],
)
def test_a_corrupt_run_is_named_and_not_replaced_by_an_older_one(folder, save, record, spoil):
    save(record())
    latest = save(record())
    latest.write_text(spoil(latest.read_text()))
    with pytest.raises(RigError, match=r"0002_run\.json is"):
        Snapshot.read(folder.path.parent, True).baseline("Test GPU")


def test_a_run_that_an_editor_saved_again_still_opens(save, record):
    path = save(record())
    before = read_run(path)
    text = json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read_run(path) == before


def test_a_newer_format_asks_for_an_upgrade(save, record, monkeypatch):
    path = save(record())
    monkeypatch.setattr(runs, "FORMAT", 0)
    with pytest.raises(RigError, match="upgrade"):
        read_run(path)


def test_a_rejected_run_is_never_a_baseline(folder, save, record):
    save(record())
    save(record(microseconds=90), status="failed the gate")
    assert folder.baseline().run == "0001_run"
    with pytest.raises(RigError, match="failed the gate"):
        folder.baseline("2")


def test_runs_are_found_by_number_name_or_commit(folder, save, record):
    for name in ("main", "3fa9c1d2_20270102", "main", "main-2"):
        save(record(), name=name)
    found = {wanted: folder.find(wanted) for wanted in ("1", "0002", "3", "main", "3fa9", "0001_main", "m*2", "5", "x")}
    numbers = {wanted: path and store.run_number(path) for wanted, path in found.items()}
    assert numbers == {"1": 1, "0002": 2, "3": 3, "main": 3, "3fa9": 2, "0001_main": 1, "m*2": 4, "5": None, "x": None}


def test_of_two_merged_runs_with_one_number_the_later_counts(folder, save, record):
    save(record(), name="z", datetime="2027-01-01")
    save(record(), name="a", datetime="2027-01-02").rename(folder.path / "0001_a.json")
    assert folder.baseline().run == "0001_a"
    assert [path.stem for path in folder.runs()] == ["0001_z", "0001_a"]


def test_runs_that_were_saved_apart_all_count_in_the_baseline(folder, save, record, tmp_path):
    def times(wanted=None):
        return {each.workload: round(each.estimate.median * 1e6) for each in folder.baseline(wanted).references}

    save(record("a"), record("b"), record("both"))
    elsewhere = DeviceFolder(shutil.copytree(folder.path, tmp_path / "elsewhere"))
    theirs = save(record("a", 5), record("new", 3), record("both", 8), name="v1-x", folder=elsewhere, datetime="2028")
    save(record("b", 6), record("both", 7), name="v1-w", datetime="2029")
    copied = shutil.copy(theirs, folder.path)
    assert times() == times("v1") == {"a": 5, "b": 6, "both": 7, "new": 3}
    assert times("v1-w") == {"a": 10, "b": 6, "both": 7}
    save(record("b", 4))
    assert times() == {"a": 5, "b": 4, "both": 7, "new": 3}
    os.truncate(copied, 20)
    with pytest.raises(RigError, match=r"0002_v1-x\.json is corrupt"):
        times("2")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_commit_finds_the_run_of_that_code_whatever_its_name(folder, save, record, newline):
    clean = save(record(), name="accepted", commit="3fa9c1d2")
    clean.write_text(clean.read_text(), newline=newline)
    dirty = save(record(microseconds=90), name="3fa9c1d2_uncommitted-changes", commit="3fa9c1d2", dirty=True)
    assert folder.find("3fa9c1d") == clean
    clean.write_text(json.dumps(json.loads(clean.read_text()), indent=1, sort_keys=True))
    assert folder.find("3fa9c1d") == clean
    clean.unlink()
    assert folder.find("3fa9c1d") == dirty


def test_another_device_is_no_baseline_even_by_path_or_in_its_folder(folder, save, record):
    path = save(record())
    for wanted in (True, "1", path):
        with pytest.raises(RigError, match="another device"):
            Snapshot.read(folder.path.parent, wanted).baseline("Other GPU")
    folder.path.rename(folder.path.with_name("Other-GPU"))
    with pytest.raises(RigError, match="another device, Test GPU"):
        Snapshot.read(folder.path.parent, True).baseline("Other GPU")


def test_the_folder_of_a_projects_own_benchmarks_is_no_device(folder, save, record):
    save(record())
    folder.path.with_name(get_machine_id()).mkdir()
    assert device_folders(folder.path.parent) == [folder]


def test_folder_names():
    assert folder_name("NVIDIA H100 80GB HBM3") == "NVIDIA-H100-80GB-HBM3"
    assert folder_name("Intel(R) Xeon(R) CPU @ 2.20GHz") == "Intel-Xeon-CPU-2.20GHz"
    assert folder_name("../..") == "unknown"
