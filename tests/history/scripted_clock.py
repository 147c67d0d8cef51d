"""A conftest.py for projects under test. Kernels run and are checked, but their times come from times.json."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from kernrig.core.job import Result, Timing
from kernrig.session import rig
from kernrig.worker.in_process import InProcess


class ScriptedWorker(InProcess):
    """times.json maps a case's name, or a TILE, to microseconds: a number, or one for each measurement in turn."""

    def __init__(self, child):
        child.close()
        super().__init__(child.settings)
        self.script = json.loads(Path(__file__).with_name("times.json").read_text())

    def target(self):
        return replace(super().target(), device=self.script.get("device", "Test GPU"))

    def verdict(self, job):
        if self.script.get(job.case.name) == "interrupt":
            raise KeyboardInterrupt
        return replace(super().verdict(job), registers=self._settings.device)

    def time(self, jobs, sampling):
        return [Result("passed", timing=self._timing(job, sampling.min_rounds)) for job in jobs]

    def _timing(self, job, rounds):
        time = self.script.get(str(job.solution.get("TILE")), self.script.get(job.case.name, 10))
        time = time.pop(0) if isinstance(time, list) else time
        return Timing(
            tuple(time * 1e-6 * (1 + (index % 3 - 1) / 1000) for index in range(rounds)), 8, "graph", "cold", 8
        )


def pytest_configure(config):
    patch = pytest.MonkeyPatch()
    patch.setattr(rig, "Supervisor", ScriptedWorker)
    config.add_cleanup(patch.undo)
