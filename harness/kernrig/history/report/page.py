"""Gathers what the report shows, and fills its template."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from kernrig.history.record import Record, case_namer
from kernrig.history.report.axes import Axis
from kernrig.history.runs import Run
from kernrig.history.tables import counted, figure, microseconds
from kernrig.history.trends import Trend


@dataclass(frozen=True)
class Ranking:
    """From one run, since only the times of one run were interleaved."""

    run: str
    records: Sequence[Record]  # the fastest first


@dataclass
class DeviceHistory:
    name: str
    runs: int = 0
    latest: Run | None = None
    failures: list[Record] = field(default_factory=list)  # of the latest run
    trends: dict[str, Trend] = field(default_factory=dict)
    failed_in: dict[str, str] = field(default_factory=dict)  # by key, the run since which a test has given no time
    _held: set[str] = field(default_factory=set)  # the keys in the latest baseline, and in the runs since
    _rankings: dict[str, Ranking] = field(default_factory=dict)  # by workload, the latest of more than one test
    _fastest: dict[tuple[str, str | None], Record | None] = field(default_factory=dict)  # by workload and kernel

    def add(self, run: Run, records: Sequence[Record]) -> None:
        # Runs of one number were saved side by side, and a file from --benchmark-json knows nothing of other runs.
        is_sibling = run.number is not None and self.latest is not None and run.number == self.latest.number
        if run.status == "accepted" and run.number is not None and not is_sibling:
            self._held.clear()
        self._held.update(run.baseline.by_key, (record.key for record in records))
        self.runs += 1
        self.latest = run
        failures = [record for record in records if record.outcome == "failed"]
        self.failures = self.failures + failures if is_sibling else failures
        for record in failures:
            self.failed_in.setdefault(record.key, run.label)
        timed = {record.key: record for record in records if record.timing}
        for key, record in timed.items():
            self.trends.setdefault(key, Trend(record)).add(run, record)
            self.failed_in.pop(key, None)
        self._fastest |= {(record.workload, record.kernel): None for record in failures}
        rivals = defaultdict(list)
        for record in sorted(timed.values(), key=lambda record: -record.estimate.median):
            if record.trusted:
                self._fastest[record.workload, record.kernel] = record
                rivals[record.workload].append(record)
        self._rankings |= {name: Ranking(run.label, each[::-1]) for name, each in rivals.items() if len(each) > 1}

    @cached_property
    def dropped(self) -> set[str]:
        """The keys of tests that a baseline would hold, were they still run."""
        return {key for key, trend in self.trends.items() if trend.latest.outcome != "unverified"} - self._held

    @property
    def case_name(self) -> Callable[[Record], str]:
        return case_namer(trend.latest for key, trend in self.trends.items() if key not in self.dropped)

    @property
    def fastest(self) -> list[Record]:
        """Each kernel's best solution on each workload, in the latest run that had the two."""
        records = (record for record in self._fastest.values() if record and record.gbps and self._stands(record))
        return sorted(records, key=lambda record: record.id)

    @property
    def rankings(self) -> list[Ranking]:
        rankings = (Ranking(each.run, list(filter(self._stands, each.records))) for each in self._rankings.values())
        return sorted((each for each in rankings if len(each.records) > 1), key=lambda each: each.records[0].id)

    def _stands(self, record: Record) -> bool:
        return record.key not in self.dropped and record.key not in self.failed_in


def render_report(runs: Iterable[Run], problems: Sequence[str] = ()) -> str:
    """`runs` come oldest first. `problems` names the files that could not be read."""
    devices: dict[str, DeviceHistory] = {}
    for run in runs:
        for name in dict.fromkeys(record.device for record in run.records):
            records = [record for record in run.records if record.device == name]
            devices.setdefault(name, DeviceHistory(name)).add(run, records)
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(Axis=Axis, counted=counted)
    environment.filters.update(figure=figure, microseconds=microseconds, stripes=_stripes)
    return environment.get_template("page.html").render(devices=list(devices.values()), problems=problems)


def _stripes(shares: Sequence[float]) -> Iterator[tuple[int, int, float]]:
    """The start, length and opacity of each stretch of wrong cells, since one bad edit can fail thousands of tests."""
    start = 0
    for opacity, cells in groupby(round(0.36 + 0.64 * share, 1) if share > 0 else 0 for share in shares):
        length = len(list(cells))
        if opacity:
            yield start, length, opacity
        start += length
