import json
from pathlib import Path

import kernrig.session.rig
import kernrig.worker.in_process  # noqa: F401 - loaded here, so that pytester does not unload NumPy after each run
import pytest
from kernrig.core.job import Timing
from kernrig.history.baseline import Baseline
from kernrig.history.record import Record
from kernrig.history.runs import run_document, run_text
from kernrig.history.store import DeviceFolder


@pytest.fixture
def timing():
    def make(microseconds, noise=0.002, rounds=21):
        """Samples spread evenly within `noise` of the median."""
        shares = [1 + noise * (2 * index / (rounds - 1) - 1) for index in range(rounds)] if rounds > 1 else [1]
        return Timing(tuple(microseconds * 1e-6 * share for share in shares), 64, "graph", "cold", 8)

    return make


@pytest.fixture
def record(timing):
    def make(case="small", microseconds=10.0, kernel="tiled", noise=0.002, **changes):
        fields = {
            "id": f"cases/a.yaml::{case}[{kernel}]",
            "case": case,
            "op": "transpose",
            "kernel": kernel,
            "solution": {},
            "backend": "cuda",
            "device": "Test GPU",
            "problem": {"m": 8},
            "outcome": "passed",
            "problem_key": case,
            "workload": case,
            "source_hash": "source",
            "bytes_moved": 10**7,
            "timing": timing(microseconds, noise) if microseconds is not None else None,
        }
        return Record(**fields | changes)

    return make


@pytest.fixture
def folder(tmp_path):
    return DeviceFolder.of(tmp_path / "results", "Test GPU")


@pytest.fixture
def save(folder):
    def add(*records, name="run", status="accepted", commit="c0ffee00", dirty=False, folder=folder, datetime="2027"):
        def text_of(run):
            baseline = (folder.baseline() or Baseline()).advanced(run, records) if status == "accepted" else Baseline()
            header = {"machine_info": {}, "commit_info": {"id": commit, "dirty": dirty}, "datetime": datetime}
            return run_text(run_document(header, records, status, baseline))

        return folder.save(name, status == "accepted", text_of)

    return add


class Team:
    """A project with two timed cases and a kernel whose TILE 0 is wrong, run with scripted times."""

    def __init__(self, project):
        self.project, self.path = project, project.path
        self.folder = DeviceFolder.of(project.path / "results", "Test GPU")
        self.cases("{name: a, m: 4}", "{name: b, m: 5}")
        self.kernel("[16, 32]")
        project.write("kernels/mine/impl.py", "def run(x, y, tile):\n    y[...] = x.T if tile else 0\n")
        project.write("conftest.py", Path(__file__).with_name("scripted_clock.py").read_text())

    def cases(self, *entries):
        self.project.cases(f"op: transpose\nn: 3\nbench: true\ncases: [{', '.join(entries)}]")

    def kernel(self, tiles):
        self.project.kernel(
            f"{{name: mine, op: transpose, call: 'impl.py:run', args: [x, y, TILE], params: {{TILE: {tiles}}}}}"
        )

    def run(self, *arguments, apart=False, **times):
        self.project.write("times.json", json.dumps(times))
        pytester = self.project.pytester
        arguments = ("--rig-backend=cpu", "--rig-json=records.json", "-p", "no:hypothesispytest", *arguments)
        if apart:
            return pytester.runpytest_subprocess(*arguments, timeout=120)
        return pytester.runpytest_inprocess(*arguments, no_reraise_ctrlc=True)

    @property
    def records(self):
        return json.loads((self.path / "records.json").read_text())

    @property
    def baseline(self):
        return {
            each.id.partition("::")[2]: round(each.estimate.median * 1e6, 1)
            for each in self.folder.baseline().references
        }


@pytest.fixture
def team(project):
    return Team(project)
