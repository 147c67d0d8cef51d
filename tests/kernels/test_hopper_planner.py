"""The Hopper planner's tables, read back as the kernel reads them. No GPU is needed."""

import random
import struct
from contextlib import suppress
from pathlib import Path

import kernrig
import numpy as np
import pytest
from kernrig.core.target import preset
from kernrig.ops.registry import load_ops
from kernrig.planning.pairing import Pairing, make_planner
from kernrig.spec.cases import cases_from_text
from kernrig.spec.manifests import load_kernels

H100 = preset("sm_90a")
MANIFEST = Path(__file__).parents[2] / "kernels" / "hopper" / "kernel.yaml"
KERNELS = {kernel.op: kernel for kernel in load_kernels(MANIFEST, load_ops(None))}


class Buffers:
    """An upload's address is its place in `uploads`."""

    def __init__(self, problem):
        self.problem, self.uploads = problem, []

    def addresses(self, name):
        tensor = self.problem.tensors[name]
        return [(group + 1 << 40) + tensor.offset * tensor.dtype.size for group in range(self.problem.count)]

    def pointer(self, name, group=0):
        return kernrig.Pointer(self.addresses(name)[group] if name in self.problem.tensors else 1 << 60)

    def upload(self, table):
        self.uploads.append(table)
        return kernrig.Pointer(256 * (len(self.uploads) - 1))


@pytest.fixture(autouse=True)
def _driver_rules(monkeypatch):
    def tensor_map(address, dtype, shape, strides, box, swizzle=128, l2_promotion=128):
        assert address % 16 == 0
        assert strides[0] * dtype.size % 16 == 0
        assert strides[0] >= shape[1] > 0 < shape[0]
        assert 0 < box[1] * dtype.size <= (swizzle or 16)
        assert box[1] * dtype.size % 16 == 0
        assert 0 < box[0] <= 256
        return bytes(128)

    monkeypatch.setattr(kernrig, "tensor_map", tensor_map)


def planned(fields, op="gemm"):
    (case,) = cases_from_text(f"cases: [{{name: it, op: {op}, {fields}}}]", Path("cases.yaml"), load_ops(None))
    return make_planner(KERNELS[op], case.problem, H100), Pairing(case, KERNELS[op], H100).candidates()


def accepted_of(planner, solutions):
    for solution in solutions:
        with suppress(kernrig.Unsupported):
            planner.plan(solution)
            yield solution


def cluster_lists(planner, solution):
    """(group, row, column, width, steps) of each cluster's tiles."""
    buffers, cluster = Buffers(planner.problem), solution["MULTICAST"] * solution["ABREAST"] * solution["SPLIT_K"]
    launch, defines = planner.bind(solution, buffers)[-1], planner.plan(solution).defines
    assert launch.shared <= H100.shared_limit
    if not defines["LISTED"]:
        *_, steps, down, across, band = struct.unpack_from("<6I", launch.args[0], len(launch.args[0]) - 64)
        height, width = solution["TILE_ROWS"] * solution["MULTICAST"], defines["WIDTH"] * solution["ABREAST"]
        clusters = launch.grid[0] // cluster * launch.grid[1]
        assert clusters * cluster <= H100.sm_count
        assert 0 < band <= down
        assert launch.grid == (down * cluster, across) if defines["SINGLE_WAVE"] else clusters < down * across
        tiles = [(0, x * height, y * width, width, steps) for y in range(across) for x in range(down)]
        return [tiles[first::clusters] for first in range(clusters)]
    slab = min(64, defines["WIDTH"])
    lists = buffers.uploads[struct.unpack_from("<Q", launch.args[0], 8)[0] // 256]
    assert len(lists) * cluster == launch.grid[0]
    assert lists[:, 0, 3].all()
    assert not lists[:, -1].any()
    return [
        [(*entry[:3], entry[3] % 16 * slab, entry[3] // 16) for entry in each if entry[3]] for each in lists.tolist()
    ]


@pytest.mark.parametrize("seed", range(8))
def test_every_solution_covers_each_result_once_and_all_of_k(seed):
    draw = random.Random(seed)
    count = draw.choice([1, 1, 3, 9])
    m, n, k = ([draw.choice([1, 64, draw.randrange(1, 2500 // count)]) for _ in range(count)] for _ in "mnk")
    if count > 1:
        m[0] = k[1] = 0
    dtype = draw.choice(["fp16", "fp8"])
    planner, solutions = planned(f"dtype: {dtype}, layout: RCR, groups: {{m: {m}, n: {n}, k: {k}}}", "grouped_gemm")
    sizes = [size for size in zip(m, n, k, strict=True) if size[0]]
    accepted = list(accepted_of(planner, solutions))
    assert len(accepted) > 60
    for solution in accepted:
        height = solution["TILE_ROWS"] * solution["MULTICAST"]
        writes = [np.zeros(size[1::-1] if solution["SWAP"] else size[:2], np.int8) for size in sizes]
        for tiles in cluster_lists(planner, solution):
            assert len(tiles) == 1 or solution["SPLIT_K"] == 1
            for group, row, column, width, steps in tiles:
                assert 0 < width <= solution["TILE_COLUMNS"] * solution["ABREAST"]
                assert steps >= max(solution["SPLIT_K"], sizes[group][2] / (64 if dtype == "fp16" else 128))
                writes[group][row : row + height, column : column + width] += 1
        assert all((each == 1).all() for each in writes), solution


@pytest.mark.parametrize(
    "groups",
    [
        "{count: 16, m: 256 + 256*i, n: 128 + 128*i, k: 128 + 64*i}",
        "{count: 2, m: 2176, n: 4096, k: 2048}",  # whole tiles would need a fifth wave for eight of them
    ],
)
def test_clusters_get_equal_work(groups):
    planner, solutions = planned(f"dtype: fp16, groups: {groups}", "grouped_gemm")
    lists = cluster_lists(planner, planner.choose(solutions))
    work = [sum(width * steps for *_, width, steps in tiles) for tiles in lists]
    assert len(work) in (H100.sm_count, H100.sm_count // 2)
    assert max(work) < 1.1 * np.mean(work)


def test_tiles_are_narrowed_to_fill_one_wave():
    planner, solutions = planned("dtype: fp16, m: 2304, n: 1008, k: 8192, layout: RCR")  # 72 tiles of 128 x 256
    (launch,) = planner.bind(planner.choose(solutions), Buffers(planner.problem))
    assert launch.grid[0] * launch.grid[1] > 0.9 * H100.sm_count


def test_blocks_share_loads_that_straddle_cache_lines():
    planner, solutions = planned("dtype: fp16, m: 520, n: 1032, k: 4104, layout: RCR")
    solution = planner.choose(solutions)
    assert solution["MULTICAST"] * solution["ABREAST"] >= 4


def test_a_long_k_is_split_where_tiles_are_few():
    planner, solutions = planned("dtype: fp16, m: 64, n: 64, k: 65536")
    assert planner.choose(solutions)["SPLIT_K"] == 8


@pytest.mark.parametrize(
    ("fields", "repacks"),
    [
        ("dtype: fp16, k: 64, layout: CRC", False),
        ("dtype: fp16, k: 63, stride_a: 64", False),
        ("dtype: fp16, k: 64, offset: {c: 1}", False),
        ("dtype: int8, k: 64, layout: RCR", False),
        ("dtype: fp16, k: 63", False),
        ("dtype: fp16, k: 64, offset: {b: 1}", False),
        ("dtype: fp16, k: 8191", True),
        ("dtype: fp16, k: 8192, offset: {b: 1}", True),
        ("dtype: int8, k: 63, layout: RCR", True),
        ("dtype: fp16, k: 64, offset: {c: 1}, beta: 1", True),
        ("dtype: fp16, k: 64, a_op: 2*a", True),
        ("dtype: int8, k: 64, layout: RRR", True),
    ],
)
def test_only_what_neither_tma_nor_threads_load_is_repacked(fields, repacks):
    planner, solutions = planned(f"m: 64, n: 64, {fields}")
    solution = planner.choose(solutions)
    assert bool(planner.plan(solution).workspace) == repacks
    assert len(planner.bind(solution, Buffers(planner.problem))) == 1 + repacks


def test_a_problem_with_no_results_launches_nothing():
    planner, solutions = planned("dtype: fp16, m: 0, n: 64, k: 64")
    assert planner.bind(planner.choose(solutions), Buffers(planner.problem)) == []


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ("dtype: fp32", "not fp32"),
        ("dtype: fp8_e4m3_fnuz", "not fp8_e4m3_fnuz"),
        ("dtype: {a: fp16, b: bf16}", "fp16 by bf16"),
        ("dtype: {a: fp16, acc: fp16}", "accumulate fp16 in fp16"),
        ("dtype: {a: fp16, c: fp64}", "c is fp64"),
        ("dtype: fp8, scales: {a: {block: [1, 32]}}", "no multiple of 128"),
        (f"dtype: fp16, stride_a: {2**39}", "terabyte"),
    ],
)
def test_refusals_give_the_reason(fields, reason):
    with pytest.raises(kernrig.Unsupported, match=reason):
        planned(f"m: 1, n: 64, k: 256, {fields}")
