"""Two sets of times side by side."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import geometric_mean

from kernrig.history.estimates import HOST_DRIFT, NO_RATIO, Estimate, Ratio, Verdict
from kernrig.history.tables import Column, Table, figure

DEFAULT_TOLERANCE = 0.02
HOST_TOLERANCE = 0.1  # times on a CPU drift too much ever to be the same within 2%


@dataclass(frozen=True)
class Pair:
    name: str
    old: Estimate
    new: Estimate
    note: str = ""

    @cached_property
    def ratio(self) -> Ratio:
        return Ratio.of(self.old, self.new)


@dataclass(frozen=True)
class Comparison:
    pairs: Sequence[Pair]
    old_name: str
    new_name: str
    given_tolerance: float | None = None

    @cached_property
    def tolerance(self) -> float:
        if self.given_tolerance is not None:
            return self.given_tolerance
        return HOST_TOLERANCE if all(pair.new.drift >= HOST_DRIFT for pair in self.pairs) else DEFAULT_TOLERANCE

    def verdict(self, pair: Pair) -> Verdict:
        return pair.ratio.verdict(self.tolerance)

    @property
    def mean_ratio(self) -> Ratio:
        """The geometric mean. Errors are averaged, not pooled, since the tests of one run drift together."""
        ratios = [pair.ratio for pair in self.pairs if math.isfinite(pair.ratio.high)]
        if not ratios:
            return NO_RATIO
        return Ratio(*(geometric_mean(getattr(each, name) for each in ratios) for name in ("value", "low", "high")))

    def table(self, with_same: bool = True) -> Table:
        numbers = (f"{self.old_name} (us)", f"{self.new_name} (us)", "ratio", "95% low", "95% high")
        columns = [
            Column("test"),
            *(Column(title, numeric=True) for title in numbers),
            Column("verdict"),
            Column("notes"),
        ]
        rows = [
            [
                pair.name,
                *(figure(estimate.median * 1e6) for estimate in (pair.old, pair.new)),
                *self._ratio_cells(pair.ratio),
                pair.note,
            ]
            for pair in self.pairs
            if with_same or self.verdict(pair) != "same"
        ]
        rows.append(["geometric mean", "", "", *self._ratio_cells(self.mean_ratio), ""])
        return Table(columns, rows).without_empty_columns()

    def tally(self) -> str:
        counts = Counter(self.verdict(pair) for pair in self.pairs)
        verdicts: tuple[Verdict, ...] = ("faster", "slower", "same", "cannot tell")
        listed = ", ".join(f"{counts[verdict]} {verdict}" for verdict in verdicts)
        legend = f"the ratio is {self.new_name} over {self.old_name}; the same is within {self.tolerance * 100:g}%"
        return f"{listed} ({legend})"

    def _ratio_cells(self, ratio: Ratio) -> list[str]:
        figures = ["" if ratio == NO_RATIO else f"{value:.3f}" for value in (ratio.value, ratio.low, ratio.high)]
        return [*figures, ratio.verdict(self.tolerance)]
