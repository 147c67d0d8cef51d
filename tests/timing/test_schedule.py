import random
from contextlib import nullcontext

import pytest
from kernrig.backends.clock import Batch
from kernrig.core.job import Sampling
from kernrig.timing.sampler import sample
from kernrig.timing.schedule import Schedule, schedule


@pytest.mark.parametrize(("seconds", "room", "copies"), [(1e-6, 999, 64), (1e-4, 999, 10), (1e-4, 3, 3), (0.1, 0, 1)])
def test_each_launch_of_a_cold_batch_has_its_own_copy(seconds, room, copies):
    assert schedule(seconds, room, cold=True) == Schedule(copies, copies, cold=True)


def test_a_hot_batch_stays_on_one_copy():
    assert schedule(1e-5, 999, cold=False) == Schedule(100, 1, cold=False)


class DriftingClock:
    """Slows down with every turn."""

    turns = 0

    def measure(self, turns):
        self.turns += len(turns)
        return [1 + 0.01 * turn for turn in range(self.turns - len(turns), self.turns)]


def test_drift_does_not_choose_between_equal_kernels():
    entrants = [(None, Batch(None, 1, "graph"))] * 3
    samples = sample(DriftingClock(), entrants, Sampling(), 12, lambda launches: nullcontext())
    assert [len(each) for each in samples] == [12] * 3
    assert [sum(each) for each in samples] == pytest.approx([sum(samples[0])] * 3)


class NoisyClock:
    def __init__(self):
        self.noise = random.Random(0)

    def measure(self, turns):
        return [batch.resources * self.noise.uniform(0.97, 1.03) for _, batch in turns]


@pytest.mark.parametrize("brief", [True, False])
def test_a_sweeps_losers_stop_early_unless_the_run_is_kept(brief):
    entrants = [(None, Batch(None, 1, "graph", seconds)) for seconds in (1, 1.01, *range(2, 10))]
    samples = sample(NoisyClock(), entrants, Sampling(max_seconds=60, brief=brief), None, lambda _: nullcontext())
    first, second, *losers = map(len, samples)
    assert first == second > 10
    assert losers == [3 if brief else first] * 8
