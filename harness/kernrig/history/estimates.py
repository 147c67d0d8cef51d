"""How long a kernel takes, how sure that is, and whether two such times differ."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from kernrig.core.job import Timing

# What separate runs differ by however many samples each takes (clocks, where memory lands), as a share of the time.
DEVICE_DRIFT = 0.002
HOST_DRIFT = 0.02
_FEW_SAMPLES_ERROR = 0.05  # assumed where one or two samples say nothing of their own spread
_Z_INTERVAL = 1.96  # 95%, two-sided
_Z_GATE = 1.645  # 95%, one-sided

Verdict = Literal["faster", "slower", "same", "cannot tell"]


@dataclass(frozen=True)
class Estimate:
    """Seconds per launch, under pytest-benchmark's names."""

    min: float
    max: float
    mean: float
    stddev: float
    median: float
    q1: float
    q3: float
    rounds: int
    drift: float  # the standard deviation between separate runs, as a share of the time

    @classmethod
    def of(cls, timing: Timing) -> "Estimate":
        samples = timing.samples
        mean = statistics.fmean(samples)
        stddev = math.sqrt(sum((each - mean) ** 2 for each in samples) / max(len(samples) - 1, 1))
        q1, median, q3 = statistics.quantiles(samples, method="inclusive") if len(samples) > 1 else [mean] * 3
        drift = DEVICE_DRIFT if timing.method in ("graph", "queued") else HOST_DRIFT
        return cls(min(samples), max(samples), mean, stddev, median, q1, q3, len(samples), drift)

    @property
    def iqr(self) -> float:
        return self.q3 - self.q1

    @property
    def spread(self) -> float:
        """Half the interquartile range, as a share of the median."""
        return self.iqr / 2 / self.median if self.median > 0 else 0.0

    def error(self, statistic: str = "median") -> float:
        """The standard error of one statistic, in seconds."""
        if self.rounds < 3:
            return max(_FEW_SAMPLES_ERROR * self.median, self.iqr)
        # Large-sample values for normal data. The median's comes from the quartiles, which outliers leave alone.
        spreads = {"mean": self.stddev, "stddev": 0.71 * self.stddev, "iqr": 1.17 * self.iqr}
        sampling = spreads.get(statistic, 0.93 * self.iqr) / math.sqrt(self.rounds - 2)
        return math.hypot(self.stddev if statistic == "max" else sampling, self.drift * getattr(self, statistic))


def observed_drift(*series: Sequence[float]) -> float:
    """The noise between runs, from series of medians of an unchanged test. A real step among them hardly moves it."""
    steps = [math.log(new / old) for medians in series for old, new in pairwise(medians) if old > 0 and new > 0]
    if len(steps) < 4:
        return 0.0
    # Noise goes both ways, unlike a series of speed-ups in a library that the source hash does not cover.
    both_ways = max(0.0, min(max(steps), -min(steps)))
    typical = statistics.median_low(map(abs, steps))  # low, as one wild run makes two of the four steps
    return min(typical, both_ways) / 0.954  # the median step of normal noise is 0.954 sd


@dataclass(frozen=True)
class Ratio:
    """A new time over an old one, with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, old: Estimate, new: Estimate) -> "Ratio":
        if old.median <= 0 or new.median <= 0:  # an empty problem launches nothing
            return NO_RATIO
        value = new.median / old.median
        return cls(
            value, _least_ratio(old, new, "median", _Z_INTERVAL), 1 / _least_ratio(new, old, "median", _Z_INTERVAL)
        )

    def verdict(self, tolerance: float) -> Verdict:
        """Times within `tolerance`, a fraction, of each other count as the same."""
        least, most = 1 / (1 + tolerance), 1 + tolerance
        if self.low > most:
            return "slower"
        if self.high < least:
            return "faster"
        return "same" if least <= self.low and self.high <= most else "cannot tell"


NO_RATIO = Ratio(1.0, 0.0, math.inf)


@dataclass(frozen=True)
class Threshold:
    """One expression of --benchmark-compare-fail."""

    statistic: str
    amount: float  # percent, or else seconds
    relative: bool

    def __str__(self) -> str:
        return f"{self.statistic}:{self.amount:g}{'%' if self.relative else ''}"

    def limit(self, old: Estimate) -> float:
        before: float = getattr(old, self.statistic)
        return before * (1 + self.amount / 100) if self.relative else before + self.amount

    def exceeded(self, old: Estimate, new: Estimate) -> bool:
        """At face value, however noisy the two are."""
        return bool(getattr(new, self.statistic) > self.limit(old))

    def surely_exceeded(self, old: Estimate, new: Estimate) -> bool:
        before = getattr(old, self.statistic)
        if not self.exceeded(old, new):
            return False
        if before <= 0:
            return bool(getattr(new, self.statistic) - _Z_GATE * new.error(self.statistic) > self.limit(old))
        return bool(_least_ratio(old, new, self.statistic, _Z_GATE) * before > self.limit(old))


def _least_ratio(old: Estimate, new: Estimate, statistic: str, z: float) -> float:
    """A lower bound on new over old, which must both be positive."""
    before, after = getattr(old, statistic), getattr(new, statistic)
    error = math.hypot(old.error(statistic) / before, new.error(statistic) / after)
    least: float = after / before * math.exp(-min(z * error, 100))
    if statistic in ("stddev", "iqr") or min(old.rounds, new.rounds) < 3:
        return least
    # One wild sample among few blows up the error, yet samples that do not even overlap leave little doubt.
    return max(least, new.min / old.max * math.exp(-z * math.hypot(old.drift, new.drift)))
