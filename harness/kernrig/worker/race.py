"""Timing the verified jobs of one case side by side, and checking what the timed launches computed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from kernrig.backends.clock import Batch, in_order
from kernrig.backends.opening import Device
from kernrig.backends.protocol import Step
from kernrig.core.case import Bench
from kernrig.core.formulas import Array
from kernrig.core.job import Job, Result, Sampling, Timing
from kernrig.timing.sampler import sample
from kernrig.timing.schedule import Schedule, schedule
from kernrig.verify.guards import Guards
from kernrig.verify.placement import GPU_ALIGNMENT, Layout, Placement, aligned_bytes, layouts
from kernrig.verify.verifier import Verifier, wrong_result
from kernrig.worker.binding import Binder

Watch = Callable[[int], AbstractContextManager[object]]  # takes the number of launches to allow for

_SMALL = 1 << 20  # bytes of which any device has room for all the copies


@dataclass(frozen=True)
class _Entrant:
    job: Job
    placements: list[Placement]
    launches: list[Step]  # one for each placement
    cold: bool
    prepare: Step
    batch: Batch


class Race:
    def __init__(self, device: Device, verifier: Verifier, watch: Watch) -> None:
        self._device, self._verifier, self._watch = device, verifier, watch
        self._elements = verifier.elements
        # Entrants whose tensors lie alike and hold the same data share them, copy for copy.
        self._copies: dict[object, list[dict[str, Array]]] = {}

    def _allocate(self, found: Mapping[str, Layout], names: Iterable[str]) -> dict[str, Array]:
        return {name: aligned_bytes(self._device.backend, found[name].size) for name in names}

    def _guards(self, job: Job, placement: Placement) -> Guards:
        return Guards(placement, self._verifier.timing_answers(job), 0, job.kernel.reads)

    def _placement(self, job: Job, found: Mapping[str, Layout], workspaces: dict[str, Array], index: int) -> Placement:
        copies = self._copies.setdefault(tuple(sorted(job.kernel.storage.items())), [])
        if index == len(copies):
            copies.append(self._allocate(found, job.case.problem.tensors))
            if index:
                for name, memory in copies[index].items():
                    memory[...] = copies[0][name]
            else:
                guards = self._guards(job, Placement(self._elements, found, copies[0] | workspaces))
                guards.fill()
                guards.clear_outputs()
        return Placement(self._elements, found, copies[index] | workspaces)

    def _enter(self, job: Job, bench: Bench) -> _Entrant:
        backend, clock, problem = self._device.backend, self._device.clock, job.case.problem
        binder, found = Binder(backend, job), layouts(self._elements, job, GPU_ALIGNMENT)
        # One workspace serves all copies, as it would in an application.
        workspaces = self._allocate(found, job.workspace)
        placements = [self._placement(job, found, workspaces, 0)]
        launches = [binder.bind(placements[0])]
        is_emulated = backend.target.backend == "cpu" and binder.origin == "source"
        if is_emulated:
            plan = Schedule(1, 1, cold=False)
        else:
            with self._watch(3):
                launches[0]()
                probe = clock.batch(launches, binder.origin)
                seconds = min(clock.measure([(lambda: None, probe)] * 2))
            size = sum(found[name].size for name in problem.tensors)
            room = backend.free_bytes() // 2 // size if size > _SMALL else _SMALL
            plan = schedule(seconds, room, cold=bench.cache == "cold")
        for index in range(1, plan.copies):
            placements.append(self._placement(job, found, workspaces, index))
            launches.append(binder.bind(placements[index]))
        with self._watch(plan.launches + (bench.warmup or 0)):
            # A Python kernel may compile or allocate for each new operand, which must precede a capture.
            first_uses = len(launches) if binder.origin == "foreign" else 0
            for index in range(max(first_uses, bench.warmup or 0)):
                launches[index % len(launches)]()
            batch = clock.batch(launches * (plan.launches // plan.copies), binder.origin)
            if not is_emulated:
                batch.run()
            backend.synchronize()
        # An output that is also an input would otherwise drift to infinity.
        restores = [self._guards(job, each).clear_outputs for each in placements if _accumulates(job)]
        prepare = in_order([*restores, *[clock.evict] * plan.cold])
        used = min(plan.copies, batch.launches)
        return _Entrant(job, placements[:used], launches[:used], plan.cold, prepare, batch)

    def _recheck(self, entrant: _Entrant) -> Result | None:
        """Poison the outputs, run the very batch that was timed, and compare."""
        job, ends = entrant.job, sorted({0, len(entrant.placements) - 1})
        all_guards = [self._guards(job, entrant.placements[index]) for index in ends]
        for guards in all_guards:
            guards.keep_workspaces()  # as each timed launch found them
        for guards in all_guards:
            guards.fill()
            guards.seal()
            guards.poison()
        self._device.backend.synchronize()
        with self._watch(entrant.batch.launches):
            # A batch that uses a copy twice would add to an input that it has changed.
            repeats_input = _accumulates(job) and entrant.batch.launches > len(entrant.placements)
            in_order([entrant.launches[index] for index in ends] if repeats_input else [entrant.batch.run])()
            for guards in all_guards:
                guards.judge()
            all_findings = [guards.inspect() for guards in all_guards]
        for guards, findings in zip(all_guards, all_findings, strict=True):
            if not findings.clean:
                return wrong_result(guards, findings, "after the timed launches; right in the passes before")
        return None

    def run(self, jobs: Sequence[Job], sampling: Sampling) -> list[Result]:
        bench = jobs[0].case.bench or Bench()
        entrants = [self._enter(job, bench) for job in jobs]
        turns = [(each.prepare, each.batch) for each in entrants]
        samples = sample(self._device.clock, turns, sampling, bench.repeat, self._watch)
        notes = tuple(sorted(self._device.disturbances()))
        results = []
        for entrant, seconds in zip(entrants, samples, strict=True):
            batch, copies = entrant.batch, len(entrant.placements)
            timing = Timing(
                tuple(seconds), batch.launches, batch.method, "cold" if entrant.cold else "hot", copies, notes
            )
            failure = self._recheck(entrant) if entrant.job.case.verify else None
            results.append(failure or Result("passed", timing=timing))
        return results


def _accumulates(job: Job) -> bool:
    return any(tensor.is_input for tensor in job.case.problem.outputs)
