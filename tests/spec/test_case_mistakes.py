"""A bad case file gets the position, the cause and the fix. § marks the position."""

import numpy
import pytest
from kernrig.core.errors import RigError

GEMM = "op: gemm\nm: 8\nn: 4\nk: 2\ncases:\n"


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("{§dtpye: fp16}", "did you mean 'dtype'?"),
        ("{m: 1, §M: 2}", "given twice"),
        ("{m: §[1, 2]}", "did you mean sweep?"),
        ("{dtype: §[fp16, fp32]}", "did you mean sweep?"),
        ("{layout: §[RRR, RCR]}", "did you mean sweep?"),
        ("{m: §64..128}", "did you mean sweep?"),
        ("{m: §-1}", "0 or more"),
        ("{m: §true}", "whole number"),
        ("{m: §k / 4}", "divide with //"),
        ("{m: §2**63}", "below 2**63"),
        ("{m: §kk}", "did you mean 'k'?"),
        ("{m: h, vars: {h: §2 * kk}}", "unknown name 'kk'"),
        ("{m: §i}", "unknown name 'i'"),
        ("{m: §1 // 0}", "by zero"),
        ("{m: §n, n: m}", "(m -> n -> m)"),
        ("{k: §stride_a}", "(k -> stride_a -> k)"),
        ("{m: p, vars: {p: §q + 1, q: p}}", "(p -> q -> p)"),
        ("{alpha: §.nan}", "finite"),
        ("{dtype: §fp17}", "unknown dtype 'fp17'"),
        ("{dtype: {§d0: fp16}}", "no tensor 'd0'"),
        ("{dtype: §{a: fp16}, where: c.dtype == 'fp32'}", "uses c.dtype"),
        ("{offset: {§x: 1}}", "no tensor 'x'"),
        ("{offset: §2**30}", "an offset can be"),
        ("{init: {§c: integer}}", "only an output"),
        ("{init: {§unifrom: [0, 1]}}", "did you mean 'uniform'?"),
        ("{init: §uniform}", "needs values"),
        ("{init: §4}", "unknown init"),
        ("{init: {uniform: §[1, 1]}}", "is empty"),
        ("{init: {normal: [0, §-1]}}", "0 or more"),
        ("{init: {integer: §[1]}}", "two numbers"),
        ("{init: {file: §gone.npy}}", "there is no file"),
        ("{tolerance: §1e-3}", "{rtol: 1e-3}"),
        ("{tolerance: §{ulp: 1, rtol: 0}}", "either"),
        ("{tolerance: {atol: §.inf}}", "finite"),
        ("{bench: §ture}", "true or false"),
        ("{bench: {repeat: §0}}", "1 or more"),
        ("{bench: {cache: §warm}}", "choose from cold, hot"),
        ("{kernels: §[]}", "nothing would run"),
        ("{backends: §cdua}", "did you mean 'cuda'?"),
        ("{solutions: {TILE: §[16, 32]}}", "did you mean sweep?"),
        ("{marks: §xfail}", "the key 'xfail'"),
        ("{marks: §very slow}", "one word"),
        ("{xfail: {reason: r, when: §'m > 1, n > 1'}}", "join conditions with 'and'"),
        ("{where: §m == 8 | n == 4}", "write 'and' and 'or'"),
        ("{xfail: §true}", "takes the reason"),
        ("{xfail: §{when: m > 1}}", "needs a 'reason'"),
        ("{name: §../../up}", "file names"),
        ("{name: §'..'}", "file names"),
        ("{op: §gem}", "did you mean 'gemm'?"),
        ("{sweep: §{}}", "empty"),
        ("{sweep: {m: §[]}}", "empty"),
        ("{sweep: {m: §8..1}}", "is empty"),
        ("{sweep: {m: §0..8..*2}}", "never ends"),
        ("{sweep: {m: §1..8..0}}", "never ends"),
        ("{sweep: {m: §1...8}}", "cannot read the range"),
        ("{sweep: {m: §0.5..8}}", "whole numbers"),
        ("{sweep: {'m,n': [[1, 2], §[3]]}}", "list of 2 values"),
        ("{sweep: {§m: [1, 0x1]}}", "twice"),
        ("{m: 1, sweep: {§m: [2]}}", "both swept and given"),
        ("{sweep: {§op: [gemm]}}", "cannot be swept"),
        ("{sweep: {m: [1], where: §m > 1}}", "leaves nothing"),
        ("{sweep: {§dtpye: [fp16]}}", "did you mean 'dtype'?"),
        ("{vars: {§tile: 4}}", "nothing uses it"),
        ("{vars: {§m: 4}}", "move it out of vars"),
        ("{a_op: 2 * a, vars: {a: §3}}", "hides an element-wise operand"),
        ("{layout: §RC}", "three letters"),
        ("{stride_a: §1}", "stride_a = 1 is below"),
        ("{ds: [{shape: n}, {shape: §q}]}", "ds"),
        ("{sweep: {stride_a: [2, §1], dtype: [half]}}", "(at stride_a=1, dtype=fp16)"),
    ],
)
def test_in_a_case(load, refusal, entry, words):
    assert words in refusal(load, f"{GEMM}- {entry}\n")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("groups: §[]", "1 to 65,536 groups"),
        ("groups: {count: §0, m: 1}", "1 to 65,536 groups"),
        ("groups: {count: 3, m: §[1, 2]}", "2 values, but there are 3 groups"),
        ("groups: {m: [1, 2], n: §[1]}", "1 values, but there are 2 groups"),
        ("groups: §{m: 1 + i}", "add 'count'"),
        ("groups: {m: §{split: 8}}", "add 'count'"),
        ("groups: {count: 2, m: §{zipf: 1}}", "{split: "),
        ("groups: {count: 2, m: §1 - 2*i}", "0 or more"),
        ("groups: [{m: 1}, §{n: 1}]", "each group needs 'm'"),
        ("groups: [{m: 1, stride_a: 9}, {m: 1, stride_a: §1}]", "group 1"),
        ("groups: [{m: 1, §alpha: 2}]", "unknown key 'alpha' in a group"),
        ("groups: {m: 1}, sweep: {§m: [2, 3]}", "no effect"),
        ("groups: {m: 1}, m: §2", "no effect"),
        ("groups: {m: {file: §square.npy}}", "one number for each group"),
        ("groups: {m: §{file: negative.npy}}", "0 or more"),
        ("groups: {m: {file: §objects.npy}}", "numpy.save"),
        ("groups: {m: {file: §text.npy}}", "numpy.save"),
    ],
)
def test_in_groups(load, refusal, tmp_path, keys, words):
    numpy.save(tmp_path / "square.npy", numpy.ones((2, 2), int))
    numpy.save(tmp_path / "negative.npy", numpy.array([1, -1]))
    numpy.save(tmp_path / "objects.npy", numpy.array([1, None]))
    (tmp_path / "text.npy").write_text("1, 2")
    assert words in refusal(load, f"op: grouped_gemm\nn: 4\nk: 2\ncases:\n- {{{keys}}}\n")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("§", "no cases"),
        ("§# a comment\n", "no cases"),
        ("§- {op: gemm}", "takes a mapping"),
        ("§op: gemm\nm: 1\n", "no 'cases:'"),
        ("op: gemm\n§case: [{}]", "did you mean 'cases'?"),
        ("op: gemm\ncases: §[]", "one or more"),
        ("op: gemm\ncases:\n  §m: 1", "start each with '- '"),
        ("cases: [§{m: 1}]", "no op"),
        ("op: gemm\ncases: [§{m: 1, n: 1}]", "gemm needs 'k'"),
        ("op: gemm\ncases: [{m: 1, n: 1, sweep: {§kk: [1]}}]", "did you mean 'k'?"),
        ("op: transpose\n§layout: RCR\ncases: [{m: 1, n: 1}]", "unknown key 'layout'"),
        ("op: transpose\n§swep: &s {m: [1]}\ncases: [{m: 1, n: 1}]", "did you mean 'sweep'?"),
        ("op: transpose\nvars: {§t: 1}\ncases: [{m: 1, n: 1}]", "nothing uses it"),
        (GEMM + "- {name: a}\n- §{name: a, m: 1}", "duplicate case a, first at"),
        ("include: §gone.yaml\n" + GEMM + "- {}", "there is no file"),
        (
            "op: slice_transfer\ncases: [{source: {w: 4}, transforms: [{pad: w, by: 1}], sweep: {§w: [1]}}]",
            "nothing uses",
        ),
        ("op: slice_transfer\ncases: [{source: {w: §2 * ww}}]", "unknown name 'ww'"),
    ],
)
def test_in_a_file(load, refusal, text, words):
    assert words in refusal(load, text)


def test_an_include_cycle_is_shown(load, tmp_path):
    (tmp_path / "_a.yaml").write_text("include: _b.yaml")
    (tmp_path / "_b.yaml").write_text("include: ./_a.yaml")
    with pytest.raises(RigError, match=r"_b.yaml:1:10: include cycle: _a.yaml -> _b.yaml -> _a.yaml"):
        load(f"include: _a.yaml\n{GEMM}- {{}}")


def test_every_bad_case_is_reported_and_a_bad_default_only_once(load):
    with pytest.raises(RigError) as caught:
        load("op: transpose\nn: x\ncases:\n- {m: 1}\n- {m: 2}\n- {m: -1, n: 1}\n- {mm: 1}")
    assert sorted(line.split(":")[1] for line in str(caught.value).split("\n")) == ["2", "6", "7"]
