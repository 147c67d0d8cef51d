"""From a test's result to its pytest outcome and its record."""

import os
import shlex
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import pytest

from kernrig.core.errors import RigError
from kernrig.core.job import Job, Result
from kernrig.history.record import Record
from kernrig.session.items import CaseItem, Failure
from kernrig.session.lab import Lab
from kernrig.session.trial import Ruling

if TYPE_CHECKING:
    from kernrig.session.rig import Rig


def _compiled(job: Job) -> Result:
    assert job.binary is not None
    entry = job.binary.entries[job.entries[0]]
    return Result("passed", registers=entry.registers, shared=entry.static_shared, spills=entry.spills)


class Runner:
    def __init__(self, rig: "Rig", lab: Lab) -> None:
        self._rig, self._lab = rig, lab
        self._ceilings = cache(lambda operands: rig.worker.ceilings(operands))

    def record(self, item: CaseItem, job: Job | None = None, result: Result | None = None) -> Record:
        trial, problem = item.trial, item.case.problem
        operands = next(iter(problem.tensors.values())).dtype if problem.flops else None
        return Record.of(
            item.nodeid,
            item.case,
            trial.pairing.kernel if trial.pairing else None,
            job.solution if job else trial.pinned,
            trial.target,
            self._rig.driver,
            "unverified" if result and result.outcome == "unverified" else "passed",
            result,
            job.binary if job else None,
            self._ceilings(operands) if result and result.timing else None,
            pinned=trial.pinned,
        )

    def _reproduction(self, item: CaseItem, result: Result) -> str:
        options = self._rig.options
        test = f"{os.path.relpath(item.path, item.config.invocation_params.dir)}::{item.name}"
        words = ["pytest", test, f"--rig-backend={item.trial.target.backend}"]
        words += ["--rig-solutions=all"] * self._rig.wants_all_solutions + ["--rig-large"] * options.rig_large
        words += ["--rig-warp-size=64"] * (options.rig_warp_size == 64)
        debug = f"--rig-debug-pass={result.failed_pass}" if (result.failed_pass or 1) > 1 else "--rig-debug"
        return f"reproduce: {shlex.join(words)}\n(add --rig-dump=DIR for the tensors, or {debug} for a debugger)"

    def run(self, item: CaseItem) -> None:
        order = self._lab.take_order(item)
        if isinstance(order, Ruling):
            item.record = self.record(item, result=Result("error", order.reason))
            if order.outcome == "skipped":
                pytest.skip(order.reason)
            if order.outcome == "failed":
                raise Failure(order.reason)
            return
        try:
            expected = None if self._rig.compiles_only else item.trial.expected_failure(order.job.solution)
            if expected and not expected.run:
                item.record = self.record(item, order.job)
                pytest.xfail(f"[NOTRUN] {expected.reason}")
            job = order.completed
        except RigError as error:
            item.record = self.record(item, order.job, Result("error", str(error)))
            raise
        result, output = (_compiled(job), "") if self._rig.compiles_only else self._lab.result(item, job)
        if output:
            item.add_report_section("call", "kernel output", output)
        item.record = self.record(item, job, result)
        if expected and result.outcome == "wrong":
            pytest.xfail(expected.reason)
        if result.outcome == "error":
            raise Failure(result.message)
        if not result.ok:
            raise Failure(f"{result.message}\n{self._reproduction(item, result)}")
        if expected and result.outcome == "passed":
            if expected.strict:
                raise Failure(f"[XPASS(strict)] the result is right, but the case expects it wrong: {expected.reason}")
            item.unexpectedly_right = expected.reason
        self._go_further(item, job)

    def _go_further(self, item: CaseItem, job: Job) -> None:
        assert item.record is not None
        rig = self._rig
        if rig.options.rig_fuzz and not rig.compiles_only:
            from kernrig.session.fuzzing import Fuzzer

            outcome = Fuzzer(self._lab, item.trial, rig.catalog.ops).run(rig.options.rig_fuzz)
            item.user_properties.append(("fuzzed", outcome.checked))
            reason = outcome.failure
        else:
            reason = rig.benchmarks.regression(item.record, lambda: self._lab.time_again(job))
        if reason:
            item.record = replace(item.record, message=reason)
            raise Failure(reason)
