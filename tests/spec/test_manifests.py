"""Kernel manifests. In the bad ones, § marks the position of the error."""

import pytest
from kernrig.core.dtypes import BF16, INT32, TF32
from kernrig.core.kernel import Numerics, PythonName
from kernrig.core.program import Parameter
from kernrig.spec.manifests import load_kernels

HEAD = "name: mine\nop: transpose\n"
SOURCE = HEAD + "source: k.cu\nentry: k\ngrid: 1\nblock: 32\nargs: [x, y]\n"
LIBRARY = HEAD + "library: build/libk.so\nentry: k\n"


@pytest.fixture
def read(tmp_path, ops):
    (tmp_path / "k.cu").touch()
    (tmp_path / "impl.py").touch()

    def kernels(text):
        (tmp_path / "kernel.yaml").write_text(text)
        return load_kernels(tmp_path / "kernel.yaml", ops)

    return kernels


def test_every_key_of_a_source_kernel(read, tmp_path):
    (kernel,) = read("""
name: mine
op: grouped_gemm
source: k.cu
entry: k<a_t, TILE>
supports: [dtype == "fp16", m > 0]
params:
  TILE: 16..32..*2
  MODE,FAST: [[float, true], [Mode::Slow, off]]
  where: TILE > 8
where: TILE < 32
defines: {COLUMNS: n, ON: yes}
grid: cdiv(n, TILE), 1
block: [TILE, 8]
shared: 1_024
args: [a, stream, M * 2, {array: cumsum(m), dtype: int32}]
backends: cuda
arch: [sm_90a, gfx9*]
options: -O3 -DWORDS="a b"
include_dirs: .
compiler: nvcc
reads: c
zeroed: [c, flags]
storage: {a: concat, b: stack}
workspace: {flags: {dtype: uint32, size: n + 1}}
numerics: {compute: tf32, partials: bfloat16, rounding: toward-zero, acc_bits: 13}
""")
    scope = {"m": 5, "n": 33, "TILE": 16, "dtype": "fp16"}
    assert (kernel.source, kernel.include_dirs) == (tmp_path / "k.cu", (tmp_path,))
    assert [tuple(each.values()) for each in kernel.solutions] == [
        (tile, *rest) for tile in (16, 32) for rest in (("float", True), ("Mode::Slow", False))
    ]
    assert [kernel.where({"TILE": tile}) for tile in (8, 16, 32)] == [False, True, False]
    assert [kernel.supports(scope | {"m": m}) for m in (0, 1)] == [False, True]
    assert (kernel.grid(scope), kernel.block(scope), kernel.shared(scope)) == ((3, 1), (16, 8), 1024)
    assert {name: value(scope) for name, value in kernel.defines.items()} == {"COLUMNS": 33, "ON": True}
    assert [each.array for each in kernel.args] == [None, None, None, INT32]
    assert kernel.args[2].value(scope) == 10
    assert (kernel.backends, kernel.arch, kernel.compiler) == (("cuda",), ("sm_90a", "gfx9*"), "nvcc")
    assert kernel.options == ("-O3", "-DWORDS=a b")
    assert (kernel.reads, kernel.zeroed, kernel.storage) == (("c",), ("c", "flags"), {"a": "concat", "b": "stack"})
    assert (kernel.workspace["flags"].dtype.name, kernel.workspace["flags"].size(scope)) == ("uint32", 34)
    assert kernel.numerics == Numerics(TF32, BF16, "toward_zero", 13)
    assert kernel.position_of("shared").line == 15


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("-Iinc -I . -isystem /opt/x -L lib", "-I{0}/inc;-I{0};-isystem/opt/x;-L{0}/lib"),
        ("-include k.cu -include cstdint k.cu -x c++", "-include{0}/k.cu;-includecstdint;{0}/k.cu;-x;c++"),
        ('["-DA=1 -DB=2", -DC=unsigned int, -I my headers]', "-DA=1;-DB=2;-DC=unsigned int;-I{0}/my headers"),
        ("-Xptxas -O1 -stdlib=libc++ --std c++20", "-Xptxas=-O1;-stdlib=libc++;-std=c++20"),
    ],
)
def test_options_as_they_are_typed_on_a_command_line(read, tmp_path, written, expected):
    (kernel,) = read(f"{SOURCE}options: {written}")
    assert list(kernel.options) == expected.format(tmp_path).split(";")


def test_several_kernels_and_ops_in_a_file(read, tmp_path):
    planned, other_op, host, call = read(
        "name: a\nop: [gemm, grouped_gemm]\nsource: k.cu\nplan: impl.py:Planner\n---\n"
        "name: b\nop: transpose\nsource: k.cu\nhost: true\nentry: k\nargs: x, y, cdiv(m, 2)\n---\n"
        "name: c\nop: transpose\ncall: impl.py:run\narrays: torch\nargs: [x, y]\n---\n"
    )
    assert (planned.op, other_op.op, other_op.name) == ("gemm", "grouped_gemm", "a")
    assert planned.plan == PythonName(tmp_path / "impl.py", "Planner")
    assert (host.backends, [each.value.text for each in host.args]) == (("cpu",), ["x", "y", "cdiv(m, 2)"])
    assert (call.backends, call.arrays, call.call.name) == (("cuda", "hip", "cpu"), "torch", "run")


@pytest.mark.parametrize(
    "signature",
    [
        'extern "C" int k(const float *__restrict__ x, long long n, void* stream);',
        "int(const float*, int64_t, void*)",
        "(float x[], long n /* rows, or 0 */, ptr)",
        "float*, std::int64_t, stream",
        "[const float*, int64, pointer]",
    ],
)
def test_ways_to_write_a_signature(read, signature):
    (kernel,) = read(f"{LIBRARY}args: [x, m, stream]\nsignature: {signature}")
    assert kernel.signature == (Parameter("pointer", 8, 1, "fp32"), Parameter("int", 8), Parameter("pointer", 8, 1))
    assert kernel.returns_status


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("unsigned n", Parameter("uint", 4)),
        ("unsigned short int", Parameter("uint", 2)),
        ("size_t n", Parameter("uint", 8)),
        ("double alpha", Parameter("float", 8, 0, "fp64")),
        ("bool", Parameter("bool", 1)),
        ("const __half* const* a", Parameter("pointer", 8, 2, "fp16")),
        ("__nv_bfloat16*", Parameter("pointer", 8, 1, "bf16")),
        ("signed char*", Parameter("pointer", 8, 1, "int8")),
        ("char*", Parameter("pointer", 8, 1)),
        ("const x_t* x", Parameter("pointer", 8, 1)),
    ],
)
def test_parameter_types(read, written, expected):
    (kernel,) = read(f"{LIBRARY}args: [x]\nsignature: void k({written})")
    assert (kernel.signature, kernel.returns_status) == ((expected,), False)


def test_a_vendors_stream_type_sets_the_back_end(read):
    (kernel,) = read(f"{LIBRARY}args: [stream]\nsignature: cudaError_t k(cudaStream_t s)")
    assert kernel.backends == ("cuda",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("§", "empty"),
        ("§" + HEAD, "needs 'source'"),
        ("§" + SOURCE.replace("name: mine\n", ""), "needs 'name'"),
        ("§" + SOURCE.replace("block: 32\n", ""), "needs 'block'"),
        ("§" + HEAD + "source: k.cu\nplan: impl.py:P\ngrid: 1", "needs 'block'"),
        ("§" + LIBRARY + "args: []", "needs 'signature'"),
        (SOURCE + "call: §impl.py:run", "keep one"),
        (SOURCE + "§suports: m > 0", "did you mean 'supports'?"),
        (SOURCE + "arrays: §torch", "no use for 'arrays'"),
        (SOURCE.replace("grid: ", "grid: §") + "host: true", "no use for 'grid'"),
        (HEAD + "source: k.cu\nhost: true\nentry: k\nargs: []\nbackends: §cuda", "only on the cpu"),
        (SOURCE.replace("k.cu", "§kk.cu"), "did you mean 'k.cu'?"),
        (SOURCE.replace("transpose", "§transpos"), "did you mean 'transpose'?"),
        (SOURCE.replace("mine", "§bundled"), "could not pick"),
        (SOURCE.replace("mine", "§a/b"), "file names"),
        (SOURCE.replace("grid: 1", "grid: [§cdiv(m, 128), 1]"), "cut short"),
        (SOURCE.replace("grid: 1", "grid: §1, 2, 3, 4"), "one to three"),
        (SOURCE.replace("[x, y]", "[§{array: m}]"), "needs 'dtype'"),
        (SOURCE + "supports: §m > 0 && n > 0", "write 'and'"),
        (SOURCE + "supports: §m % 8 == 0, n % 8 == 0", "join conditions with 'and'"),
        (SOURCE + "supports: §m % 8 == 0 & n % 8 == 0", "write 'and'"),
        (SOURCE + "supports: §dtype == 'fp16' or 'bf16'", "bare value"),
        (SOURCE + "where: [true, §TILE == 16 or 32]", "bare value"),
        (SOURCE + "supports: §__import__('os')", "unknown function"),
        (SOURCE + "params: {TILE: §[]}", "empty"),
        (SOURCE + "params: {TILE: [16, §2 * 8]}", "twice"),
        (SOURCE + "params: {TILE: [§[16, 8]]}", "'A,B:'"),
        (SOURCE + "params: §{A: 1..1000, B: 1..1000}", "100,000 solutions"),
        (SOURCE + "defines: {§A B: 1}", "cannot name"),
        (SOURCE + "include_dirs: [§gone]", "no folder"),
        (SOURCE + "plan: §impl.Planner", "impl.py:name"),
        (SOURCE + "storage: {a: §cat}", "did you mean 'concat'?"),
        (SOURCE + "workspace: {w: §{size: 4}}", "needs 'dtype'"),
        (SOURCE + "numerics: {compute: §int8}", "floating-point"),
        (SOURCE + "---\n" + SOURCE.replace("mine", "§mine"), "duplicate transpose kernel"),
        (LIBRARY + "signature: int(int)\nargs: §[m, n]", "signature takes 1"),
        (LIBRARY + "args: [m]\nsignature: §int(dim3 grid)", "cannot pass the type 'dim3'"),
        (LIBRARY + "args: [m]\nsignature: §int(int& m)", "cannot pass"),
        (LIBRARY + "args: [m]\nsignature: §float(int)", "must return void, or an integer"),
    ],
)
def test_mistakes(read, refusal, text, words):
    assert words in refusal(read, text)
