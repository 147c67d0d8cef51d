"""Files as people save and type them: the clean file's result, or a message that names what is ambiguous."""

from dataclasses import replace

import pytest
from kernrig.core.errors import RigError
from kernrig.spec.cases import load_cases

CLEAN = """\
op: gemm
cases:
  - name: größe
    m: 1024
    n: 8
    k: m // 64
    stride_a: 20
    layout: RCR
    dtype: fp16
    tolerance: {rtol: 0.001}
    bench: true
"""


@pytest.fixture
def read(tmp_path, ops):
    def cases(content):
        path = tmp_path / "my cases.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [replace(each, position=None) for each in load_cases(path, ops)]

    return cases


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(read, encoding, newline):
    text = "\ufeff" * (encoding == "utf-16-be") + CLEAN.replace("\n", newline)
    assert read(text.encode(encoding)) == read(CLEAN)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        *(("1024", each) for each in ("1_024", "'1024'", '" 1024 "', "1024.0", "0x400", "+1024", "2**10", "1 << 10")),
        *(("fp16", each) for each in ("Float16", "half", "FP16", "torch.float16", "!!str fp16", "fp16  # note")),
        *(("0.001", each) for each in ("1e-3", "1E-3", "'1.0e-3'", ".001")),
        *(("true", each) for each in ("True", "yes", "ON", "'true'", "1", "{}")),
        *(("stride_a", each) for each in ("stride-a", "StrideA", "STRIDE_A", "'stride_a'")),
        ("m: 1024", "M: 1024"),
        ("m: 1024", "m :\t1024"),
        ("m // 64", "M / 64"),
        ("m // 64", ">\n      m //\n      64"),
        ("RCR", "rcr"),
        ("größe", "gro\N{COMBINING DIAERESIS}ße"),
        ("op: gemm\ncases", "---\nOp: GEMM\nCases"),
        ("op: gemm", "op: gemm\n$schema: x.json\nx-note: anything"),
        ("cases:\n  - name: größe\n", "base: &base {name: größe, M: 3}\ncases:\n  - <<: *base\n"),
        ("cases:\n  - name: größe\n", "_a: &a {name: größe}\n_b: &b {name: b}\ncases:\n  - <<: [*a, *b]\n"),
    ],
)
def test_spellings(read, clean, typed):
    assert read(CLEAN.replace(clean, typed)) == read(CLEAN)


@pytest.mark.parametrize(
    ("clean", "typed", "words"),
    [
        ("    n: 8", "    n: 8\n    §n: 9", "duplicate key 'n', first given on line 5"),
        ("m: 1024", "sweep: {m: [1,§024]}", "cut at a comma"),
        ("m: 1024", "sweep:\n      m: §1,500", "a comma in it"),
        ("1024", "§1,024", "no comma"),
        ("1024", "§1,500", "no comma"),
        ("1024", "§1 024", "no comma or space"),
        ("1024", "§1.000", "could mean 1 or 1000"),
        ("1024", "§010", "octal"),
        ("1024", "§4k", "no units"),
        ("1024", "§2^10", "write '**'"),
        ("m: 1024", "sweep: {m: §16:32:8}", "first..last..step"),
        ("m: 1024", "§m:", "has no value"),
        ("{rtol: 0.001}", "{§rtol:0.001}", "put a space after the colon: 'rtol: 0.001'"),
        ("{rtol: 0.001}", "{§rtol=0.001}", "write 'rtol: 0.001'"),
        ("{rtol: 0.001}", "{rtol: 0,§5}", "a comma ends a value"),
        ("m: 1024", "sweep: {m: [§cdiv(n, 2), 1]}", "'cdiv(n' is cut short"),
        ("m: 1024", "sweep: {§m,n: [[1, 2]]}", "put quotes around a key"),
        ("m: 1024", "sweep:\n      m:\n      -§\n      - 1", "no value"),
        ("    n: 8", "§\tn: 8", "tabs"),
        ("op: gemm", "§```yaml\nop: gemm", "Markdown fence"),
        ("op: gemm", "§op:\N{NO-BREAK SPACE}gemm", "non-breaking space"),
        ("    n: 8", "    §n:8", "space after the colon"),
        ("m: 1024", "sweep: {m§:[1, 2]}", "space after the colon"),
        ("    n: 8", "    §n = 8", "not 'key = value'"),
        ("    n: 8", "§<<<<<<< HEAD\n    n: 8", "conflict marker"),
        ("    n: 8", "   §n: 8", "indentation"),
        ("{rtol: 0.001}", "§{rtol: 0.001", "close the bracket"),
        ("bench: true", "kernels: §*-mine", "if it is a glob"),
        ("bench: true", "xfail: bug§: the tail", "put quotes"),
        ("fp16", "§!!python/name:os.system", "tag"),
    ],
)
def test_ambiguous_text(read, refusal, clean, typed, words):
    assert words in refusal(read, CLEAN.replace(clean, typed))


def test_bytes_of_an_unknown_encoding_are_not_guessed_at(read):
    with pytest.raises(RigError, match=r":3:\d+: .*save the file as UTF-8"):
        read(CLEAN.encode("latin-1"))
