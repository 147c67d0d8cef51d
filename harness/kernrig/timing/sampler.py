"""Taking samples in turns until the estimates are tight."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from statistics import median

from kernrig.backends.clock import Batch, Clock
from kernrig.backends.protocol import Step
from kernrig.core.job import Sampling

_TURNS_PER_WAIT = 32
_MAX_ROUNDS = 1000
_EMULATED_ROUNDS = 3
_CONTENDS = 1.1
_SWEEP = 8  # entrants
_HEATS = 3  # rounds that all of a sweep take part in
_LENIENCE = 2.5
_MEDIAN_ERROR_PER_DEVIATION = 1.4826 * 1.2533  # median absolute deviation to sigma, then mean's error to median's


def relative_error(samples: Sequence[float]) -> float:
    """The standard error of the median, over the median."""
    middle = median(samples)
    deviation = median(abs(sample - middle) for sample in samples)
    return _MEDIAN_ERROR_PER_DEVIATION * deviation / math.sqrt(len(samples)) / middle if middle else 0.0


def _contenders(samples: Sequence[Sequence[float]]) -> list[int]:
    medians = list(map(median, samples))
    limit = _CONTENDS * min(medians)
    return [index for index, time in enumerate(medians) if time <= limit]


def _is_settled(samples: Sequence[Sequence[float]], active: Sequence[int], precision: float) -> bool:
    contenders = _contenders(samples)
    limits = {index: precision * (1 if index in contenders else _LENIENCE) for index in active}
    return all(relative_error(samples[index]) <= limit for index, limit in limits.items())


def sample(
    clock: Clock,
    entrants: Sequence[tuple[Step, Batch]],
    sampling: Sampling,
    repeat: int | None,
    watch: Callable[[int], AbstractContextManager[object]],
) -> list[list[float]]:
    """Seconds per launch for each entrant, which is a batch and its untimed preparation.

    Every round times each entrant once, starting from another one each time, so that drift favours none.
    """
    samples: list[list[float]] = [[] for _ in entrants]
    is_emulated = all(batch.method == "emulated" for _, batch in entrants)
    is_hasty = is_emulated and sampling.brief
    least = repeat or (1 if is_hasty else sampling.min_rounds)
    most = repeat or (_EMULATED_ROUNDS if is_hasty else max(least, _MAX_ROUNDS))
    deadline = time.perf_counter() + sampling.max_seconds * math.sqrt(len(entrants))
    # Of a sweep that is not kept, only the top matters.
    drops_losers = sampling.brief and len(entrants) >= _SWEEP and not (repeat or is_hasty)
    rounds, active = 0, list(range(len(entrants)))
    while rounds < most:
        if drops_losers and rounds >= _HEATS:
            active = _contenders(samples)
        if rounds >= least and (
            time.perf_counter() > deadline or (not is_hasty and _is_settled(samples, active, sampling.precision))
        ):
            break
        goal = min(least, _HEATS) if drops_losers and rounds < _HEATS else least
        wanted = goal - rounds if rounds < goal else min(most - rounds, math.ceil(rounds / 4))
        count = min(wanted, math.ceil(_TURNS_PER_WAIT / len(active)))
        shifts = range(rounds, rounds + count)
        order = [active[(turn + shift) % len(active)] for shift in shifts for turn in range(len(active))]
        with watch(len(order)):
            seconds = clock.measure([entrants[index] for index in order])
        for index, elapsed in zip(order, seconds, strict=True):
            samples[index].append(elapsed / entrants[index][1].launches)
        rounds += count
    return samples
