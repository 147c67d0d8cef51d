"""Getting results for tests: compiling ahead, checking, and timing the tests of a case together."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kernrig.backends.compilers import CompilePool
from kernrig.core.errors import RigError
from kernrig.core.job import Job, Result, Timing
from kernrig.core.planner import Solution
from kernrig.core.program import Binary
from kernrig.core.target import Target
from kernrig.planning.pairing import Blueprint, Pairing
from kernrig.session.items import CaseItem
from kernrig.session.trial import Ruling
from kernrig.worker.limits import CPU_BUDGET, cpu_work

if TYPE_CHECKING:
    from kernrig.session.rig import Rig

_LOOKAHEAD = 256  # tests


@dataclass(frozen=True)
class Order:
    """A blueprint whose program is being compiled."""

    job: Job
    binary: Future[Binary] | None

    @property
    def is_ready(self) -> bool:
        return self.binary is None or (self.binary.done() and self.binary.exception() is None)

    @cached_property
    def completed(self) -> Job:
        """Waits for the compiler, and raises its error."""
        return replace(self.job, binary=self.binary.result()) if self.binary else self.job


def _folder_name(test_id: str) -> str:
    """One path component, and a different one for each test."""
    plain = re.sub(r"[^\w.=-]+", "_", test_id.rpartition("::")[2]).strip("._")[:120]
    return f"{plain}-{hashlib.sha256(test_id.encode()).hexdigest()[:6]}"


class Lab:
    def __init__(self, rig: "Rig", items: Sequence[CaseItem]) -> None:
        self._rig, self._items = rig, items
        self._places = {item: place for place, item in enumerate(items)}
        self._by_case: dict[int, list[CaseItem]] = defaultdict(list)
        for item in items:
            self._by_case[id(item.case)].append(item)
        self._pool = CompilePool()
        self._orders: dict[CaseItem, Order | Ruling] = {}
        self._ordered_up_to = 0
        self._results: dict[CaseItem, tuple[Result, str]] = {}  # found along with another test's, with the output
        self._raced: list[Job] = []  # the jobs that were last timed together
        self._repeated: list[Result] = []

    def close(self) -> None:
        self._pool.close()

    def order(self, blueprint: Blueprint, target: Target) -> Order:
        return Order(blueprint.job, self._pool.submit(blueprint.program, target) if blueprint.program else None)

    def _tuned(self, pairing: Pairing) -> Solution | None:
        return self._rig.benchmarks.tuned(pairing.case.problem, pairing.kernel, pairing.target)

    def _decide(self, item: CaseItem) -> Order | Ruling:
        rig, trial, options = self._rig, item.trial, self._rig.options
        is_bench = bool(item.case.bench)
        if (rig.benchmarks.only and not is_bench) or (rig.benchmarks.skip and is_bench):
            return Ruling(
                "skipped", "a benchmark, under --benchmark-skip" if is_bench else "no benchmark, under --benchmark-only"
            )
        try:
            decided = trial.decide(self._tuned)
        except RigError as error:
            return Ruling("failed", str(error))
        if isinstance(decided, Ruling):
            return decided
        if rig.compiles_only:
            if decided.program is None or (decided.program.host and trial.target.backend != "cpu"):
                return Ruling("skipped", "there is nothing to compile for a GPU")
        elif trial.target.backend == "cpu" and not options.rig_large and cpu_work(item.case.problem) > CPU_BUDGET:
            return Ruling("skipped", "too large for the CPU back end; --rig-large runs it")
        job = decided.job
        if options.rig_dump:
            job = replace(
                job, dump=rig.config.invocation_params.dir / Path(options.rig_dump) / _folder_name(item.nodeid)
            )
        if options.rig_debug:
            job = replace(job, debug_pass=(options.rig_debug_pass or 1) - 1)
        return self.order(replace(decided, job=job), trial.target)

    def _order_for(self, item: CaseItem) -> Order | Ruling:
        if item not in self._orders:
            self._orders[item] = self._decide(item)
        return self._orders[item]

    def take_order(self, item: CaseItem) -> Order | Ruling:
        order = self._order_for(item)
        self.compile_ahead(item)
        del self._orders[item]
        return order

    def compile_ahead(self, item: CaseItem) -> None:
        """Start compiling for this test and those that follow."""
        if self._rig.is_distributed:  # a worker is not told which other cases it will get
            upcoming: Sequence[CaseItem] = [each for each in self._by_case[id(item.case)] if each.record is None]
        else:
            place = self._places[item]
            upcoming = self._items[max(place, self._ordered_up_to) : place + _LOOKAHEAD]
            self._ordered_up_to = place + _LOOKAHEAD
        for each in upcoming:
            self._order_for(each)

    def _is_timed(self, item: CaseItem) -> bool:
        options = self._rig.options
        is_wanted = item.case.bench is not None or options.rig_tune
        return is_wanted and self._rig.benchmarks.timed and not (options.rig_debug or options.rig_fuzz)

    def check(self, job: Job, following: Job | None = None) -> tuple[Result, str]:
        """The verdict, and what the kernel printed."""
        return self._rig.worker.check(job, following)

    def _following(self, item: CaseItem) -> Job | None:
        """The next test's job, if that is ready and certain to be checked."""
        place = self._places[item] + 1
        if place == len(self._items) or self._rig.is_distributed or self._rig.options.rig_fuzz:
            return None
        following = self._items[place]
        order = self._orders.get(following)
        is_certain = not (self._is_timed(following) or following.case.xfail or next(following.iter_markers(), None))
        return order.completed if is_certain and isinstance(order, Order) and order.is_ready else None

    def _time(self, jobs: Sequence[Job]) -> list[Result]:
        if self._rig.targets[0].backend == "cpu":  # compilers would compete for the cores that are being timed
            wait([order.binary for order in self._orders.values() if isinstance(order, Order) and order.binary])
        results = self._rig.worker.time(jobs, self._rig.benchmarks.sampling)
        if len(results) == len(jobs):
            return results
        # One of them stopped them all, and only separate runs can tell which.
        return [self._time([job])[0] for job in jobs]

    def time_again(self, job: Job) -> Timing:
        """Among the same rivals as before, since they affect the device's clocks. One repeat serves them all."""
        place = next((place for place, rival in enumerate(self._raced) if rival == job), None)
        if place is not None and not self._repeated:
            self._repeated = self._time(self._raced)
        result = self._time([job])[0] if place is None else self._repeated[place]
        if result.timing is None:
            raise RigError(result.message)
        return result.timing

    def _job_to_race(self, item: CaseItem) -> Job | None:
        if item.record is None and isinstance(order := self._order_for(item), Order):
            with suppress(RigError):  # its own test reports that
                expected = item.trial.expected_failure(order.job.solution)
                if expected is None or expected.run:
                    return order.completed
        return None

    def result(self, item: CaseItem, job: Job) -> tuple[Result, str]:
        if item in self._results:
            return self._results.pop(item)
        if not self._is_timed(item):
            return self.check(job, self._following(item))
        jobs: dict[CaseItem, Job] = {}
        # Each is checked as soon as it is compiled, while the compilers work on the rest.
        for done, rival in enumerate(rivals := self._by_case[id(item.case)]):
            self._rig.show_progress("checking", done, len(rivals))
            if its_job := job if rival is item else self._job_to_race(rival):
                jobs[rival], self._results[rival] = its_job, self.check(its_job)
        right = [each for each in jobs if self._results[each][0].ok]
        self._raced, self._repeated = [jobs[each] for each in right], []
        self._rig.show_progress("timing", len(right), len(jobs))
        for each, timed in zip(right, self._time(self._raced) if right else (), strict=True):
            checked, output = self._results[each]
            self._results[each] = replace(checked, timing=timed.timing) if timed.ok else timed, output
        self._rig.show_progress("", 0, 0)
        return self._results.pop(item)
