"""From values to positions in a chart."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float  # the pixel of `low`
    end: float
    logarithmic: bool = False

    @classmethod
    def around(cls, values: Iterable[float], start: float, end: float) -> "Axis":
        """At least 10% wide, so that noise looks like noise."""
        low, *_, high = sorted(list(values) * 2)
        margin = max(0.12 * (high - low), 0.05 * high - (high - low) / 2) or 1e-6
        return cls(max(low - margin, 0.0), high + margin, start, end)

    @classmethod
    def decades(cls, values: Iterable[float], start: float, end: float) -> "Axis":
        low, *_, high = sorted(list(values) * 2)
        return cls(10 ** math.floor(math.log10(low / 1.2)), 10 ** math.ceil(math.log10(high * 1.2)), start, end, True)

    def __call__(self, value: float) -> float:
        scale = math.log10 if self.logarithmic else float
        share = (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))
        return round(self.start + share * (self.end - self.start), 1)

    def clusters(self, values: Mapping[str, float], pixels: float) -> list[dict[str, float]]:
        """The largest first. Those within `pixels` of a cluster's largest join it, as their labels would overlap."""
        clusters: list[dict[str, float]] = []
        for name, value in sorted(values.items(), key=lambda item: -item[1]):
            if not clusters or abs(self(max(clusters[-1].values())) - self(value)) >= pixels:
                clusters.append({})
            clusters[-1][name] = value
        return clusters

    @property
    def ticks(self) -> list[float]:
        if self.logarithmic:
            return [10.0**power for power in range(round(math.log10(self.low)), round(math.log10(self.high)) + 1)]
        rough = (self.high - self.low) / 5  # which leaves at least two
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        return [step * each for each in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
