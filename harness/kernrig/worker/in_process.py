"""A worker without a process of its own, for debuggers and profilers."""

from kernrig.core.job import Job
from kernrig.worker.executor import Executor


class InProcess(Executor):
    def take_output(self) -> str:
        return ""  # kernels print straight to the terminal

    def check_ahead(self, job: Job) -> None:
        """There is no other process to get ahead in."""
