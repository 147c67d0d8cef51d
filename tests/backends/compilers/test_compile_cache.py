import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from kernrig.backends.compilers import cache, compile_program
from kernrig.backends.compilers.native import Native
from kernrig.core.dtypes import FP16, FP32
from kernrig.core.program import Program
from kernrig.core.target import cpu_target

KERNEL = '#include "outer.h"\n__global__ void k(int* out) { *out = VALUE; }\n'


@pytest.fixture
def folder(tmp_path, monkeypatch, cpu, write):
    compile_program(Program(write(f"__global__ void k() {{}} // {tmp_path}", "first.cu"), ("k",)), cpu)  # the runtime
    monkeypatch.setenv("KERNRIG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def program(write, tmp_path, folder):
    write("#include <inner.h>\n", "far/outer.h")
    write("#define VALUE 1\n", "far/inner.h")
    return Program(write(f"{KERNEL}// {tmp_path}"), ("k",), include_dirs=(tmp_path / "near", tmp_path / "far"))


@pytest.fixture
def value_of(launch):
    def value_of(program):
        out = np.zeros(1, np.int32)
        launch(program, out)
        return out[0]

    return value_of


def test_a_hit_runs_no_compiler_even_in_a_copy_of_the_project(program, cpu, monkeypatch, tmp_path):
    first = compile_program(program, cpu)
    copy = shutil.copytree(tmp_path / "far", tmp_path / "copy")
    monkeypatch.delattr(Native, "build")
    assert compile_program(program, cpu) == first
    assert compile_program(replace(program, include_dirs=(tmp_path / "near", copy)), cpu) == first


def test_an_edit_shows_even_with_the_same_size_and_time(program, value_of, tmp_path):
    header = tmp_path / "far/inner.h"
    before = header.stat()
    assert value_of(program) == 1
    header.write_text("#define VALUE 2\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert value_of(program) == 2


def test_a_new_header_that_shadows_another_shows(program, value_of, write):
    assert value_of(program) == 1
    write("#define VALUE 2\n", "near/inner.h")
    assert value_of(program) == 2
    write("#define VALUE 3\n", "outer.h")
    assert value_of(program) == 3


@pytest.mark.parametrize(
    "line", ['#define NAME "other.h"\n#include NAME', '# /* odd */ inc\\\nlude "other.h"', "#include <../far/other.h>"]
)
def test_oddly_included_headers_are_never_stale(program, value_of, write, line):
    write(line + "\n", "far/outer.h")
    for value in (4, 5):
        write(f"#define VALUE {value}\n", "far/other.h")
        assert value_of(program) == value


def test_headers_found_through_options_count(program, value_of, write, tmp_path):
    program = replace(program, include_dirs=(), options=("-I", str(tmp_path / "far"), "--use_fast_math"))
    assert value_of(program) == 1
    write("#define VALUE 2\n", "far/inner.h")
    assert value_of(program) == 2


@pytest.mark.parametrize("options", ["{}/libvalue.a", "-L{} -lvalue", "-L{} -l:libvalue.a", "-Wl,{}/libvalue.a"])
def test_a_rebuilt_archive_shows_in_a_host_function(value_of, write, folder, tmp_path, options):
    source = write("extern int value; void k(int* out) { *out = value; }")
    program = Program(source, ("k",), options=tuple(options.format(tmp_path).split()), host=True)
    for value in (1, 2):
        write(f"int value = {value};", "value.cpp")
        subprocess.run("c++ -fPIC -c value.cpp && ar r libvalue.a value.o", shell=True, cwd=tmp_path, check=True)
        assert value_of(program) == value


def test_an_edit_during_the_compile_is_not_cached_under_the_old_text(program, value_of, write, monkeypatch):
    build = Native.build

    def edit_then_build(self, request):
        write("#define VALUE 2\n", "far/inner.h")
        return build(self, request)

    with monkeypatch.context() as patch:
        patch.setattr(Native, "build", edit_then_build)
        assert value_of(program) == 2
    write("#define VALUE 1\n", "far/inner.h")
    assert value_of(program) == 1


def test_everything_that_specialises_a_program_is_in_its_key(program, cpu):
    changes = [
        {},
        {"types": (("x_t", FP16),)},
        {"types": (("x_t", FP32),)},
        {"defines": (("A", "1"),)},
        {"options": ("-DB",)},
        {"preamble": "struct A;"},
        {"debug": True},
    ]
    binaries = [compile_program(replace(program, **change), cpu) for change in changes]
    binaries.append(compile_program(program, cpu_target(64)))
    assert len({each.key for each in binaries}) == len(binaries)


@pytest.mark.parametrize("suffix", [".so", ".record"])
@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data.replace(b"kernrig_thread", b"x" * 14)])
def test_a_damaged_entry_is_compiled_again(program, cpu, suffix, damage):
    first = compile_program(program, cpu)
    image, victim = first.path.read_bytes(), first.path.with_suffix(suffix)
    victim.write_bytes(damage(victim.read_bytes()))
    assert compile_program(program, cpu) == first
    assert first.path.read_bytes() == image


def test_an_entry_under_another_key_does_not_count(folder):
    path = cache.store("a" * 40, ".so", b"image", None)
    for suffix in (".so", ".record"):
        shutil.copy(path.with_suffix(suffix), folder / ("b" * 40 + suffix))
    assert cache.load("a" * 40, ".so") == (path, None)
    assert cache.load("b" * 40, ".so") is None


def test_a_cache_that_cannot_be_written_is_done_without(program, value_of, folder):
    folder.write_text("a file in the folder's place, which stops root too")
    assert value_of(program) == 1


def test_concurrent_compiles_of_one_program_agree(program, cpu, value_of, folder):
    with ThreadPoolExecutor(4) as threads:
        binaries = list(threads.map(compile_program, [program] * 4, [cpu] * 4))
    assert binaries == binaries[:1] * 4
    assert sorted(each.suffix for each in folder.iterdir()) == [".record", ".so"]
    assert value_of(program) == 1


def test_the_cap_removes_the_least_recently_used_and_only_our_files(folder, monkeypatch):
    monkeypatch.setenv("KERNRIG_CACHE_MB", "1")
    keys = [str(i) * 40 for i in range(4)]
    for key in keys[:3]:
        cache.store(key, ".so", bytes(400_000), None)
    (folder / "notes.txt").write_bytes(bytes(2_000_000))
    for path in folder.iterdir():
        os.utime(path, (1000, 1000))
    cache.load(keys[0], ".so")
    cache.store(keys[3], ".so", bytes(400_000), None)
    assert [cache.load(key, ".so") is not None for key in keys] == [True, False, False, True]
    assert (folder / "notes.txt").exists()
