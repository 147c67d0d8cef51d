import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path

import pytest
from kernrig.backends.compilers import CompilePool, children, compile_program, rtc_server
from kernrig.core.dtypes import BF16
from kernrig.core.errors import CompileError, RigError
from kernrig.core.program import Parameter, Program
from kernrig.core.target import preset


def error_of(program, target):
    with pytest.raises(CompileError) as raised:
        compile_program(program, target)
    return str(raised.value)


def test_parameters_come_from_the_compiler(write, target):
    source = write("""
        #include <cuda_fp16.h>
        struct Table { int x; float* rows; };
        enum class Mode { fast };
        extern "C" __global__ void plain() {}
        namespace deep { __global__ void pointers(void*, const float4* __restrict__, half2* const*, Table*, char*) {} }
        template <class T, int N> __global__ void values(T*, int64_t, uint16_t, bool, double, half, Table, Mode) {}
        """)
    names = ("plain", "deep::pointers", "values<x_t, (2 > 1)>")
    entries = compile_program(Program(source, names, (("x_t", BF16),)), target).entries
    assert entries["plain"].parameters == ()
    assert entries["deep::pointers"].parameters == tuple(
        Parameter("pointer", 8, *each) for each in [(1, None), (1, "fp32"), (2, "fp16"), (1, None), (1, None)]
    )
    assert entries[names[2]].parameters == (
        Parameter("pointer", 8, 1, "bf16"),
        Parameter("int", 8, 0, "int64"),
        Parameter("uint", 2, 0, "uint16"),
        Parameter("bool", 1),
        Parameter("float", 8, 0, "fp64"),
        Parameter("float", 2, 0, "fp16"),
        Parameter("struct", 16),
        Parameter("int", 4),
    )


def test_everyday_headers_and_intrinsics_compile(sources, target):
    assert compile_program(Program(sources / "everyday.cu", ("everyday",)), target).path.read_bytes()[:4] == b"\x7fELF"


def test_nvidias_libraries_compile_beside_the_stand_in_headers(write, cuda):
    source = write("""
        #include <cstdint>
        #include <type_traits>
        #include <cuda/barrier>
        #include <cuda/std/limits>
        #include <cuda_pipeline.h>
        #include <mma.h>
        static_assert(cuda::std::is_same_v<cuda::std::uint64_t, std::uint64_t>);
        __global__ void k(half* x) {
          using namespace nvcuda::wmma;
          fragment<accumulator, 16, 16, 16, half> tile;
          fill_fragment(tile, half(cuda::std::numeric_limits<float>::min()));
          store_matrix_sync(x, tile, 16, mem_row_major);
        }""")
    assert compile_program(Program(source, ("k",)), cuda).entries["k"].parameters[0].element == "fp16"


def test_a_hiprtc_with_bfloat16_built_in_does_not_clash(sources, write, hip):
    built_in = write("""
        struct __hip_bfloat16 { short bits; };
        struct __hip_fp8_e4m3 { char bits; };
        __device__ __hip_bfloat16 __float2bfloat16(float);
        __device__ __hip_bfloat16 __hadd(__hip_bfloat16, __hip_bfloat16);""")
    program = Program(sources / "everyday.cu", ("everyday",), options=("-include", str(built_in)))
    assert compile_program(program, hip).entries["everyday"].registers > 0


def test_a_vote_on_hip_counts_only_the_lanes_of_its_mask(write, hip):
    source = write("""
        __device__ void lanes_outside_the_mask_count() __attribute__((error("outside")));
        __global__ void k(int* x) {
          int vote = x[threadIdx.x];
          if (__ballot_sync(0xff00, vote) & ~0xff00ull || __any_sync(0, vote) || !__all_sync(0, vote))
            lanes_outside_the_mask_count();
        }""")
    assert compile_program(Program(source, ("k",)), hip).entries


@pytest.mark.parametrize("attribute", ["ext_vector_type(4)", "__ext_vector_type__(4)", "__vector_size__(16)"])
def test_nvrtc_does_not_take_clangs_vectors_for_scalars(write, cuda, attribute):
    source = write(f"typedef float four __attribute__(({attribute}));\n__global__ void k(four*) {{}}")
    assert "kernel.cu:1: error" in error_of(Program(source, ("k",)), cuda)


def test_resources_are_reported_for_each_entry(write, target):
    source = write("""
        template <int N> __global__ void __launch_bounds__(1024) hold(volatile float* x) {
          __shared__ volatile float staged[N];
          float kept[N];
          _Pragma("unroll") for (int i = 0; i < N; ++i) kept[i] = x[i + threadIdx.x];
          _Pragma("unroll") for (int i = 0; i < N; ++i) staged[i] = kept[i];
        }""")
    if target.backend == "cpu":
        assert compile_program(Program(source, ("hold<4>",)), target).entries["hold<4>"].static_shared == 16
        return
    small, large = compile_program(Program(source, ("hold<4>", "hold<160>")), target).entries.values()
    assert (small.static_shared, large.static_shared) == (16, 640)
    assert 0 < small.registers < large.registers
    assert small.spills == 0 < large.spills


def test_macros_named_like_anything_leave_the_harness_alone(write, target):
    names = ("N", "T", "F", "x", "size", "value", "table", "call", "probe", "entry", "Parameter", "lane")
    program = Program(
        write("__global__ void k(int* out) { *out = N; }"), ("k",), defines=tuple((n, "1") for n in names)
    )
    assert len(compile_program(program, target).entries["k"].parameters) == 1


def test_an_error_names_the_users_file_and_line(write, target):
    source = write('#include "inner.h"\n', "my kernels/größe.cu")
    header = source.with_name("inner.h")
    header.write_bytes(b"\xef\xbb\xbf// saved on Windows\r\n__global__ void k(int* x) {\r\n  *x = missing;\r\n}\r\n")
    message = error_of(Program(source, ("k",)), target)
    assert f"{header}:3:" in message
    assert "missing" in message
    assert "kernrig" not in message.replace(str(source.parent), "")


def test_an_unknown_entry_lists_the_kernels(write, target):
    source = write("""
        // __global__ void commented_out() {}
        __global__ void __launch_bounds__(2 * (64)) first(int*) {}
        template <int N> __global__ void second(int*) {}""")
    assert (
        error_of(Program(source, ("frist",)), target) == "kernel.cu has no kernel named 'frist'; it has first, second"
    )
    assert "second<float, 32>" in error_of(Program(source, ("second",)), target)


@pytest.mark.parametrize(
    ("line", "construct"),
    [
        ('__global__ void k(float* x) { asm("ex2.approx.f32 %0, %0;" : "+f"(*x)); }', "inline assembly"),
        ('__global__ void k() { asm volatile("cp.async.commit_group;"); }', "inline assembly"),
        ('__global__ void k(int* x) { asm("mov.u32 %0, %laneid;" : "=r"(*x)); }', "inline assembly"),
        ("#include <mma.h>", "<mma.h>"),
        ("#include <cub/cub.cuh>", "<cub/cub.cuh>"),
        ("__global__ void k() { __builtin_amdgcn_s_setprio(1); }", "__builtin_amdgcn_s_setprio"),
        ("#include <cooperative_groups.h>\n__global__ void k() { cooperative_groups::this_grid(); }", "this_grid"),
    ],
)
def test_the_cpu_names_what_it_cannot_run(write, cpu, line, construct):
    advice = error_of(Program(write(line), ("k",)), cpu).splitlines()[-1]
    assert construct in advice
    assert "`backends" in advice


def test_an_undefined_function_is_a_compile_error(write, cpu):
    assert "elsewhere" in error_of(
        Program(write("void elsewhere(); __global__ void k() { elsewhere(); }"), ("k",)), cpu
    )


def test_host_code_without_the_compiler_key_gets_advice(sources, target):
    assert "needs `compiler: " in error_of(Program(sources / "with_main.cu", ("scale<3>",)), target)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_nvcc_compiles_a_file_with_main(sources):
    binary = compile_program(Program(sources / "with_main.cu", ("scale<3>",), compiler="nvcc"), preset("sm_80"))
    assert "scaleILi3E" in binary.entries["scale<3>"].symbol
    assert binary.entries["scale<3>"].registers > 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_sources_compile_as_editors_save_them(write, target, encoding):
    source, header = write(""), write("", "include/real.h")
    source.write_text("#include <real.h>\n__global__ void k(real) {}  // größe", encoding, newline="\r\n")
    header.write_text("using real = double;", encoding)
    binary = compile_program(Program(source, ("k",), include_dirs=(header.parent,)), target)
    assert binary.entries["k"].parameters[0].element == "fp64"


def test_options_written_for_one_compiler_serve_all(write, target):
    source = write("static_assert(N == 4 && T == 1 && __cplusplus > 201703L); __global__ void k() {}")
    options = ("-O3", "-DN=4", "-D", "T", "--std=c++20", "-arch=sm_80", "-gencode", "arch=compute_80,code=sm_80")
    assert compile_program(Program(source, ("k",), options=options), target).entries


def test_a_toolkits_folder_does_not_hide_the_stand_in_headers(write, target):
    toolkit = write("#error only for the host", "cuda/include/cuda.h").parent
    write("using index_t = int;", "cuda/include/library.h")
    own = write("constexpr int own = 1;", "include/math_constants.h").parent
    source = write("""
        #include <cuda.h>
        #include <library.h>
        #include <math_constants.h>
        __global__ void k(index_t[own]) {}""")
    assert compile_program(Program(source, ("k",), include_dirs=(toolkit, own)), target).entries


def test_options_for_ptxas_keep_their_values(write, cuda):
    source = write("__global__ void k(int* x) { x[threadIdx.x] *= 3; }")
    plain, slow = (compile_program(Program(source, ("k",), options=each), cuda) for each in [(), ("-Xptxas", "-O0")])
    assert plain.path.stat().st_size < slow.path.stat().st_size


def test_hiprtc_may_fail_on_an_architecture_and_go_on(write, hip):
    program = Program(write(f"__global__ void k() {{}} // {os.urandom(8).hex()}"), ("k",))
    assert "gfx99999" in error_of(program, replace(hip, arch="gfx99999"))
    assert compile_program(program, hip).entries["k"].symbol == "_Z1kv"


def test_a_missing_compiler_says_how_to_mend_it(write, cpu, monkeypatch, tmp_path):
    program = Program(write("__global__ void k() {}"), ("k",))
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("KERNRIG_HIPRTC", str(tmp_path / "absent.so"))
    with pytest.raises(RigError, match=r"apt install g\+\+"):
        compile_program(program, cpu)
    with pytest.raises(RigError, match="KERNRIG_HIPRTC"):
        compile_program(program, preset("gfx90a"))


def test_the_pool_compiles_equal_programs_once(write, cpu):
    source = write("__global__ void k() {}")
    with CompilePool() as pool:
        future = pool.submit(Program(source, ("k",)), cpu)
        assert pool.submit(Program(source, ("k",)), cpu) is future
        assert future.result() == compile_program(Program(source, ("k",)), cpu)


def test_closing_the_pool_ends_its_processes(write, cpu, monkeypatch, tmp_path):
    record = tmp_path / "pid"
    compiler = write(
        f"#!/bin/sh\nsleep 300 &\necho $! > {record}.new\nmv {record}.new {record}\nwait\n", "slow-compiler"
    )
    compiler.chmod(0o755)
    monkeypatch.setenv("CXX", str(compiler))
    with CompilePool(1) as pool:
        futures = [pool.submit(Program(write("", f"{i}.cu"), ("k",)), cpu) for i in range(3)]
        while not record.exists() and not futures[0].done():
            time.sleep(0.01)
    for future in futures:
        with pytest.raises(CancelledError):
            future.result(0)
    command_line = Path(f"/proc/{int(record.read_text())}/cmdline")
    assert not command_line.exists() or not command_line.read_bytes()  # empty until its new parent reaps it


def test_a_compile_that_never_ends_is_stopped(write, target, monkeypatch):
    compile_program(Program(write(f"__global__ void k() {{}} // {os.urandom(8).hex()}"), ("k",)), target)  # set-up
    # Each level doubles the text, yet all of it expands to nothing.
    levels = "".join(f"#define E{i + 1}(x) E{i}(x) E{i}(x)\n" for i in range(50))
    monkeypatch.setattr(children, "TIME_LIMIT", 0.3)
    assert "stopped after 0.3 s" in error_of(Program(write(f"#define E0(x)\n{levels}E50(1)"), ("k",)), target)


def test_importing_is_light():
    script = "import sys, kernrig.backends.compilers; print({'numpy', 'cupy', 'cuda'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_stuck_compiler_ends_once_nobody_waits_for_it(tmp_path):
    stub = '#include <unistd.h>\nextern "C" int stubCreateProgram() { write(1, "stuck\\n", 6); for (;;) pause(); }'
    subprocess.run("c++ -shared -fPIC -xc++ - -o stub.so", shell=True, cwd=tmp_path, input=stub.encode(), check=True)
    command = [sys.executable, "-I", rtc_server.__file__, "stub", tmp_path / "stub.so"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        try:
            print('{"folder": ".", "text": ""}', file=server.stdin, flush=True)
            assert server.stdout.readline() == "stuck\n"
            server.stdin.close()
            assert server.wait(30) == 0
        finally:
            server.kill()
