"""Each test's times over many runs, and the runs at which they stepped."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from kernrig.history.baseline import conditions
from kernrig.history.comparison import DEFAULT_TOLERANCE
from kernrig.history.estimates import Estimate, Ratio, observed_drift
from kernrig.history.record import Record
from kernrig.history.runs import Run

_LEVEL_POINTS = 5  # how many runs set the level that the next one is compared with


@dataclass(frozen=True)
class Point:
    run: str
    commit: str
    date: str
    estimate: Estimate
    doubt: str  # why it sets no level, if it does not
    conditions: str


@dataclass(frozen=True)
class Step:
    index: int  # of the first point at the new level
    point: Point
    ratio: float


@dataclass
class Trend:
    latest: Record
    points: list[Point] = field(default_factory=list)

    def add(self, run: Run, record: Record) -> None:
        doubt = record.outcome if not record.trusted else f"the run {run.status}" if run.rejected else ""
        under = " ".join(conditions(record).values())
        self.points.append(Point(run.label, run.commit_label, run.datetime[:10], record.estimate, doubt, under))
        self.latest = record

    def steps(self) -> list[Step]:
        """A step is a change beyond the test's own noise that the next run, if there is one, bears out."""
        sound = [(index, point) for index, point in enumerate(self.points) if not point.doubt]
        # What an edit or a new driver does to the time is no noise.
        unchanged = groupby((point for _, point in sound), lambda point: point.conditions)
        drift = observed_drift(*([point.estimate.median for point in points] for _, points in unchanged))
        times = [replace(point.estimate, drift=max(drift, point.estimate.drift)) for _, point in sound]
        steps = []
        start = 0
        for position in range(1, len(sound)):
            level = _middle(times[max(start, position - _LEVEL_POINTS) : position])
            ratios = [Ratio.of(level, each) for each in times[position : position + 2]]
            if {ratio.verdict(DEFAULT_TOLERANCE) for ratio in ratios} in ({"faster"}, {"slower"}):
                steps.append(Step(*sound[position], ratios[0].value))
                start = position
        return steps


def _middle(estimates: Sequence[Estimate]) -> Estimate:
    return sorted(estimates, key=lambda each: each.median)[len(estimates) // 2]
