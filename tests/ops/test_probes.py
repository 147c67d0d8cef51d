from types import SimpleNamespace

import numpy as np
import pytest
from kernrig.core.dtypes import FP32, INT8
from kernrig.ops._probes import Probes

STEP = 2.0**-19


def probes(function, x, kind=FP32):
    problem = SimpleNamespace(
        inputs=[SimpleNamespace(name="x", dtype=FP32)], tensors={"y": SimpleNamespace(dtype=kind)}
    )
    question = SimpleNamespace(xp=np, problem=problem, inputs={"x": SimpleNamespace(values=x)})
    return Probes(question, lambda inputs, xp: {"y": function(inputs["x"])}, {"y": function(x)})


def test_a_rounding_may_flip_either_way_beside_the_maximum_of_very_many():
    boundaries = (np.arange(126) + 0.5) / 127
    x = np.concatenate([boundaries * (1 - STEP / 32), boundaries * (1 + STEP / 32), 1 - np.arange(99) * STEP / 99])
    flips = probes(lambda x: np.rint(127 * x / x.max()), x, INT8).jumps(STEP)["y"]
    assert flips.tolist() == [1] * 252 + [0] * 99


@pytest.mark.parametrize(
    ("function", "hinges"),
    [
        (lambda x: x.max(1), True),
        (lambda x: x.argmin(0), True),
        (lambda x: x / abs(x).max(), True),
        (lambda x: x.sum(1), False),
        (lambda x: x.T, False),
        (lambda x: x.repeat(100, 0), False),
        (lambda x: np.maximum(x, 0), False),
        (lambda x: np.exp(x - x.max()) / np.exp(x - x.max()).sum(), False),
    ],
)
def test_only_ops_that_hinge_on_extremes_pay_for_lone_peaks(function, hinges):
    x = np.random.default_rng(0).normal(size=(50, 300))
    assert probes(function, x).hinges_on_extremes({"x": 1 / 16}) == hinges
