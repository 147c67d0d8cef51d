"""pytest-benchmark's options, as they apply to cases: what is timed, the gate, and the tuned solutions."""

from collections.abc import Callable, Generator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from kernrig.core.errors import RigError
from kernrig.core.job import Sampling, Timing
from kernrig.core.kernel import Kernel
from kernrig.core.planner import Solution
from kernrig.core.problem import Problem
from kernrig.core.target import Target
from kernrig.history import gate
from kernrig.history.estimates import Threshold
from kernrig.history.record import Record, plain, solution_label
from kernrig.history.snapshot import Snapshot
from kernrig.history.sources import source_hash
from kernrig.history.tuning import FILE_NAME
from kernrig.session.recording import Recording, Wishes
from kernrig.session.stock_plugin import StockPlugin


class Benchmarks:
    """One in each process. Where that is no xdist worker, it also adds the plugin that records the run."""

    def __init__(self, config: pytest.Config, results: Path) -> None:
        self._config = config
        self._stock = stock = StockPlugin.of(config)
        self.timed = not stock.option("disable") or bool(stock.option("enable"))
        self.only = bool(stock.option("only"))
        self.skip = bool(stock.option("skip")) and not self.only
        storage = str(stock.option("storage")).removeprefix("file://")
        self._results = config.invocation_params.dir / storage if stock.given("storage") else results
        self._thresholds = [Threshold(*each) for each in stock.thresholds()]
        self._accept = bool(config.getoption("rig_accept", False))
        self._regressed: set[str] = set()
        self._left_out: set[str] = set()  # collected tests that -k, a sharding plugin or the like removed
        self._source_hashes: dict[tuple[str, str], str] = {}  # by op and kernel
        save = stock.option("save") or stock.option("autosave") or ("accepted" if self._accept else None)
        tune = bool(config.getoption("rig_tune", False))
        self.sampling = _sampling(stock, is_kept=bool(save or tune or self._wanted))
        if not hasattr(config, "workerinput"):
            wishes = Wishes(self._results, save, bool(self._wanted), self._thresholds, self._accept, tune)
            config.pluginmanager.register(Recording(config, wishes, lambda: self._snapshot))

    def regression(self, record: Record, measure_again: Callable[[], Timing]) -> str | None:
        """The reason to fail this test, if it is slower than the gate allows."""
        if not self._thresholds or self._accept or record.timing is None:
            return None
        try:
            reference = self._snapshot.baseline(record.device).by_key.get(record.key)
        except RigError:  # reported once, for the whole run
            return None
        reason = gate.regression(reference, record, self._thresholds, measure_again) if reference else None
        if reason:
            self._regressed.add(record.id)
        return reason

    def tuned(self, problem: Problem, kernel: Kernel, target: Target) -> Solution | None:
        """The solution that --rig-tune found, while the kernel's files are as they were then."""
        tuning = self._snapshot.tuning(target.device)
        entry = tuning.get((problem.key, kernel.name)) if tuning else None
        if entry is None:
            return None
        if (key := (kernel.op, kernel.name)) not in self._source_hashes:
            self._source_hashes[key] = source_hash(kernel)
        if entry.source_hash != self._source_hashes[key]:
            return None
        # Labels are equal also where a hand has put a number in quotes.
        label = solution_label(entry.solution)
        for solution in kernel.solutions:
            if plain(solution) == entry.solution or solution_label(solution) == label:
                return solution
        raise RigError(
            f"{FILE_NAME} gives {kernel.name} the solution {label}, which it lacks; mend that, or tune again"
        )

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["kernrig_snapshot"] = self._snapshot_text

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if hasattr(item, "case_key"):
            self._left_out.add(item.nodeid)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._left_out -= {item.nodeid for item in session.items}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if item.nodeid in self._regressed and report.when == "call":
            report.kernrig_regressed = True  # type: ignore[attr-defined]
        if self._left_out:
            report.kernrig_narrowed = True  # type: ignore[attr-defined]
        return report

    @cached_property
    def _wanted(self) -> str | Path | bool:
        wanted = self._stock.option("compare") or bool(self._thresholds)
        if isinstance(wanted, str):
            path = self._config.invocation_params.dir / wanted
            return path if "/" in wanted or (path.suffix == ".json" and path.is_file()) else wanted
        return bool(wanted)

    @cached_property
    def _snapshot(self) -> Snapshot:
        sent = getattr(self._config, "workerinput", {}).get("kernrig_snapshot")
        return Snapshot.from_text(sent) if sent else Snapshot.read(self._results, self._wanted)

    @cached_property
    def _snapshot_text(self) -> str:
        return self._snapshot.as_text()


def _sampling(stock: StockPlugin, is_kept: bool) -> Sampling:
    # A time that will be judged, or judged against, needs enough samples to show its spread.
    sampling = Sampling(brief=not is_kept)
    if stock.given("min_rounds"):
        sampling = replace(sampling, min_rounds=int(stock.option("min_rounds")), brief=False)
    if stock.given("max_time"):
        sampling = replace(sampling, max_seconds=float(stock.option("max_time")))
    return sampling
