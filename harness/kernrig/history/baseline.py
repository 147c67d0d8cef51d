"""The times that a run is held to: for each test, its latest accepted measurement."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kernrig.history.estimates import Estimate, observed_drift
from kernrig.history.record import Record

_REMEMBERED_MEDIANS = 10


@dataclass(frozen=True)
class Reference:
    """Saved runs hold these fields by name. A new one needs a default, so that older runs still open."""

    key: str
    id: str
    device: str
    workload: str
    kernel: str
    pinned: bool
    run: str  # where it was measured, which may be a run before the one that holds it
    estimate: Estimate
    conditions: dict[str, str]  # what may explain a change
    earlier: tuple[float, ...] = ()  # the medians of earlier runs under the same conditions

    @classmethod
    def of(cls, record: Record, run: str, previous: "Reference | None" = None) -> "Reference":
        now = conditions(record)
        earlier = (*previous.earlier, previous.estimate.median) if previous and previous.conditions == now else ()
        earlier = earlier[-_REMEMBERED_MEDIANS:]
        drift = max(record.estimate.drift, observed_drift([*earlier, record.estimate.median]))
        return cls(
            key=record.key,
            id=record.id,
            device=record.device,
            workload=record.workload,
            kernel=record.kernel or "",
            pinned=bool(record.pinned),
            run=run,
            estimate=replace(record.estimate, drift=drift),
            conditions=now,
            earlier=earlier,
        )


def number_in(name: str) -> int | None:
    number, separator, _ = name.partition("_")
    return int(number) if separator and number.isdecimal() else None


def conditions(record: Record) -> dict[str, str]:
    assert record.timing is not None
    return {
        "source": record.source_hash or "",
        "solution": record.solution_label,
        "compiler": record.compiler or "",
        "driver": record.driver,
        "method": record.timing.method,
        "cache": record.timing.cache,
    }


@dataclass(frozen=True)
class Changes:
    """How the tests of a run line up with a baseline's."""

    matched: Sequence[tuple[Reference, Record]]
    new: Sequence[Record]
    changed: Sequence[tuple[Reference, Record]]  # the same test id, for another problem
    untimed: Sequence[Record]  # in the baseline, and still there, but they gave no time
    vanished: Sequence[Reference]


@dataclass(frozen=True)
class Baseline:
    """Each accepted run holds a whole one, so a partial run hides no test and one file is all there is to read."""

    run: str = ""
    references: tuple[Reference, ...] = ()

    @cached_property
    def by_key(self) -> dict[str, Reference]:
        return {reference.key: reference for reference in self.references}

    @classmethod
    def merged(cls, baselines: Sequence["Baseline"]) -> "Baseline":
        """Of runs that were saved apart, oldest first: each test's time from the latest run that measured it."""
        references = [reference for baseline in baselines for reference in baseline.references]
        references.sort(key=lambda reference: number_in(reference.run) or 0)
        return cls(baselines[-1].run, tuple({reference.key: reference for reference in references}.values()))

    def changes(self, records: Sequence[Record], looked_for: Callable[[str], bool]) -> Changes:
        """`looked_for` says whether the run would have had the test of an id, if it still existed."""
        keys = {record.key for record in records}
        timed = [record for record in records if record.timing]
        timed_keys = {record.key for record in timed}
        absent = {reference.id: reference for reference in self.references if reference.key not in keys}
        unmatched = [record for record in timed if record.key not in self.by_key]
        changed = [(absent.pop(record.id), record) for record in unmatched if record.id in absent]
        changed_ids = {record.id for _, record in changed}
        # A run of `best` alone says nothing of a kernel's other solutions, nor the other way round.
        modes = {(record.workload, record.kernel, bool(record.pinned)) for record in records}
        return Changes(
            matched=[(self.by_key[record.key], record) for record in timed if record.key in self.by_key],
            new=[record for record in unmatched if record.id not in changed_ids],
            changed=changed,
            untimed=[record for record in records if record.key in self.by_key and record.key not in timed_keys],
            vanished=[
                each
                for each in absent.values()
                if looked_for(each.id)
                and (
                    (each.workload, each.kernel, each.pinned) in modes
                    or (each.workload, each.kernel, not each.pinned) not in modes
                )
            ],
        )

    def advanced(self, run: str, records: Iterable[Record], dropped: Collection[str] = ()) -> "Baseline":
        """With the verified times among `records` in place of the old ones, and without the keys in `dropped`."""
        references = {key: reference for key, reference in self.by_key.items() if key not in dropped}
        for record in records:
            if record.trusted:
                references[record.key] = Reference.of(record, run, self.by_key.get(record.key))
        return Baseline(run, tuple(references.values()))
