"""A worker without a process of its own, for debuggers and profilers."""

from kernrig.core.job import Job, Result
from kernrig.worker.executor import Executor


class InProcess(Executor):
    def check(self, job: Job, following: Job | None = None) -> tuple[Result, str]:
        return self.verdict(job), ""  # kernels print straight to the terminal
