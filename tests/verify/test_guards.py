from pathlib import Path

import numpy as np
import pytest
from kernrig.core.kernel import Numerics
from kernrig.ops.registry import load_ops
from kernrig.spec.cases import cases_from_text
from kernrig.verify.answers import Answers
from kernrig.verify.guards import Guards
from kernrig.verify.passes import passes_of
from kernrig.verify.placement import Layout, Placement


@pytest.mark.parametrize("changed", [[], ["x"]])
def test_exact_allocations_are_guarded_to_their_last_byte(elements, changed):
    """As under --rig-debug, where a tensor need not end on a word."""
    op = load_ops(None)["transpose"]
    (case,) = cases_from_text("{op: transpose, cases: [{m: 1, n: 21, dtype: int8}]}", Path("t.yaml"), {op.name: op})
    layouts = {name: Layout.of(elements, each, None, 256, banded=False) for name, each in case.problem.tensors.items()}
    memory = {name: elements.xp.empty(layout.size, np.uint8) for name, layout in layouts.items()}
    answers = Answers(elements, op, case, Numerics(), passes_of(op, case, Numerics())[0], 0)
    guards = Guards(Placement(elements, layouts, memory), answers, 0, ())
    guards.fill()
    guards.seal()
    memory["y"][...] = memory["x"]
    memory["x"][-1:] += len(changed)
    guards.judge()
    findings = guards.inspect()
    assert (memory["y"].size, findings.wrong, findings.stray, findings.changed) == (21, {}, [], changed)
