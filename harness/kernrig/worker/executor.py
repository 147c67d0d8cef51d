"""Running jobs on one device, in this process."""

import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from kernrig.backends.opening import open_device
from kernrig.core.dtypes import DType
from kernrig.core.errors import DeviceFault, RigError, Unsupported
from kernrig.core.job import Ceilings, Job, Result, Sampling
from kernrig.core.target import Target
from kernrig.ops.registry import load_ops
from kernrig.timing.ceilings import Roofline
from kernrig.verify.elements import Elements
from kernrig.verify.verifier import Verifier
from kernrig.worker.binding import Binder
from kernrig.worker.limits import launch_limit
from kernrig.worker.race import Race
from kernrig.worker.settings import Settings

_LONGEST_TIMER = 1e8  # seconds


class Executor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        device = open_device(settings.backend, settings.device_index, settings.warp_size, settings.debug)
        self._device = device
        self._verifier = Verifier(Elements(device.backend), device.clock, load_ops(settings.ops), settings.debug)
        if settings.backend == "cpu":
            # A missing C++ compiler is then one error, not one for each test.
            self._verifier.elements.binaries["scatter"].result()
        self._roofline = Roofline(device.backend, device.clock)

    def target(self) -> Target:
        return self._device.backend.target

    def driver_version(self) -> str:
        return self._device.driver

    @contextmanager
    def _watch(self, seconds: float) -> Iterator[None]:
        """SIGALRM's default action ends the process, even inside native code. The supervisor knows it for a hang."""
        if self._settings.debug:
            yield
            return
        signal.setitimer(signal.ITIMER_REAL, min(seconds, _LONGEST_TIMER))
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _turn(self, alone: bool) -> AbstractContextManager[None]:
        """Under a debugger a launch may stand still for minutes, and must not hold up other runs."""
        lock = self._device.lock
        return lock.held(alone) if lock and not self._settings.debug else nullcontext()

    def _contained(self, job: Job, work: Callable[[], list[Result]]) -> list[Result]:
        try:
            self._verifier.admit(job)
            return work()
        except DeviceFault as fault:
            return [Result("crashed", str(fault))]
        except (RigError, Unsupported) as error:
            message = str(error)
        except MemoryError as error:
            message = f"out of memory: {error}"
        except Exception:
            message = f"kernrig itself failed:\n{traceback.format_exc()}"
        try:
            # A fault surfaces in whichever call comes next, under any name.
            with self._watch(launch_limit(self._settings, job)):
                self._device.backend.synchronize()
        except DeviceFault as fault:
            return [Result("crashed", str(fault))]
        return [Result("error", message)]

    def verdict(self, job: Job) -> Result:
        def work() -> list[Result]:
            binder, limit = Binder(self._device.backend, job), launch_limit(self._settings, job)
            return [binder.describe(self._verifier.check(job, binder.bind, lambda: self._watch(limit)))]

        with self._turn(alone=False):
            return self._contained(job, work)[0]

    def time(self, jobs: Sequence[Job], sampling: Sampling) -> list[Result]:
        """A result for each job, with its timing; or a single one, if something stopped them all."""
        limit = max(launch_limit(self._settings, job) for job in jobs)
        # Batches of many launches are batches of short ones, so a few limits cover them.
        race = Race(
            self._device, self._verifier, lambda launches: self._watch(limit * min(launches, 4) + launches * 0.1)
        )
        with self._turn(alone=True):
            return self._contained(jobs[0], lambda: race.run(jobs, sampling))

    def ceilings(self, operands: DType | None) -> Ceilings | None:
        if self._settings.backend == "cpu":
            return None
        with self._turn(alone=True):
            return self._roofline.ceilings(operands)
