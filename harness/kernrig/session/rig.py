"""What one process holds while it collects and runs cases."""

import gc
import sys
from collections.abc import Generator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

import pytest

from kernrig.backends.compilers import require_compiler
from kernrig.core.errors import RigError, suggestion
from kernrig.core.target import Target, preset
from kernrig.session.benchmarks import Benchmarks
from kernrig.session.catalog import Catalog
from kernrig.session.items import CaseFile, CaseItem
from kernrig.session.lab import Lab
from kernrig.session.launcher import launched_child, worker_settings
from kernrig.session.outcomes import Outcomes, device_line, tensor_lines
from kernrig.session.project import Project
from kernrig.session.runner import Runner
from kernrig.session.summary import Summary
from kernrig.worker.supervisor import Supervisor

if TYPE_CHECKING:
    from kernrig.worker.in_process import InProcess

_WORTH_PROGRESS = 8  # tests of one case


class Rig:
    def __init__(self, config: pytest.Config, project: Project) -> None:
        self.config, self.options, self.project = config, config.option, project
        self.is_distributed = hasattr(config, "workerinput")
        self.compiles_only = bool(self.options.rig_compile)
        self.wants_all_solutions = self.options.rig_solutions == "all" or self.options.rig_tune
        self.kernel_names: set[str] = set()  # that some case asks for
        self.benchmarks = Benchmarks(config, project.results)
        self.driver = ""  # its version
        self._marks: set[str] = set()
        self._items: list[CaseItem] = []
        self._described: str | None = None
        for plugin in (self.benchmarks, *(() if self.is_distributed else (Summary(config), Outcomes(config)))):
            config.pluginmanager.register(plugin)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.project)

    @cached_property
    def worker(self) -> "Supervisor | InProcess":
        if not self.options.rig_debug:
            return Supervisor(launched_child(self.config, self.project))
        from kernrig.worker.in_process import InProcess

        return InProcess(worker_settings(self.config, self.project))

    @cached_property
    def targets(self) -> list[Target]:
        """Empty where the device cannot be used, which is reported once and not for each file."""
        try:
            if not self.compiles_only:
                return [self.worker.target()]
            targets = [preset(arch.strip()) for arch in self.options.rig_compile.split(",")]
            for target in targets:
                require_compiler(target)
        except RigError as error:
            self._report_error("kernrig", error)
            return []
        return targets

    @cached_property
    def _lab(self) -> Lab:
        return Lab(self, self._items)

    @cached_property
    def runner(self) -> Runner:
        return Runner(self, self._lab)

    def register_mark(self, mark: str) -> None:
        if mark not in self._marks:
            self._marks.add(mark)
            self.config.addinivalue_line("markers", f"{mark}: given in a case file")

    def report_catalog_errors(self) -> None:
        """Each bad manifest or op is a collection error of its own."""
        while self.catalog.errors:
            error = self.catalog.errors.pop(0)
            path = error.position.path if error.position else self.project.ops
            name = path.relative_to(self.config.rootpath) if path.is_relative_to(self.config.rootpath) else path
            self._report_error(str(name), error)

    def _report_error(self, name: str, error: RigError) -> None:
        self.config.hook.pytest_collectreport(report=pytest.CollectReport(name, "failed", str(error), []))

    def show_progress(self, doing: str, done: int, total: int) -> None:
        """In place, while one test works through all the solutions of its case. No words wipe it."""
        if self.is_distributed or not sys.__stdout__ or (doing and total < _WORTH_PROGRESS):
            return
        terminal = self.config.pluginmanager.get_plugin("terminalreporter")
        capture = self.config.pluginmanager.get_plugin("capturemanager")
        if terminal and capture and terminal.hasmarkup:
            text = f" {doing} {done} of {total}" if doing else ""
            with capture.global_and_fixture_disabled():
                sys.__stdout__.write(f"\x1b7{text}\x1b[K\x1b8")
                sys.__stdout__.flush()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, object, object]:
        if not (isinstance(collector, CaseFile) and gc.isenabled()):
            return (yield)
        # Cases live for the whole run, and searching them for garbage over and over would double the time.
        gc.disable()
        try:
            return (yield)
        finally:
            gc.freeze()
            gc.enable()

    def pytest_collection_modifyitems(self, session: pytest.Session) -> None:
        for glob in self.options.rig_kernel:
            if not any(fnmatchcase(name, glob) for name in self.kernel_names) and not session.testsfailed:
                message = f"no kernel of these cases matches '{glob}'; {suggestion(glob, self.kernel_names)}"
                self._report_error("kernrig", RigError(f"--rig-kernel: {message}"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._items = [item for item in session.items if isinstance(item, CaseItem)]
        if not self._items or self.compiles_only or self.options.collectonly:
            return
        if not (self.is_distributed or session.testsfailed):
            self._lab.compile_ahead(self._items[0])  # while the worker finishes starting
        try:
            self.driver = self.worker.driver_version()
        except RigError as error:
            self._report_error("kernrig", error)
            self._items, session.items = [], [item for item in session.items if not isinstance(item, CaseItem)]

    def pytest_report_collectionfinish(self) -> list[str]:
        if self.options.collectonly or not self._items:
            return []
        if self.compiles_only:
            return [f"kernrig: compiling for {', '.join(target.arch for target in self.targets)}; nothing runs"]
        return [
            device_line(target, self.driver) + "; one pass only" * self.options.rig_debug for target in self.targets
        ]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not isinstance(item, CaseItem) or report.when == "teardown" or (report.when == "setup" and report.passed):
            return report
        if item.unexpectedly_right and report.passed:
            report.wasxfail = item.unexpectedly_right
        if report.skipped and isinstance(report.longrepr, tuple):
            report.longrepr = (str(item.path), item.case.position.line, report.longrepr[2])
        record = item.record = item.record or self.runner.record(item)
        if hasattr(report, "wasxfail"):
            record = replace(record, outcome="xpassed" if report.passed else "xfailed")
        elif report.failed:
            record = replace(record, outcome="failed", message=record.message or report.longreprtext)
        elif report.skipped:
            record = replace(record, outcome="skipped")
        vars(report)["kernrig"] = record.as_json()
        verbosity = self.config.get_verbosity()
        if verbosity > 0 and not report.skipped and self._described != item.case_key:
            self._described = item.case_key
            vars(report)["kernrig_tensors"] = tensor_lines(item.case.problem, everything=verbosity > 1)
        return report

    def pytest_unconfigure(self) -> None:
        if "_lab" in vars(self):
            self._lab.close()
