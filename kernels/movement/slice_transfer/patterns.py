"""Cuts y into pieces that all draw on x in the same pattern, so that pieces.cuh can rearrange them in registers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from kernrig import cdiv
from numpy.typing import NDArray

from .contiguity import Chain

WORD = 4  # bytes
_FARTHEST = 1 << 30  # elements of x between two that one piece reads
_SAMPLED = 128  # pieces

Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Edge:
    """Some elements are padding where the first one's coordinate on `axis`, plus `distance`, is outside `length`."""

    axis: int
    distance: int
    length: int
    elements: Numbers


@dataclass(frozen=True)
class Stretches:
    """The parts of x that a piece loads. In registers they lie end to end, each rounded up to whole words."""

    starts: tuple[int, ...]  # from the piece's first element
    length: int  # of the longest
    sources: Numbers  # where in those registers each element of the piece is


@dataclass(frozen=True)
class Pattern:
    """y is lines of `line` elements, and each line is cut into pieces. Its last piece may overlap the one before."""

    line: int
    offsets: tuple[int, ...]  # in x, of each element of a piece from its first
    coordinates: tuple[tuple[int, ...], ...]  # of each element, on x's axes and on every other padded one
    edges: tuple[Edge, ...]
    sample_x: Numbers  # where the first pieces start in x
    sample_y: Numbers  # and in y

    @property
    def piece(self) -> int:
        return len(self.offsets)

    def stretches(self, load: int, per_word: int) -> Stretches:
        """A stretch runs on over gaps that are shorter than a load."""
        starts: list[int] = []
        places, previous = {}, -math.inf
        # Told apart by coordinates, since padding has the offsets of other elements.
        for coordinates, offset in sorted(set(zip(self.coordinates, self.offsets, strict=True))):
            if not 0 < offset - previous <= load:
                starts.append(offset)
            places[coordinates], previous = (len(starts) - 1, offset - starts[-1]), offset
        stretch, within = np.array([places[each] for each in self.coordinates]).T
        length = int(within.max()) + 1
        return Stretches(tuple(starts), length, stretch * cdiv(length, per_word) * per_word + within)


@dataclass(frozen=True)
class _Reach:
    """The least coordinates of a piece's elements on one axis. Other pieces add one number to all, up to `spread`."""

    least: Numbers
    spread: int


class Cutter:
    """A piece is a box of the window's axes: the innermost whole, and a part of the next."""

    def __init__(self, chain: Chain, strides: Sequence[int]) -> None:
        self._chain, self._strides = chain, strides
        self._axes, self._steps = list(chain.axes), []
        window = dict(zip(chain.axes, chain.window, strict=True))
        # A merged axis that the window takes whole gives way to its digits, along which offsets are linear.
        for step in reversed(chain.steps):
            upper = step.upper[0]
            if step.kind != "embed" and not self._pads(step) and window.get(upper) == chain.lengths[upper]:
                place = self._axes.index(upper)
                self._axes[place : place + 1] = step.lower
                window |= {axis: chain.lengths[axis] for axis in step.lower}
            else:
                self._steps.append(step)
        self._shape = [window[axis] for axis in self._axes]

    def patterns(self, sizes: Iterable[int]) -> list[Pattern]:
        """Of the largest pieces with at most these many elements, where those have one."""
        return [pattern for box in dict.fromkeys(map(self._box, sizes)) if (pattern := self._pattern(box))]

    def _pads(self, step: Any) -> bool:
        return bool(step.kind == "pad" and self._chain.lengths[step.lower[0]] != self._chain.lengths[step.upper[0]])

    def _box(self, size: int) -> tuple[int, ...]:
        box = [1] * len(self._shape)
        for place, length in reversed(list(enumerate(self._shape))):
            box[place] = cdiv(length, cdiv(length, size // math.prod(box)))
            if box[place] < length:
                break
        return tuple(box)

    def _pattern(self, box: Sequence[int]) -> Pattern | None:
        cut = max((place for place, length in enumerate(box) if length < self._shape[place]), default=0)
        line, piece = math.prod(self._shape[cut:]), math.prod(box)
        sample_y = positions_of(np.arange(_SAMPLED), line, piece)
        reaches = self._descend(np.arange(piece), [whole - part for whole, part in zip(self._shape, box, strict=True)])
        samples = self._descend(sample_y % math.prod(self._shape), None)
        if not reaches or not samples:
            return None
        offsets = self._offsets(reaches).tolist()
        if max(offsets) - min(offsets) > _FARTHEST:
            return None
        padded, edges = [step.lower[0] for step in self._steps if self._pads(step)], []
        for axis in padded:
            length, least = self._chain.lengths[axis], reaches[axis].least
            for coordinate in sorted(set(least.tolist())):
                if coordinate < 0 or coordinate + reaches[axis].spread >= length:
                    edges.append(Edge(axis, coordinate - int(least[0]), length, np.flatnonzero(least == coordinate)))
        coordinates = zip(
            *(reaches[axis].least.tolist() for axis in (*range(len(self._strides)), *padded)), strict=True
        )
        relative = tuple(offset - offsets[0] for offset in offsets)
        return Pattern(line, relative, tuple(coordinates), tuple(edges), self._offsets(samples), sample_y)

    def _descend(self, positions: Numbers, spreads: Sequence[int] | None) -> dict[int, _Reach] | None:
        """Follows these elements of a window down the chain, as they are, or as a piece that moves by `spreads`.

        None if a merge's carries fall differently from piece to piece, or if the first element is padding above
        a merge in every piece. The kernel walks the chain for that element, and would learn nothing.
        """
        chain, reaches = self._chain, {}
        origins = dict(zip(chain.axes, zip(*chain.origins, strict=True), strict=True))
        for place, within in enumerate(_digits(positions, self._shape)):
            starts = origins.get(self._axes[place], [0])
            spread = spreads[place] + max(starts) - min(starts) if spreads else 0
            reaches[self._axes[place]] = _Reach(min(starts) + within, spread)
        for step in self._steps:
            upper, lengths = [reaches[axis] for axis in step.upper], [chain.lengths[axis] for axis in step.lower]
            least, spread = upper[0].least, upper[0].spread
            if step.kind == "pad":
                lower = [_Reach(least - step.numbers[0], spread)]
            elif step.kind == "embed":
                lower = [_sum(upper, step.numbers)]
            elif spread and not np.ptp(least):
                lower = [_Reach(0 * least, length - 1) for length in lengths]
            elif not spread and 0 <= least[0] < math.prod(lengths):
                lower = [_Reach(digit, 0) for digit in _digits(least, lengths)]
            else:
                return None
            reaches.update(zip(step.lower, lower, strict=True))
        return reaches

    def _offsets(self, reaches: dict[int, _Reach]) -> Numbers:
        return _sum([reaches[axis] for axis in range(len(self._strides))], self._strides).least


def positions_of(numbers: Numbers, line: int, piece: int) -> Numbers:
    """Where the pieces with these numbers start in y."""
    lines, parts = np.divmod(numbers, cdiv(line, piece))
    return np.asarray(lines * line + np.minimum(parts * piece, line - piece))


def _digits(numbers: Numbers, lengths: Sequence[int]) -> list[Numbers]:
    """As np.unravel_index, which has a limit on the number of axes."""
    return [numbers // math.prod(lengths[place + 1 :]) % length for place, length in enumerate(lengths)]


def _sum(reaches: Sequence[_Reach], steps: Sequence[int]) -> _Reach:
    terms = list(zip(reaches, steps, strict=True))
    least = np.sum([reach.least * step for reach, step in terms], axis=0)
    return _Reach(least, sum(reach.spread * step for reach, step in terms))
