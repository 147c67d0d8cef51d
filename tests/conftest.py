import json
import os
import textwrap
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import pytest
from kernrig.backends.compilers import require_compiler
from kernrig.backends.discovery import detect
from kernrig.core.errors import RigError
from kernrig.core.target import preset

REPOSITORY = Path(__file__).parents[1]

collect_ignore = ["gallery"]  # a project of its own


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and detect() == "cpu":
        pytest.skip("needs a GPU")


@dataclass
class Run:
    result: pytest.RunResult
    records: list[dict]

    @property
    def status(self):
        return self.result.ret

    @property
    def output(self):
        return f"{self.result.stdout.str()}\n{self.result.stderr.str()}"

    @property
    def by_name(self):
        """Records by the part of the test id after the file."""
        return {record["id"].partition("::")[2]: record for record in self.records}

    @property
    def outcomes(self):
        return {name: record["outcome"] for name, record in self.by_name.items()}

    @property
    def verdicts(self):
        """Outcomes, with "wrong" for a failure that is about values."""
        return self.outcomes | {
            name: "wrong" for name, each in self.by_name.items() if "elements wrong" in each["message"]
        }


class Project:
    """A user's project in an empty folder."""

    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def cases(self, text, name="cases"):
        return self.write(f"cases/{name}.yaml", text)

    def kernel(self, manifest, source=None, folder="mine"):
        """The source is written as kernel.cu."""
        if source is not None:
            self.write(f"kernels/{folder}/kernel.cu", source)
        return self.write(f"kernels/{folder}/kernel.yaml", manifest)

    def run(self, *arguments, timeout=None):
        """pytest in a process of its own, on the machine's own back end unless the arguments name one."""
        records = self.path / "records.json"
        records.unlink(missing_ok=True)
        arguments = (f"--rig-json={records}", "-p", "no:hypothesispytest", *arguments)
        result = self.pytester.runpytest_subprocess(*arguments, timeout=timeout)
        return Run(result, json.loads(records.read_text()) if records.exists() else [])


@pytest.fixture(scope="session", autouse=True)
def _one_compile_cache():
    """pytester moves HOME, which would give each test an empty cache."""
    os.environ.setdefault("KERNRIG_CACHE", platformdirs.user_cache_dir("kernrig"))
    os.environ.setdefault("CUPY_CACHE_DIR", str(Path.home() / ".cupy" / "kernel_cache"))


@pytest.fixture(autouse=True)
def _no_outer_xdist(monkeypatch):
    """Under `pytest -n`, the runs that tests start would take themselves for its workers."""
    for name in ("PYTEST_XDIST_WORKER", "PYTEST_XDIST_TESTRUNUID"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(pytester):
    return Project(pytester)


@pytest.fixture(scope="session")
def compilable():
    """The preset of a GPU architecture. Without its compiler the test is skipped, or in CI fails."""

    def target(arch):
        found = preset(arch)
        try:
            require_compiler(found)
        except RigError as missing:
            (pytest.fail if os.environ.get("KERNRIG_REQUIRE_HIPRTC") else pytest.skip)(str(missing))
        return found

    return target


@pytest.fixture(scope="session")
def repository():
    return REPOSITORY
