from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from kernrig.core.kernel import Numerics
from kernrig.ops.base import Question
from kernrig.ops.registry import load_ops
from kernrig.spec.cases import cases_from_text
from kernrig.verify.passes import given_pass


@pytest.mark.parametrize(("arch", "allowed"), [("gfx90a", True), ("gfx942", False), ("sm_90a", False)])
def test_flushed_fp16_operands_are_right_only_where_the_hardware_flushes(arch, allowed):
    ops = load_ops(None)
    (case,) = cases_from_text("{op: gemm, cases: [{m: 1, n: 1, k: 2, dtype: fp16}]}", Path("t.yaml"), ops)
    a, b = np.array([[2.0**-15, 2.0**-10]]), np.array([[1.0], [1.0]])
    inputs = {"a": SimpleNamespace(values=a), "b": SimpleNamespace(values=b)}
    data = given_pass(ops["gemm"], case, "")
    question = Question(np, case.problem, 0, inputs, data, Numerics(), None, lambda x, factor: abs(x) * factor, arch)
    expected = ops["gemm"].reference(question)["c"]
    assert expected.values == 2.0**-15 + 2.0**-10
    assert (expected.bound >= 2.0**-15) == allowed
    assert expected.bound < 1.01 * 2.0**-15
