"""How much work a launch may be, and how long it may take."""

from kernrig.core.job import Job
from kernrig.core.problem import Problem
from kernrig.worker.settings import Settings

CPU_BUDGET = 2**30  # of cpu_work, above which the CPU back end skips a problem
_FLOPS_PER_BYTE = 16
_DEFAULT_TIMEOUT = 60


def launch_limit(settings: Settings, job: Job) -> float:
    """Seconds after which a launch counts as hung."""
    if settings.timeout is not None:
        return settings.timeout
    if settings.backend == "cpu":
        return _DEFAULT_TIMEOUT * max(1, cpu_work(job.case.problem) / CPU_BUDGET)
    # A Python kernel's first launch may compile it.
    return _DEFAULT_TIMEOUT * (5 if job.kernel.call else 1)


def cpu_work(problem: Problem) -> int:
    spanned = sum(view.extent * tensor.dtype.size for tensor in problem.tensors.values() for view in tensor.views)
    return problem.flops + _FLOPS_PER_BYTE * max(spanned, problem.bytes_moved)
