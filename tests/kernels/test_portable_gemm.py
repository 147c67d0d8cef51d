"""The portable GEMM: its main loops on the CPU, its builds for GPUs, and its planner's choices."""

import shutil
import struct
from itertools import cycle
from pathlib import Path

import pytest
import yaml
from kernrig.backends.compilers import compile_program
from kernrig.core.errors import Unsupported
from kernrig.core.target import PRESETS, cpu_target, preset
from kernrig.ops.registry import load_ops
from kernrig.planning.pairing import Pairing
from kernrig.spec.cases import cases_from_text
from kernrig.spec.manifests import load_kernels

FOLDER = Path(__file__).parents[2] / "kernels" / "portable"
OPS = load_ops(None)
KERNEL = next(each for each in load_kernels(FOLDER / "kernel.yaml", OPS) if each.op == "gemm")
ARCHS = ("gfx90a", "sm_80", "gfx942", "sm_90a", "gfx1100")
TILE = ("THREADS", "BLOCK_M", "BLOCK_N")
FP32_TILES = {(256, 64, 64), (128, 128, 32), (128, 32, 128), (128, 32, 64), (128, 32, 32), (128, 16, 32)}

# The first group has whole, aligned tiles and the second has none. RCR and CRC orient each matrix both ways.
RAGGED = """
    op: grouped_gemm
    groups: {m: [80, 0, 17, 5], n: [144, 8, 67, 9], k: [272, 8, 45, 0]}
    solutions: {BLOCK_M: 64, BLOCK_N: 64, SPLIT_K: 1}
"""


def pairing(target, **fields):
    text = yaml.safe_dump({"op": "gemm", "cases": [{"name": "one", "m": 512, "n": 512, "k": 512, **fields}]})
    (case,) = cases_from_text(text, Path("case.yaml"), OPS)
    return Pairing(case, KERNEL, target)


def chosen(target, **fields):
    return pairing(target, **fields).best_blueprint(None)


@pytest.mark.parametrize("lanes", [32, 64])
def test_matrix_instructions_give_right_results(project, lanes):
    project.cases(f"""{RAGGED}
    kernels: portable
    cases:
      - sweep:
          dtype,layout: [[fp16, RCR], [bf16, CRC], [int8, RRR], [fp32, CCR]]
      - {{dtype: fp16, solutions: {{BLOCK_M: 16, BLOCK_N: 16, STATIC: 0}}}}
      - {{dtype: fp16, layout: RCR, solutions: {{BLOCK_M: 64, SPLIT_K: 3}}}}
    """)
    run = project.run("--rig-backend=cpu", f"--rig-warp-size={lanes}")
    assert list(run.outcomes.values()) == ["passed"] * 6, run.output


def test_direct_copies_give_right_results(project):
    project.cases("""
    op: gemm
    kernels: portable
    dtype: fp32
    cases:
      # Fewer tiles of k than stages and more; the last one short, nearly whole and whole.
      - {m: 20, n: 36, layout: CRC, solutions: {BLOCK_M: 16, BLOCK_N: 32}, sweep: {k: [3, 33, 62, 64, 229]}}
      - {m: 35, n: 33, k: 70, layout: CRR, solutions: {BLOCK_M: 32, BLOCK_N: 32}}
      - {m: 36, n: 68, k: 70, layout: CRR, offset: 1, solutions: {BLOCK_M: 32, BLOCK_N: 32}}
      # More groups than a block's threads can search at once.
      - {op: grouped_gemm, groups: {count: 150, m: 1 + i % 40, n: 5, k: i}, solutions: {BLOCK_M: 16, BLOCK_N: 32}}
    """)
    run = project.run("--rig-backend=cpu")
    assert list(run.outcomes.values()) == ["passed"] * 8, run.output


def test_whole_and_split_tiles_share_a_launch(project):
    fields = {"m": 17 * 32 - 5, "n": 31, "k": 500, "dtype": "fp32", "solutions": {"BLOCK_M": 32, "BLOCK_N": 32}}
    fields |= {"beta": 0.5, "ds": [{"shape": "m"}], "epilogue": "relu(acc) + d0"}
    project.cases(yaml.safe_dump({"op": "gemm", "kernels": "portable", "cases": [{"name": "one", **fields}]}))
    run = project.run("--rig-backend=cpu")
    (record,) = run.records
    assert record["outcome"] == "passed", run.output
    # A wave is 16 blocks here, so only the 17th tile has partial sums.
    ways = record["grid"][0] - 16
    assert ways > 1
    assert chosen(cpu_target(), **fields).job.workspace["partials"].size == ways * 32 * 32


@pytest.mark.parametrize(
    ("lanes", "dtype", "file", "right", "wrong"),
    [
        (32, "fp16", "mma_sync.cuh", "load<false>(tile", "load<true>(tile"),
        (32, "fp16", "mma_sync.cuh", "lane / 4 + output / 2 % 2 * 8", "lane / 4 * 2 + output / 2 % 2"),
        (64, "fp16", "mfma.cuh", "lane % 16, k + lane / 16 * PER_LANE", "lane / 4, k + lane % 4 * PER_LANE"),
        (64, "fp16", "mfma.cuh", "lane / 16 * 4 + output", "lane / 16 + output * 4"),
        (32, "fp32", "direct_pipeline.cuh", "wait<STAGES - 2>", "wait<STAGES - 1>"),
    ],
    ids=["mma-operand", "mma-result", "mfma-operand", "mfma-result", "copy-wait"],
)
def test_a_misused_instruction_fails(project, lanes, dtype, file, right, wrong):
    copy = shutil.copytree(FOLDER, project.path / "kernels" / "planted")
    for path, old, new in ((copy / file, right, wrong), (copy / "kernel.yaml", "name: portable", "name: planted")):
        assert path.read_text().count(old) == 1
        path.write_text(path.read_text().replace(old, new))
    project.cases(f"{RAGGED}\n    cases: [{{dtype: {dtype}, layout: RCR}}]")
    run = project.run("--rig-backend=cpu", f"--rig-warp-size={lanes}")
    (record,) = run.records
    assert record["outcome"] == "failed", run.output
    assert record["error_ratio"] > 1, run.output


@pytest.mark.parametrize("arch", ARCHS)
def test_every_tile_compiles_for_some_gpu(project, compilable, arch):
    """The architectures take turns, since all solutions on all of them would take minutes."""
    compilable(arch)
    solutions = [each for each in KERNEL.solutions if each["SPLIT_K"] == 1][ARCHS.index(arch) :: len(ARCHS)]
    kinds = cycle([("fp16", "RRR"), ("int8", "CCC"), ("fp32", "RCR"), ("bf16", "CRR")])
    cases = [
        {"name": dtype, "dtype": dtype, "layout": layout, "solutions": dict(solution)}
        for solution, (dtype, layout) in zip(solutions, kinds, strict=False)
    ]
    for tile in sorted(FP32_TILES)[ARCHS.index(arch) :: len(ARCHS)]:
        cases.append(
            {"name": "x".join(map(str, tile)), "dtype": "fp32", "solutions": dict(zip(TILE, tile, strict=True))}
        )
    project.cases(yaml.safe_dump({"op": "gemm", "kernels": "portable", "m": 512, "n": 512, "k": 512, "cases": cases}))
    run = project.run(f"--rig-compile={arch}")
    assert list(run.outcomes.values()) == ["passed"] * len(cases), run.output


def test_groups_of_narrow_types_compile_for_cuda(project, compilable):
    compilable("sm_90a")
    case = {"groups": {"m": [64, 24], "n": 64, "k": 64}, "sweep": {"dtype": ["fp8_e4m3", "int4"]}}
    project.cases(yaml.safe_dump({"op": "grouped_gemm", "kernels": "portable", "cases": [case]}))
    run = project.run("--rig-compile=sm_90a")
    assert list(run.outcomes.values()) == ["passed"] * 2, run.output


def test_splitting_k_needs_no_other_program():
    blueprints = pairing(preset("sm_80"), dtype="fp16").all_blueprints()
    unsplit = {each.program for each in blueprints if each.job.solution["SPLIT_K"] == 1}
    assert {each.program for each in blueprints} == unsplit
    assert {each.job.solution["SPLIT_K"] for each in blueprints} == {0, 1, 2, 3, 5, 8, 32, 64}


def test_some_small_tiles_are_for_fp32_alone():
    wide, narrow = (
        {tuple(each[name] for name in TILE) for each in pairing(preset("sm_80"), dtype=dtype).candidates()}
        for dtype in ("fp32", "fp16")
    )
    assert wide - narrow == FP32_TILES


def has_opcode(binary, opcode):
    """Whether AMD code holds a VOP3P instruction, whose first word starts with 0b110100111 and seven bits of opcode."""
    code = binary.path.read_bytes()
    return any(word >> 16 == 0b110100111 << 7 | opcode for (word,) in struct.iter_unpack("<I", code[: len(code) & -4]))


def test_gfx90a_code_has_the_mfma_of_its_dtype(compilable):
    compilable("gfx90a")
    target, opcodes = preset("gfx90a"), {"fp16": 0x4D, "fp32": 0x45}  # v_mfma_f32_16x16x16f16 and _16x16x4f32
    for dtype in opcodes:
        binary = compile_program(chosen(target, dtype=dtype, solutions={"BLOCK_N": 16}).program, target)
        assert [name for name, opcode in opcodes.items() if has_opcode(binary, opcode)] == [dtype]


@pytest.mark.parametrize(
    ("target", "fields", "instruction"),
    [
        (preset("sm_80"), {"dtype": "bf16"}, "MMA_SYNC"),
        (preset("sm_90a"), {"dtype": {"a": "fp8_e4m3", "b": "fp8_e5m2", "c": "bf16"}}, "MMA_SYNC"),
        (preset("sm_90a"), {"dtype": "fp32"}, "FMA"),
        (preset("sm_90a"), {"dtype": {"a": "fp16", "b": "bf16"}}, "FMA"),
        (preset("sm_90a"), {"dtype": "int8", "a_op": "100 * a"}, "FMA"),
        (preset("sm_75"), {"dtype": "fp16"}, "FMA"),
        (preset("gfx942"), {"dtype": "fp32"}, "MFMA"),
        (preset("gfx1100"), {"dtype": "fp16"}, "FMA"),
        (cpu_target(32), {"dtype": "int4"}, "MMA_SYNC"),
        (cpu_target(64), {"dtype": "int4"}, "MFMA"),
    ],
)
def test_matrix_instructions_are_used_where_they_lose_nothing(target, fields, instruction):
    defines = dict(chosen(target, **fields).program.defines)
    assert [name for name in defines if name.startswith("USE_")] == [f"USE_{instruction}"]


@pytest.mark.parametrize("dtype", ["fp16", "fp32"])
def test_the_planner_fits_the_tile_to_the_problem(dtype):
    def choice(m, n, k):
        job = chosen(preset("sm_90a"), dtype=dtype, m=m, n=n, k=k).job
        return job.solution, job.workspace["partials"].size / (m * n) if job.workspace else 0

    large, partials = choice(8192, 8192, 8192)
    assert large["BLOCK_M"] * large["BLOCK_N"] >= 128 * 128
    assert partials < 1
    assert choice(8, 16384, 4096)[0]["BLOCK_M"] == 16
    assert choice(128, 128, 65536)[1] >= 8
    assert choice(128, 128, 32)[1] == 0


@pytest.mark.parametrize(
    ("target", "fields", "expected"),
    [
        (preset("sm_80"), {}, "101"),
        (preset("sm_80"), {"layout": "CCR"}, "110"),
        (preset("sm_80"), {"layout": "CRR", "m": 510, "stride_a": 512, "stride_b": 514}, "100"),
        (preset("sm_80"), {"offset": {"b": 2}}, "100"),
        (preset("sm_80"), {"a_op": "2 * a"}, "000"),
        (preset("sm_75"), {}, "000"),
        (preset("gfx1100"), {}, "000"),
    ],
)
def test_copies_are_direct_and_wide_only_where_they_can_be(target, fields, expected):
    defines = dict(chosen(target, dtype="fp32", **fields).program.defines)
    assert defines["COPIES_DIRECTLY"] + defines["A_IN_CHUNKS"] + defines["B_IN_CHUNKS"] == expected


@pytest.mark.parametrize("arch", sorted(PRESETS))
def test_every_solution_fits_in_shared_memory(arch):
    for dtype in ("int8", "fp16", "fp32", "fp64"):
        for each in pairing(preset(arch), dtype=dtype).all_blueprints():
            assert int(dict(each.program.defines)["SHARED_BYTES"]) <= preset(arch).shared_limit, each.job.solution


def test_sizes_are_constants_only_on_request():
    sizes = {"m": 100, "n": 200, "k": 300}
    for pins, expected in (("best", ["0"] * 3), ({"STATIC": 1}, ["100", "200", "300"])):
        defines = dict(chosen(preset("gfx90a"), solutions=pins, **sizes).program.defines)
        assert [defines[f"FIXED_{name}"] for name in "MNK"] == expected


def test_a_k_that_overflows_its_counter_is_refused():
    with pytest.raises(Unsupported, match="k is over"):
        chosen(preset("sm_80"), dtype="int8", m=1, n=1, k=2**31)
