"""What case files mean."""

import math
import pickle

import kernrig
import numpy
import pytest
from kernrig.core.case import Bench, Init, Tolerance
from kernrig.core.errors import RigError
from kernrig.spec.cases import cases_from_text

MNK = "m: 8, n: 4, k: 2"


def ids(cases):
    return [f"{each.name}[{'-'.join(each.labels)}]" for each in cases]


def values(cases, *names):
    return [tuple(each.problem.fields[name] for name in names) for each in cases]


def dtypes(case):
    return {name: tensor.dtype.name for name, tensor in case.problem.tensors.items()}


def test_fields_refer_to_each_other_and_to_packed_strides_in_any_order(case):
    (found,) = case("stride_c: stride_a + n, k: 2*m, n: 'cdiv(k, 5)', m: tile, vars: {tile: 8}, stride_b: -1")
    assert values([found], "m", "n", "k", "stride_a", "stride_b", "stride_c") == [(8, 4, 16, 16, 4, 20)]


def test_axes_multiply_and_rows_move_together(case):
    cases = case("name: s, sweep: {'m,n': [[1, 2], [3, 4]], k: [5, 6], where: m + k != 7}")
    assert values(cases, "m", "n", "k") == [(1, 2, 5), (3, 4, 5), (3, 4, 6)]
    assert ids(cases) == ["s[1-2-5]", "s[3-4-5]", "s[3-4-6]"]


@pytest.mark.parametrize(
    ("axis", "expected"),
    [
        ("64..256..64", [64, 128, 192, 256]),
        ("64..250..64", [64, 128, 192]),
        ("64..512..*2", [64, 128, 256, 512]),
        ("1..3", [1, 2, 3]),
        ("3..1..-1", [3, 2, 1]),
        ("2**2 .. 2**4 .. *4", [4, 16]),
        ("[0, 7..9, 1_024]", [0, 7, 8, 9, 1024]),
        ("5", [5]),
    ],
)
def test_ranges_are_inclusive(case, axis, expected):
    assert [m for (m,) in values(case(f"n: 1, k: 1, sweep: {{m: {axis}}}"), "m")] == expected


def test_ranges_take_variables(case):
    assert values(case("n: 1, k: 1, vars: {tile: 8}, sweep: {m: tile - 1..tile + 1}"), "m") == [(7,), (8,), (9,)]


def test_a_variable_may_have_a_name_that_yaml_takes_for_a_truth_value(case):
    assert values(case("m: off, n: no, k: 1, vars: {no: 5}, sweep: {off: [2, 3]}"), "m", "n") == [(2, 5), (3, 5)]


def test_scalars_of_an_own_op_can_be_flags_and_words(tmp_path):
    @kernrig.op(inputs={"x": "N"}, outputs={"y": "N"})
    def norm(xp, x, groups=1, centred=False, mode="mean"): ...

    text = "{op: norm, cases: [{n: 4, groups: N // 2, centred: yes, mode: sum}]}"
    (found,) = cases_from_text(text, tmp_path / "cases.yaml", {"norm": norm})
    assert found.problem.fields == {"N": 4, "groups": 2, "centred": True, "mode": "sum"}


def test_a_field_cannot_have_the_name_of_a_common_key(tmp_path):
    @kernrig.op(inputs={"x": "n"}, outputs={"y": "n"})
    def shift(xp, x, offset=0): ...

    with pytest.raises(RigError, match="rename the field"):
        cases_from_text("{op: shift, cases: [{n: 4, offset: 1}]}", tmp_path / "cases.yaml", {"shift": shift})


def test_where_drops_problems_that_would_be_impossible(case):
    cases = case(
        "m: 1, n: 1, sweep: {k: [4, 9], stride_a: [8], dtype: [half, int8], where: [stride_a >= k, dtype != 'i8']}"
    )
    assert [each.labels for each in cases] == [("4", "8", "fp16")]


def test_nearer_values_override_defaults_and_sweeps_multiply(load):
    first, second, third, fourth = load("""
        op: gemm
        n: 3
        k: 5
        marks: slow
        dtype: fp16
        bench: true
        sweep: {m: [1, 2]}
        cases:
          - {name: inherits, sweep: {k: [7]}, marks: [big]}
          - {name: overrides, m: 9, dtype: {c: fp32}, bench: null}
          - {name: other-op, op: transpose, sweep: null, m: 4}
    """)
    assert values([first, second, third], "m", "k") == [(1, 7), (2, 7), (9, 5)]
    assert (first.marks, third.marks) == (("slow", "big"), ("slow",))
    assert dtypes(third) == {"a": "fp16", "b": "fp16", "c": "fp32"}
    assert (first.bench, third.bench) == (Bench(), None)
    assert (fourth.problem.op, fourth.labels) == ("transpose", ())


def test_overriding_one_name_of_a_row_keeps_the_others(load):
    cases = load("{op: transpose, sweep: {'m,n': [[1, 2], [3, 2], [3, 4]]}, cases: [{m: 7}]}")
    assert values(cases, "m", "n") == [(7, 2), (7, 4)]


def test_variables_stand_for_words_lists_and_numbers_in_formulas(case):
    (found,) = case(
        f"{MNK}, dtype: {{a: t, b: t}}, ds: [{{shape: n, dtype: t}}], scales: {{a: s}}, layout: order, "
        "epilogue: act(acc * gain + d0), init: {a: {uniform: ends}}, solutions: {TILE: 2*tile, MODE: s}, "
        "sweep: {t: [bf16], s: [row], order: [CCR], act: [relu], gain: [-0.5], ends: [[1, 2]], tile: [8]}"
    )
    (plain,) = case(
        f"{MNK}, dtype: {{a: bf16, b: bf16}}, ds: [{{shape: n, dtype: bf16}}], scales: {{a: row}}, layout: CCR, "
        "epilogue: relu(acc * -0.5 + d0)"
    )
    assert found.problem.key == plain.problem.key
    assert found.init == {"a": Init("uniform", (1, 2))}
    assert found.solutions == {"TILE": 16, "MODE": "row"}


def test_a_variable_may_share_its_name_with_an_axis(load):
    cases = load("""
        op: slice_transfer
        cases:
          - source: {w: w}
            transforms: [{pad: w, to: wp, by: [1, w], when: padded}]
            sweep: {w: [3], padded: [yes, no]}
    """)
    assert [each.problem.tensors["y"].size for each in cases] == [7, 3]


def test_expressions_see_element_sizes(case):
    cases = case(f"{MNK}, stride_a: 16 // a.itemsize, sweep: {{dtype: [fp16, fp32]}}")
    assert values(cases, "stride_a") == [(8,), (4,)]


def test_a_conditional_picks_a_word(case):
    (found,) = case(f'{MNK}, dtype: \'"fp16" if m > n else "fp32"\'')
    assert dtypes(found)["a"] == "fp16"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("groups: {count: 3, m: 1 + i, n: 2*m, k: 5}", ((1, 2, 3), (2, 4, 6), (5, 5, 5))),
        ("groups: {m: [2, 0], n: 3, k: 4, stride_a: k + m}", ((2, 0), (3, 3), (6, 4))),
        ("groups: [{m: 1, n: 2, k: 3}, {m: 4, n: m + i, k: 0, stride_a: 9}]", ((1, 4), (2, 5), (3, 9))),
        ("groups: [{m: 1}, {m: 2, n: 7}], n: 3, k: 4", ((1, 2), (3, 7), (4, 4))),
        ("groups: {m: 1, n: 2, k: 3}", ((1,), (2,), (3,))),
        ("groups: {m: ms, n: rows, k: 1}, vars: {ms: [5, 6], rows: 10*i}", ((5, 6), (0, 10), (1, 1))),
        ("groups: {count: 2, m: 1, n: 1, k: k + i}, sweep: {k: [8]}", ((1, 1), (1, 1), (8, 9))),
        ("groups: {count: count, m: i, n: 1, k: 1}, sweep: {count: [2]}", ((0, 1), (1, 1), (1, 1))),
        ("groups: {n: 1, k: 1}, sweep: {m: [[3, 4]]}", ((3, 4), (1, 1), (1, 1))),
        ("groups: {count: 3, m: {split: 9}, n: 1, k: 1}", ((3, 3, 3), (1, 1, 1), (1, 1, 1))),
    ],
)
def test_groups(case, keys, expected):
    assert values(case(keys, "grouped_gemm"), "m", "n", "stride_a") == [expected]


def test_outside_groups_a_per_group_field_is_a_list(case):
    (found,) = case("groups: {m: [1, 3], n: 1, k: 1}, alpha: 1 / sum(m) * count", "grouped_gemm")
    assert found.problem.fields["alpha"] == 0.5


def test_inside_groups_a_reduction_is_over_all_of_them(case):
    keys = "vars: {step: 2 * i}, groups: {m: [1, 5, 2], n: sum(m + step), k: max(m) - m, stride_a: 'max([k, 2])'}"
    fields = case(keys, "grouped_gemm")[0].problem.fields
    assert (fields["n"], fields["k"], fields["stride_a"]) == ((14, 14, 14), (4, 0, 3), (4, 2, 3))


def test_a_split_follows_zipfs_law_and_its_seed(case):
    keys = "groups: {count: 4, m: {split: 250, zipf: 1}, n: 1, k: 1}, sweep: {seed: [0, 1]}"
    # History is keyed by these sizes, so they must never change.
    assert values(case(keys, "grouped_gemm"), "m") == [((30, 40, 60, 120),), ((120, 30, 40, 60),)]


def test_group_sizes_from_a_file(case, tmp_path):
    numpy.save(tmp_path / "token counts.npy", numpy.array([3, 0, 9], numpy.int16))
    assert values(case("groups: {m: {file: token counts.npy}, n: 1, k: 1}", "grouped_gemm"), "m") == [((3, 0, 9),)]


@pytest.mark.parametrize(
    ("keys", "attribute", "expected"),
    [
        ("init: 1", "init", {"a": Init("integer"), "b": Init("integer")}),
        ("init: 0, beta: 1", "init", dict.fromkeys("abc", Init("none"))),
        ("init: {a: {normal: [0, 1e-2]}, b: auto}", "init", {"a": Init("normal", (0, 0.01))}),
        ("init: {integer: [-2, 3]}", "init", dict.fromkeys("ab", Init("integer", (-2, 3)))),
        ("init: {B: {constant: -.inf}}", "init", {"b": Init("constant", (-math.inf,))}),
        ("tolerance: CK", "tolerance", Tolerance("ck")),
        ("tolerance: {rtol: 1e-3, atol: k * 0.25}", "tolerance", Tolerance("close", 0.001, 0.5)),
        ("tolerance: {ulp: 2}", "tolerance", Tolerance("ulp", ulp=2)),
        ("bench: {warmup: 10, repeat: 50, cache: hot}", "bench", Bench(10, 50, "hot")),
        ("bench: m > 100", "bench", None),
        ("verify: off", "verify", False),
        ("seed: 0x10", "seed", 16),
        ("kernels: [mine, 'peer-*', bundled]", "kernels", ("mine", "peer-*", "bundled")),
        ("kernels: 'mine, bundled'", "kernels", ("mine", "bundled")),
        ("solutions: all", "solutions", "all"),
        ("backends: [CPU, cuda]", "backends", ("cuda", "cpu")),
        ("backends: gpu", "backends", ("cuda", "hip")),
        ("expect: unsupported", "expect_unsupported", True),
    ],
)
def test_settings(case, keys, attribute, expected):
    (found,) = case(f"{MNK}, {keys}")
    assert getattr(found, attribute) == expected
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_mapping_can_name_a_tensor_that_only_some_points_have(case):
    cases = case(f"{MNK}, init: {{c: integer}}, sweep: {{beta: [0, 1]}}")
    assert [each.init for each in cases] == [{}, {"c": Init("integer")}]


def test_offsets_by_tensor(case):
    (found,) = case(f"{MNK}, offset: {{b: k + 1}}")
    assert [tensor.offset for tensor in found.problem.tensors.values()] == [0, 3, 0]


def test_xfail_takes_its_variables_along(case):
    (found,) = case(
        f"{MNK}, xfail: [always, {{reason: tail, when: gap > 0 and backend == 'cpu', strict: no}}], sweep: {{gap: [3]}}"
    )
    always, tail = found.xfail
    assert (always.reason, always.when, always.strict, tail.strict, tail.run) == ("always", None, True, False, True)
    assert tail.when({**found.variables, "backend": "cpu"}) is True


def test_ids_come_from_values_however_they_are_spelt_or_ordered(load):
    cases = load("""
        op: gemm
        k: 1
        cases:
          - {dtype: half, N: 32, m: 6_4, marks: slow}
          - sweep: {m: [1e3], n: [k + 1], layout: [rcr], init: [2], dtype: [{a: Float16, c: float}], alpha: ['5e-1']}
          - {op: permute, sweep: {'shape,order': [[[2, 3], HW->WH]], elementwise: [x / 2]}}
    """)
    assert ids(cases) == [
        "m64-n32-fp16[]",
        "gemm[1000-k+1-RCR-decimal-a:fp16+c:fp32-0.5]",
        "permute[2x3-HW->WH-x_2]",
    ]


def test_long_values_get_short_distinct_labels(case):
    first, second = case(f"n: 1, k: 1, sweep: {{m: [{[1] * 99}, {[1] * 98 + [2]}]}}", "grouped_gemm")
    assert first.labels != second.labels
    assert len(first.labels[0]) <= 48


def test_includes_give_defaults_and_cases(load, tmp_path):
    (tmp_path / "in common").mkdir()
    (tmp_path / "in common/_base.yaml").write_text("{dtype: fp16, n: 2, layout: RCR, vars: {spare: 1}, seed: 5}")
    (tmp_path / "in common/_shapes.yaml").write_text("{include: _base.yaml, seed: 6, cases: [{name: theirs, m: 3}]}")
    theirs, ours = load("""
        include: [in common/_shapes.yaml, in common/_base.yaml, in common/_shapes.yaml]
        op: transpose
        dtype: bf16
        cases: [{name: ours, m: 4}]
    """)
    assert values([theirs, ours], "m", "n") == [(3, 2), (4, 2)]
    assert (theirs.seed, dtypes(theirs)["x"], theirs.position.path.name) == (6, "bf16", "_shapes.yaml")


def test_documents_have_their_own_defaults(load):
    cases = load("op: transpose\ndtype: fp16\ncases: [{m: 1, n: 1}]\n---\nop: transpose\ncases: [{m: 2, n: 1}]\n---\n")
    assert [dtypes(each)["x"] for each in cases] == ["fp16", "fp32"]
