"""Options and hooks. Every pytest run imports this module, so the rest loads only once there are cases."""

import argparse
from collections.abc import Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from kernrig.session.project import FOLDERS, SUFFIXES, Project, find_project
from kernrig.session.stock_plugin import StockPlugin

if TYPE_CHECKING:
    from kernrig.session.rig import Rig

_PROJECT = pytest.StashKey[Project | None]()
_RIG = pytest.StashKey["Rig"]()


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not kind(text) > 0:
            raise argparse.ArgumentTypeError(f"{text} is not above 0")
        return kind(text)

    return number


def _devices(text: str) -> list[int] | str:
    words = [word.strip() for word in text.split(",")]
    if text != "all" and not all(word.isdecimal() for word in words):
        raise argparse.ArgumentTypeError(f"'{text}' is neither `all` nor device numbers such as 0,1")
    return text if text == "all" else list(dict.fromkeys(map(int, words)))


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    add = parser.getgroup("kernrig", "GPU kernel cases").addoption
    add(
        "--rig-backend",
        choices=("auto", "cuda", "hip", "cpu"),
        default="auto",
        help="auto takes the GPU, and the CPU only where the machine has none",
    )
    add("--rig-kernel", metavar="GLOB", action="append", default=[], help="only kernels whose name matches")
    add("--rig-solutions", choices=("best", "all"), default="best", help="all: one test for each solution")
    add("--rig-large", action="store_true", help="on the CPU, also run problems over its work budget")
    add("--rig-warp-size", type=int, choices=(32, 64), default=32, help="lanes that the CPU back end emulates")
    add("--rig-compile", metavar="ARCH,...", help="compile for these targets and run nothing; needs no GPU")
    add("--rig-timeout", metavar="SECONDS", type=_positive(float), help="per launch (default: 60)")
    add("--rig-json", metavar="FILE", help="write a list with one record for each test")
    add("--rig-dump", metavar="DIR", help="write inputs, output, expected and bound as .npy files")
    add("--rig-debug", action="store_true", help="one launch in this process, for cuda-gdb, ncu and compute-sanitizer")
    add("--rig-debug-pass", metavar="N", type=_positive(int), help="--rig-debug on this pass's data, not the first's")
    add("--rig-fuzz", metavar="N", type=_positive(int), help="also check N generated problems around each case")
    add("--rig-tune", action="store_true", help="time all solutions and remember the best under results/")
    add("--rig-accept", action="store_true", help="make this run's timings the baseline, even where they are slower")
    add("--rig-devices", metavar="all|0,1", type=_devices, help="the GPUs to use, each with an xdist worker of its own")
    for folder in FOLDERS:
        parser.addini(f"kernrig_{folder}", f"the project's {folder} folder (default: {folder})")
    pluginmanager.register(StockPlugin(parser, lambda config: _project(config) is not None))


def _project(config: pytest.Config) -> Project | None:
    if _PROJECT not in config.stash:
        config.stash[_PROJECT] = find_project(config)
    return config.stash[_PROJECT]


def _rig(config: pytest.Config, project: Project) -> "Rig":
    if _RIG not in config.stash:
        from kernrig.session.rig import Rig

        config.stash[_RIG] = Rig(config, project)
        config.pluginmanager.register(config.stash[_RIG])
    return config.stash[_RIG]


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    if config.getoption("rig_debug_pass", None):
        config.option.rig_debug = True
    if config.getoption("rig_devices", None):  # ahead of xdist, which reads its options here
        from kernrig.session.devices import ask_for_workers

        ask_for_workers(config)
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    # An xdist controller collects nothing, yet it gathers the results.
    if session.config.pluginmanager.has_plugin("dsession") and (project := _project(session.config)):
        from kernrig.session.distribution import Controller

        _rig(session.config, project)
        session.config.pluginmanager.register(Controller())
    elif "kernrig_channel" in getattr(session.config, "workerinput", ()):
        from kernrig.session.distribution import Worker

        session.config.pluginmanager.register(Worker())


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    project = _project(parent.config) if file_path.suffix.lower() in SUFFIXES else None
    if project is None or not project.is_case_file(file_path, named=parent.session.isinitpath(file_path)):
        return None
    if not (parent.config.option.rig_compile or parent.config.option.rig_debug):
        from kernrig.session.launcher import launched_child

        launched_child(parent.config, project)
    from kernrig.session.items import CaseFile

    return CaseFile.from_parent(parent, path=file_path, rig=_rig(parent.config, project))
