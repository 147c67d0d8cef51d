import gc
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from kernrig.backends.compilers import compile_program
from kernrig.backends.cpu import CpuBackend
from kernrig.core.program import Program

ENTRIES = (
    *("coordinates", "order", "block_sums", "counting_barriers", "no_barrier", "shared_memory", "shuffles"),
    *("divergent", "blocks_meet", "first_waits_for_last", "gathers"),
)
both_orders = pytest.mark.parametrize("variant", [0, 1])


@pytest.fixture
def run(launch, sources):
    program = Program(sources / "threads.cu", ENTRIES)
    return lambda entry, *arguments, **options: launch(program, *arguments, entry=entry, **options)


def ints(*shape):
    return np.zeros(shape, np.int32)


def test_the_emulated_kernels_are_valid_cuda(sources, cuda):
    assert len(compile_program(Program(sources / "threads.cu", ENTRIES[:-1]), cuda).entries) == len(ENTRIES) - 1


@both_orders
def test_every_thread_runs_with_its_coordinates(run, variant):
    out = ints(4, 3, 2, 7, 3, 5, 6)
    run("coordinates", out, grid=(2, 3, 4), block=(5, 3, 7), variant=variant)
    assert np.array_equal(out, np.moveaxis(np.indices(out.shape[:-1]), 0, -1))


@pytest.mark.parametrize(("variant", "step"), [(0, 1), (1, -1), (2, 1)])
def test_odd_variants_reverse_the_order(run, variant, step):
    out = ints(80)
    run("order", ints(1), out, grid=(2,), block=(40,), variant=variant)
    assert out.tolist() == list(range(80))[::step]


@both_orders
@pytest.mark.parametrize(("block", "n"), [(1024, 1024), (256, 77), (1, 1)])
def test_barriers_hold_across_parallel_blocks_and_early_returns(run, variant, block, n):
    values, sums = np.random.default_rng(0).integers(1000, size=(200, n), dtype=np.int32), ints(200)
    run("block_sums", values, sums, n, grid=(200,), block=(block,), variant=variant)
    assert np.array_equal(sums, values.sum(axis=1))


def test_counting_barriers(run):
    out = ints(70)
    run("counting_barriers", out, block=(70,))
    assert set(out) == {24_0110}


def test_a_missing_barrier_shows_in_reverse_order(run):
    out = ints(64)
    run("no_barrier", out, block=(64,), variant=1)
    assert out.tolist() == [7] + [-1] * 63


def test_shared_memory_is_poisoned_for_each_block_and_extern_arrays_coincide(run):
    before, after = ints(3, 64), ints(3, 64)
    run("shared_memory", before, after, grid=(3,), block=(64,), shared=256)
    assert (before == -1).all()
    assert (after == 1063 - np.arange(64)).all()


@both_orders
@pytest.mark.parametrize("lanes", [32, 64])
def test_warp_functions(run, lanes, variant):
    out = np.zeros((128, 12), np.uint64)
    run("shuffles", out, block=(128,), lanes=lanes, variant=variant)
    for t, row in enumerate(out.tolist()):
        warp, tile = range(t - t % lanes, t - t % lanes + lanes), range(t - t % 16, t - t % 16 + 16)
        assert row == [
            warp[3],
            t - 2 if t - 2 in warp else t,
            t + 3 if t % 8 < 5 else t,
            t ^ 5,
            sum(1 << lane for lane, other in enumerate(warp) if other % 3 == 0),
            2 if 5 in warp else 1,
            sum(1 << lane for lane, other in enumerate(warp) if other % 2 == t % 2),
            sum(warp),
            sum(tile),
            t // 16,
            sum(range(tile[0], t + 1)),
            sum(range(tile[0], t)),
        ]


@both_orders
def test_parts_of_a_warp_meet_on_their_own(run, variant):
    out = ints(64)
    run("divergent", out, block=(32,), variant=variant)
    assert out.tolist() == [1] * 16 + [17] * 16 + [0x11111111, 0, 0, 0] * 8


@both_orders
@pytest.mark.parametrize("lanes", [32, 64])
def test_warp_gather(run, lanes, variant):
    out, t = ints(128), np.arange(128)
    run("gathers", out, block=(128,), lanes=lanes, variant=variant)
    assert np.array_equal(out, 100 * (t ^ (lanes - 1)) + 31 + (t - t % lanes + 1))


def test_blocks_may_wait_for_each_other(run):
    out = ints(6)
    run("blocks_meet", out, grid=(6,))
    assert set(out) == {42}


def test_a_thread_may_poll_for_a_later_one(run):
    flag = ints(1)
    run("first_waits_for_last", flag, block=(96,))
    assert flag[0] == 2


def test_atomics_lose_nothing_between_parallel_blocks(launch, write):
    source = write("""
        __global__ void add(int* ints, float* total, half2* pairs, __nv_bfloat16* small) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          atomicAdd(ints, 1), atomicMax(ints + 1, i), atomicInc((unsigned*)ints + 2, 6), atomicAdd(total, 1);
          for (int old = 0, seen; (seen = atomicCAS(ints + 3, old, old + 2)) != old;) old = seen;
          if (i % 1000 == 0) atomicAdd(pairs, __floats2half2_rn(1, 2)), atomicAdd(small, __float2bfloat16(1));
        }""")
    counts, total, pairs, small = ints(4), np.zeros(1, "f4"), np.zeros(2, "f2"), np.zeros(1, ml_dtypes.bfloat16)
    launch(Program(source, ("add",)), counts, total, pairs, small, grid=(1000,), block=(200,))
    assert counts.tolist() == [200_000, 199_999, 200_000 % 7, 400_000]
    assert (total[0], *pairs, float(small[0])) == (200_000, 200, 400, 200)


def test_everyday_intrinsics_give_the_documented_results(launch, sources):
    failed_line = ints(1)
    launch(Program(sources / "everyday.cu", ("everyday",)), failed_line, np.float32(1).tobytes())
    assert failed_line[0] == 0


def test_a_file_with_main_runs_its_kernel_only(launch, sources):
    x = np.arange(32, dtype=np.int32)
    launch(Program(sources / "with_main.cu", ("scale<3>",), compiler="nvcc"), x, block=(32,))
    assert np.array_equal(x, 3 * np.arange(32))


@pytest.fixture(params=["g++", "clang++"])
def either_compiler(request, monkeypatch):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    monkeypatch.setenv("CXX", request.param)


def test_clangs_vectors_keep_their_length(launch, write, either_compiler):
    source = write("""
        typedef unsigned int quad __attribute__((ext_vector_type(4)));
        typedef __attribute__((__ext_vector_type__(4))) unsigned int ahead;
        typedef int __attribute__((ext_vector_type(4))) between;
        static_assert(sizeof(ahead) == 16 && sizeof(between) == 16);
        template <class T, int N> __global__ void copy(T* x) {
          using run = T __attribute__((ext_vector_type(2 * N)));
          using by_bytes = __attribute__((__vector_size__(2 * N * sizeof(T)))) T;
          ((quad*)x)[1] = *(quad*)x, ((run*)x)[4] = *(run*)x, ((by_bytes*)x)[5] = ((by_bytes*)x)[1];
        }""")
    x = np.arange(14, dtype=np.int32)
    launch(Program(source, ("copy<int, 1>",)), x)
    assert x.tolist() == [0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 12, 13]


def test_alignment_matters_only_where_it_does_on_a_gpu(launch, write, either_compiler):
    source = write("""
        typedef float eight __attribute__((ext_vector_type(8)));
        struct alignas(64) Sixteen { float values[16]; };
        __global__ void wide(float* x, int one) {
          struct alignas(16) { float first, rest[4]; } local;
          ((Sixteen*)x)[1] = *(Sixteen*)x;
          *(eight*)x *= 2;
          *(float4*)local.rest = *(float4*)x;
          x[0] = local.rest[one];
        }""")
    x = CpuBackend().fenced(144).view(np.float32)  # 16 bytes off a multiple of 32
    x[:] = np.arange(36)
    launch(Program(source, ("wide",)), x, 1)
    assert x.tolist() == [2, *range(2, 16, 2), *range(8, 16), *range(16), *range(32, 36)]


def test_intrinsics_follow_cuda_at_the_edges_of_their_domains(launch, write):
    source = write("""
        #define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__
        __global__ void edges(int* failed, int one) {
          CHECK(isnan(__powf(-2 * one, 2)) && __powf(2 * one, 3) == 8);
          CHECK(__fdividef(0x1p127f, 0x1p127f * one) == 0 && isnan(__fdividef(INFINITY, 0x1p127f * one)));
          CHECK(__half2int_rn(half(INFINITY * one)) == INT_MAX && __half2int_rz(half(NAN * one)) == 0);
          CHECK(__bfloat162int_rz(__nv_bfloat16(1e20f * one)) == INT_MAX && __half2int_rn(half(-2.5f * one)) == -2);
          CHECK(__float2uint_rn(-one) == 0 && __float2uint_rz(5e9f * one) == UINT_MAX);
          CHECK(__float2int_rn(NAN * one) == 0 && __float2ll_rn(NAN * one) == LLONG_MIN);
          CHECK(__double2int_rz(double(NAN) * one) == INT_MIN && __double2int_ru(-3e9 * one) == INT_MIN);
          CHECK(~__ballot_sync(~0u, one) == 0 && ~__activemask() == 0 && ~__match_any_sync(~0u, one) == 0);
        }""")
    failed_line = ints(1)
    launch(Program(source, ("edges",)), failed_line, 1, block=(32,))
    assert failed_line[0] == 0


def test_a_host_function_runs_once_with_a_struct_by_value(launch, write):
    source = write("""
        struct alignas(64) Pair { int a, b; };
        void add(int* out, Pair pair) { *out += KERNRIG_HOST * KERNRIG_CPU * (pair.a - pair.b); }""")
    out = ints(1)
    launch(Program(source, ("add",), host=True), out, np.array([9, 2] + [0] * 14, "i4").tobytes(), block=(32,))
    assert out[0] == 7


@pytest.mark.parametrize(
    ("kind", "killer", "message"),
    [
        (0, signal.SIGSEGV, "(block 0,0,0, thread 31,0,0)"),
        (1, signal.SIGABRT, "faults.cu:8: misaligned address"),
        (2, signal.SIGABRT, "wrote outside its shared memory"),
        (3, signal.SIGABRT, "wrote outside its shared memory"),
        (4, signal.SIGABRT, "faults.cu:11"),
        (5, signal.SIGABRT, "thread 3 was here\nthe kernel called __trap()"),
        (6, signal.SIGABRT, "deadlock at a divergent barrier"),
        (7, signal.SIGABRT, "a mask that leaves it out"),
        (8, signal.SIGSEGV, "illegal address"),
    ],
)
def test_a_fault_ends_the_process_with_its_cause(sources, tmp_path, kind, killer, message):
    script = textwrap.dedent("""
        import pathlib, struct, sys
        from kernrig.backends.compilers import compile_program
        from kernrig.backends.cpu import CpuBackend
        from kernrig.core.planner import Launch
        from kernrig.core.program import Program
        backend = CpuBackend()
        binary = compile_program(Program(pathlib.Path(sys.argv[1]), ("fault",)), backend.target)
        memory = backend.fenced(128)
        arguments = [struct.pack("P", backend.address(memory)), struct.pack("i", int(sys.argv[2]))]
        backend.step(binary, "fault", Launch((), (1,), (32,), 124), arguments)()""")
    command = [sys.executable, "-c", script, sources / "faults.cu", str(kind)]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert ended.returncode == -killer
    assert message in ended.stdout + ended.stderr


def test_fenced_memory_lives_as_long_as_a_view_of_it():
    def is_mapped(address):
        spans = (line.split()[0].split("-") for line in Path("/proc/self/maps").read_text().splitlines())
        return any(int(start, 16) <= address < int(end, 16) for start, end in spans)

    backend = CpuBackend()
    view = backend.fenced(5000)[8:].view(np.int32)
    address = backend.address(view)
    gc.collect()
    view[:] = 1
    assert (address + view.nbytes) % 4096 == 0
    assert is_mapped(address)
    del view
    assert not is_mapped(address)
    assert backend.fenced(0).size == 0
    with pytest.raises(MemoryError):
        backend.fenced(1 << 60)
