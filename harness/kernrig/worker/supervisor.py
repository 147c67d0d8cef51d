"""Giving jobs to a worker process, and turning its death into one test's failure."""

import pickle
import signal
from collections.abc import Sequence

from kernrig.core.dtypes import DType
from kernrig.core.job import Ceilings, Job, Result, Sampling
from kernrig.worker.child import Child, Died
from kernrig.worker.limits import launch_limit

_LAST_WORDS = 12  # lines
_DEATHS = {
    signal.SIGSEGV: "the kernel crashed with a segmentation fault: it read or wrote an illegal address",
    signal.SIGBUS: "the kernel crashed with a bus error: it used a misaligned or illegal address",
    signal.SIGILL: "the kernel crashed on a trap or an illegal instruction",
    signal.SIGTRAP: "the kernel crashed on a trap",
    signal.SIGFPE: "the kernel crashed on an integer division by zero",
    signal.SIGABRT: "the kernel aborted",
    signal.SIGKILL: "the worker was killed, which usually means that the machine ran out of memory",
}


class Supervisor:
    """Executor's methods, run in a child. An illegal address spoils a GPU context for good, and a hang blocks it."""

    def __init__(self, child: Child) -> None:
        self._child = child
        self.target, self.driver_version = child.target, child.driver_version
        self._ahead: Job | None = None

    def _request(self, method: str, *arguments: object) -> None:
        if self._ahead:  # its test did not run after all
            self._results(self._ahead)
            self._child.take_output()
        self._child.driver_version()
        self._child.send(pickle.dumps((method, arguments)))

    def _results(self, job: Job) -> list[Result]:
        self._ahead = None
        try:
            answer = self._child.receive()
            results: list[Result] = answer if isinstance(answer, list) else [answer]
        except Died as death:
            last_words = self._child.take_output().splitlines()[-_LAST_WORDS:]
            results = [Result("crashed", "\n".join([self._cause(death.status, job), *last_words]))]
        if results[0].outcome == "crashed":
            self._child.close()
            self._child.start()
        return results

    def _cause(self, status: int, job: Job) -> str:
        if status == -signal.SIGALRM:
            return f"the kernel hung: it timed out after {launch_limit(self._child.settings, job):g} s (--rig-timeout)"
        if status >= 0:
            return f"the kernel ended its process with exit status {status}"
        killer = signal.Signals(-status)
        return f"{_DEATHS.get(killer, 'the kernel crashed')} ({killer.name})"

    def check(self, job: Job, following: Job | None = None) -> tuple[Result, str]:
        """The verdict, and what the kernel printed. The worker goes on to `following` while pytest reports this one."""
        if job is not self._ahead:
            self._request("verdict", job)
        request = pickle.dumps(("verdict", (following,)))  # while the worker is busy
        result, output = self._results(job)[0], self._child.take_output()
        if following and result.ok:  # a failure may end the run
            self._child.send(request)
            self._ahead = following
        return result, output

    def time(self, jobs: Sequence[Job], sampling: Sampling) -> list[Result]:
        self._request("time", jobs, sampling)
        results = self._results(jobs[0])
        self._child.take_output()  # the checks have shown it already
        return results

    def ceilings(self, operands: DType | None) -> Ceilings | None:
        self._request("ceilings", operands)
        try:
            found: Ceilings | None = self._child.receive()
        except Died:
            return None  # the roofline only adds a column, and is not worth a test
        return found
