import ctypes
import gc
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from kernrig.backends.opening import open_device
from kernrig.core.job import Job
from kernrig.core.kernel import Numerics
from kernrig.ops.registry import load_ops
from kernrig.spec.cases import cases_from_text
from kernrig.verify import verifier
from kernrig.verify.answers import Answers
from kernrig.verify.elements import Elements


@pytest.mark.parametrize(("problems_that_fit", "kept"), [(1.5, 1), (3, 2), (100, 32)])
def test_answers_are_kept_for_the_next_kernel_only_while_they_fit(monkeypatch, problems_that_fit, kept):
    ops, device = load_ops(None), open_device("cpu", 0, 32, False)
    (case,) = cases_from_text("{op: transpose, cases: [{m: 1, n: 4, dtype: int8}]}", Path("t.yaml"), ops)
    job = Job(case, SimpleNamespace(source=Path("k.cu"), host=False, numerics=Numerics(), reads=(), storage={}), {})
    monkeypatch.setattr(verifier, "_SURELY_FITS", 0)
    free = problems_that_fit * verifier.memory_needed(job, ops["transpose"])
    monkeypatch.setattr(device.backend, "free_bytes", lambda: free)

    def bind(placement):
        return partial(ctypes.memmove, *placement.addresses("y"), *placement.addresses("x"), 4)

    judge = verifier.Verifier(Elements(device.backend), device.clock, ops, debug=False)
    judge.admit(job)
    assert judge.check(job, bind, nullcontext).outcome == "passed"
    gc.collect()
    assert sum(type(each) is Answers and each.case is case for each in gc.get_objects()) == kept
