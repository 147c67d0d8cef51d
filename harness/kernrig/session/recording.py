"""The end of a run, in the controlling process: comparing with the baseline, saving, and remembering the tuning."""

import platform
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pytest

from kernrig.core.errors import RigError
from kernrig.history.baseline import Baseline, Changes, Reference
from kernrig.history.comparison import Comparison, Pair
from kernrig.history.estimates import Threshold
from kernrig.history.gate import over_limit
from kernrig.history.record import Record
from kernrig.history.runs import Status, benchmark_entry, run_document, run_text
from kernrig.history.snapshot import Snapshot
from kernrig.history.store import DeviceFolder
from kernrig.history.tables import counted, printable
from kernrig.history.tuning import FILE_NAME, remember
from kernrig.session.stock_plugin import StockPlugin

_TABLE_OPTIONS = ("histogram", "columns", "sort", "group_by", "name", "time_unit", "verbose")
_NARROWING_OPTIONS = ("lf", "ignore", "ignore_glob", "rig_kernel")  # what they leave out is never collected
_LISTED = 20  # tests of each kind, without -v
_HOW_TO_START = "To make this run the baseline, add --rig-accept."


@dataclass(frozen=True)
class Wishes:
    results: Path
    save: str | None  # the run's name
    compare: bool
    thresholds: Sequence[Threshold]
    accept: bool
    tune: bool

    @property
    def gated(self) -> bool:
        return bool(self.thresholds) and not self.accept


class Recording:
    def __init__(self, config: pytest.Config, wishes: Wishes, snapshot: Callable[[], Snapshot]) -> None:
        self._config = config
        self._stock = StockPlugin.of(config)
        self._wishes = wishes
        self._snapshot = snapshot
        self._reported: dict[str, dict[str, Any]] = {}
        self._latest_case: dict[str, str] = {}  # the problem that each process is in the middle of
        self._regressed = False
        self._finished = False  # every selected test ran
        self._has_gaps = False  # some tests are missing for a selection, a bad file or a crashed xdist worker
        self._gate_errors: list[str] = []
        self._compared: dict[str, tuple[Baseline, Changes]] = {}
        self._lines: list[tuple[str, str]] = []  # each with its colour

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._regressed |= hasattr(report, "kernrig_regressed")
        self._has_gaps |= hasattr(report, "kernrig_narrowed")
        if data := getattr(report, "kernrig", None):
            self._reported[f"{data['device']} {report.nodeid}"] = data
            self._latest_case[getattr(report, "worker_id", "")] = data["problem_key"]
        elif report.failed and report.when not in ("setup", "call", "teardown"):
            self._has_gaps = True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._has_gaps |= report.failed

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        ours = not self._stock.has_own_tests
        self._stock.stand_down()
        comparing = self._wishes.compare and not self._config.getoption("collectonly")
        # Reading it now also fixes the baseline before other runs can save a new one.
        if comparing and not self._snapshot().baselines and ours and self._wishes.gated and not session.testsfailed:
            raise pytest.UsageError(f"no baseline: {self._snapshot().missing}. {_HOW_TO_START}")
        result = yield
        self._finished = not (session.shouldfail or session.shouldstop)
        if comparing and (ours or self._reported):
            self._compare()
        for message in self._gate_errors:  # as an error of pytest's own, which counts and reaches JUnit
            report = pytest.CollectReport("benchmark-gate", "failed", message, [])
            self._config.hook.pytest_collectreport(report=report)
        return result

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if not (self._reported or self._stock.has_own_tests):
            return
        finished = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) and self._finished
        try:
            if self._wishes.tune:
                self._remember_tuning(finished)
        except (RigError, OSError) as error:
            self._fail(session, f"The tuning was not saved: {error}")
        try:
            if self._wishes.save and (finished or session.shouldfail):
                self._save(self._wishes.save, finished)
            elif self._wishes.save:
                self._say("The run was interrupted, so it was not saved.", "yellow")
        except OSError as error:
            self._fail(session, f"The run was not saved: {error}")
        try:
            self._feed_stock_plugin(finished)
        except OSError as error:
            self._fail(session, f"--benchmark-json was not written: {error}")

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines:
            terminalreporter.write_sep("-", "kernrig history")
        for line, colour in self._lines:
            terminalreporter.write_line(line, **({colour: True} if colour else {}))

    @cached_property
    def _by_device(self) -> dict[str, list[Record]]:
        records = defaultdict(list)
        for data in self._reported.values():
            records[data["device"]].append(Record.from_json(data))
        return records

    def _compare(self) -> None:
        errors = []
        for device, records in self._by_device.items():
            try:
                baseline = self._snapshot().baseline(device)
            except RigError as error:
                errors.append(str(error))
                continue
            changes = baseline.changes(records, self._looked_for)
            self._compared[device] = baseline, changes
            self._describe(device, baseline, changes)
            if not changes.matched:
                errors.append(f"no timed test matches the baseline, run {baseline.run} on {device}")
        if not self._by_device:
            errors.append("no test was timed, so there is nothing to compare with the baseline")
        if self._wishes.gated:
            self._gate_errors = [f"The benchmark gate has nothing to go by: {each}. {_HOW_TO_START}" for each in errors]
        else:
            for message in errors:
                self._say(f"Cannot compare: {message}", "yellow")

    def _describe(self, device: str, baseline: Baseline, changes: Changes) -> None:
        verbose = self._config.get_verbosity() > 0
        self._say(f"{device}, against run {baseline.run}", "bold")
        if changes.matched:
            percentages = [each.amount / 100 for each in self._wishes.thresholds if each.relative]
            pairs = [
                Pair(record.id, reference.estimate, record.estimate, self._remark(reference, record, baseline))
                for reference, record in changes.matched
            ]
            comparison = Comparison(pairs, "baseline", "now", min(percentages, default=None))
            for line in comparison.table(with_same=verbose or len(pairs) <= _LISTED).as_lines():
                self._say(line)
            self._say(comparison.tally())
        kinds = {
            "new": [record.id for record in changes.new],
            "changed": [record.id for _, record in changes.changed],
            "no longer timed": [record.id for record in changes.untimed],
            "vanished": [reference.id for reference in changes.vanished],
        }
        for kind, ids in kinds.items():
            for test_id in ids if verbose else ids[:_LISTED]:
                self._say(f"{kind}: {test_id}", "yellow")
            if len(ids) > _LISTED and not verbose:
                self._say(f"{kind}: {len(ids) - _LISTED} more, which -v lists", "yellow")

    def _remark(self, reference: Reference, record: Record, baseline: Baseline) -> str:
        remarks = []
        if over_limit(reference, record, self._wishes.thresholds):
            passed = "accepted" if self._wishes.accept else "over the limit, but not confirmed"
            remarks.append("failed" if record.outcome == "failed" else passed)
        if reference.run != baseline.run:
            remarks.append(f"measured in run {reference.run.partition('_')[0]}")
        return ", ".join(remarks)

    def _looked_for(self, test_id: str) -> bool:
        """Whether this run would have had the test, if it still existed."""
        file = self._config.rootpath / test_id.partition("::")[0]
        return any(file.is_relative_to(path) for path in self._searched)

    @property
    def _in_subfolder(self) -> bool:
        """Without an ini file, ids start from wherever pytest was run, and a subfolder's say nothing of the others'."""
        return self._config.inipath is None and "cases" in self._config.rootpath.parts

    @cached_property
    def _searched(self) -> list[Path]:
        """The files and folders whose tests were all run."""
        config = self._config
        if self._has_gaps or not self._finished:
            return []
        if self._in_subfolder or any(config.getoption(name, None) for name in _NARROWING_OPTIONS):
            return []
        return [(config.invocation_params.dir / argument).resolve() for argument in config.args]

    def _status(self, records: Sequence[Record], finished: bool) -> Status:
        if self._regressed or self._gate_errors:
            return "failed the gate"
        if not finished:
            return "stopped early"
        return "accepted" if any(record.trusted for record in records) else "had no verified timing"

    def _save(self, name: str, finished: bool) -> None:
        for device, records in self._by_device.items():
            if any(record.timing or record.outcome == "failed" for record in records):
                self._save_device(name, device, records, self._status(records, finished))
            else:
                self._say(f"Nothing was timed on {device}, so no run was saved. Cases need `bench: true`.", "yellow")

    def _save_device(self, name: str, device: str, records: Sequence[Record], status: Status) -> None:
        folder = DeviceFolder.of(self._wishes.results, device)
        header = self._header(records)
        compared = self._compared[device][1].matched if device in self._compared and self._wishes.gated else ()
        # A time that was over the limit, but too noisy to fail, must not raise the limit for the next run.
        doubtful = {record.key for old, record in compared if over_limit(old, record, self._wishes.thresholds)}

        def text_of(run: str) -> str:
            baseline = Baseline()
            if status == "accepted":
                latest = self._latest_baseline(folder)
                changes = latest.changes(records, self._looked_for)
                edited = [] if self._in_subfolder else [old for old, _ in changes.changed]
                gone = {each.key for each in [*changes.vanished, *edited]}
                baseline = latest.advanced(run, (record for record in records if record.key not in doubtful), gone)
            with_data = bool(self._stock.option("save_data"))
            return run_text(self._stock.amended(run_document(header, records, status, baseline, with_data)))

        path = folder.save(name, status == "accepted", text_of)
        if status == "accepted":
            self._say(f"Saved {counted(sum(record.trusted for record in records), 'timing')} in {self._shown(path)}")
        else:
            self._say(f"This run {status}, so it is no baseline. It is kept in {self._shown(path)}", "yellow")

    def _latest_baseline(self, folder: DeviceFolder) -> Baseline:
        try:
            return folder.baseline() or Baseline()
        except RigError as error:  # which is no reason to lose this run as well
            self._say(f"{error}. The baseline now holds only the tests of this run.", "red")
            return Baseline()

    def _remember_tuning(self, finished: bool) -> None:
        unfinished = () if finished else set(self._latest_case.values())
        for device, records in self._by_device.items():
            folder = DeviceFolder.of(self._wishes.results, device)
            if winners := remember(folder, [record for record in records if record.problem_key not in unfinished]):
                self._say(f"Tuned {counted(len(winners), 'solution')} in {self._shown(folder.path / FILE_NAME)}")
            else:
                self._say(f"Nothing was tuned on {device}: no kernel with `params` gave a verified time.", "yellow")

    def _feed_stock_plugin(self, finished: bool) -> None:
        records = [record for each in self._by_device.values() for record in each]
        if self._stock.option("json"):
            status = self._status(records, finished)
            baseline = Baseline().advanced("--benchmark-json", records if status == "accepted" else ())
            header = self._header(records)
            document = run_document(header, records, status, baseline, with_data=True, with_unverified=True)
            self._stock.write_json(self._stock.amended(document))
        if any(self._stock.given(name) for name in _TABLE_OPTIONS):
            self._stock.show([benchmark_entry(record) for record in records if record.trusted])

    def _header(self, records: Sequence[Record]) -> dict[str, Any]:
        # pytest-benchmark's own machine_info spends a second on the CPU's details.
        machine_info = {
            "node": platform.node(),
            "machine": platform.machine(),
            "system": platform.system(),
            "python_version": platform.python_version(),
            "kernrig_version": version("kernrig"),
            **{
                name: ", ".join(sorted({getattr(record, name) or "" for record in records} - {""}))
                for name in ("backend", "device", "driver", "compiler")
            },
        }
        return {
            **self._stock.describe_run(machine_info),
            "datetime": datetime.now(UTC).isoformat(),
        }

    def _shown(self, path: Path) -> Path:
        here = self._config.invocation_params.dir
        return path.relative_to(here) if path.is_relative_to(here) else path

    def _say(self, line: str, colour: str = "") -> None:
        self._lines.append((printable(line), colour))

    def _fail(self, session: pytest.Session, message: str) -> None:
        self._say(message, "red")
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
