"""The system's C++ compiler: emulated kernels, host functions, and the runtime that the former link to."""

import os
import platform
import re
import shlex
import shutil
import threading
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

from kernrig.backends.compilers import cache as disk
from kernrig.backends.compilers.children import Children
from kernrig.backends.compilers.elf import Elf
from kernrig.backends.compilers.respelling import readable_sources
from kernrig.backends.compilers.toolchain import Build, Product, Rejected, file_identity
from kernrig.backends.compilers.unit import (
    CUDA_SHIMS,
    GROUPS_HEADERS,
    HIP_SHIMS,
    INCLUDE_DIR,
    own_digest,
    parameters_of,
    unit_text,
    with_shims,
)
from kernrig.backends.scratch import scratch_folder
from kernrig.core.errors import RigError
from kernrig.core.options import PREPROCESSING, named
from kernrig.core.program import Entry

HOST_SYMBOL = "kernrig_host"
STATIC_SHARED_END, DYNAMIC_SHARED = "kernrig_static_shared_end", "kernrig_dynamic_shared"
_SHARED_BAND = 1024  # as in include/kernrig/cpu/runtime.cpp
# Behind static shared memory: the most dynamic memory that a launch can ask for, and room for stray writes.
_ROOM_WITH_DYNAMIC, _ROOM_WITHOUT = 256 << 10, 16 << 10
_RUNTIME_NAME = "libkernrig-runtime.so"

_OPTIONS = (
    "-std=c++17",
    "-O2",
    "-march=native",
    "-fPIC",
    "-pipe",
    "-w",
    "-fvisibility=hidden",
    "-fno-strict-aliasing",  # kernels load vectors through casts
    "-fwrapv",  # a 32-bit index overflows as it does on a GPU
    "-fsigned-char",
    "-fno-math-errno",
    "-ffp-contract=fast",
    "-fno-stack-protector",
    "-fno-threadsafe-statics",
    "-ffunction-sections",
    "-fdata-sections",
    "-DKERNRIG_CPU=1",
    f"-I{INCLUDE_DIR}",
)


@cache
def cpu_facts() -> dict[str, str]:
    """The first processor's lines of /proc/cpuinfo."""
    with Path("/proc/cpuinfo").open() as file:
        lines = [line.partition(":") for line in iter(file.readline, "\n")]
    return {name.strip(): value.strip() for name, _, value in lines}


def native_compiler() -> "Native":
    return _found(os.environ.get("CXX", ""), os.environ.get("PATH", ""))


@cache
def _found(chosen: str, path: str) -> "Native":
    if platform.system() != "Linux":
        raise RigError("the CPU back end runs on Linux only")
    for name, *arguments in [shlex.split(chosen)] if chosen.strip() else [["g++"], ["clang++"], ["c++"]]:
        if executable := shutil.which(name, path=path):
            return Native((executable, *arguments))
    if chosen.strip():
        raise RigError(f"CXX is '{chosen}', which is not a program; set it to g++ or clang++, or unset it")
    raise RigError("the CPU back end needs a C++ compiler; run: sudo apt install g++")


class Native:
    suffix = ".so"

    def __init__(self, command: tuple[str, ...]) -> None:
        self._command = command
        self._support_locks: dict[str, threading.Lock] = {}
        self._support_files: dict[str, tuple[Path, int]] = {}
        self._name = ""

    @cached_property
    def identity(self) -> str:
        features = [cpu_facts().get(name) for name in ("flags", "Features", "model name", "CPU part")]
        programs = [file_identity(Path(found)) for word in self._command if (found := shutil.which(word))]
        return f"{self._command} {programs} {features}"

    def runtime(self, children: Children) -> Path:
        source = INCLUDE_DIR / "kernrig/cpu/runtime.cpp"
        options = ["-shared", "-pthread", "-fno-exceptions", "-fcf-protection=none", f"-Wl,-soname,{_RUNTIME_NAME}"]
        return self._support_file(".so", [*options, source, "-ldl"], children)

    def build(self, build: Build) -> Product:
        program = build.program
        compiled, library = build.folder / "kernrig.o", build.folder / "kernrig.so"
        stem = HOST_SYMBOL if program.host else "kernrig_thread"
        self._run(build, [*_OPTIONS, *self._options(build), "-c", *_unit(build, stem), "-o", compiled])
        inputs: list[str | Path] = [compiled, *program.options]
        if not program.host:
            inputs = [*_amid_shared_memory(compiled), self.runtime(build.children)]
        self._run(build, ["-shared", "-Wl,-z,defs,--gc-sections,--as-needed", *inputs, "-o", library])
        image = library.read_bytes()
        elf = Elf(image)
        # Nothing says which of several entries uses which array.
        is_known = len(program.entries) == 1 and not program.host
        shared = sum(each.size for each in elf.symbols.values() if each.is_thread_local) if is_known else None
        entries = {
            entry: Entry(f"{stem}_{index}", parameters_of(elf, index), static_shared=shared)
            for index, entry in enumerate(program.entries)
        }
        return Product(image, entries, self._version(build))

    def _options(self, build: Build) -> list[str | Path]:
        program = build.program
        options: list[str | Path] = ["-g"] if program.debug else []
        if self._version(build).startswith("g++"):
            options += ["-fno-extern-tls-init", "-fno-gnu-unique", *self._precompiled(build)]
            options += ["-fmax-errors=5", "-ftrack-macro-expansion=0"]  # blame the line that uses a macro
        if program.host:
            return [*options, "-O3", *program.options]
        # A misaligned access is a fault on a GPU. The runtime, not the compiler's own library, reports it.
        options.append("-fsanitize=alignment")
        if self._version(build).startswith("clang++"):
            options.append("-fno-integrated-as")  # its own assembler passes over the macros of cpu/emulated.h
        # A manifest's other options are a GPU compiler's.
        return [*options, *(name + value for name, value in named(program.options) if name in PREPROCESSING)]

    def _run(self, build: Build, arguments: Sequence[str | Path]) -> str:
        succeeded, log = build.children.run([*self._command, *arguments], build.folder)
        if not succeeded:
            raise Rejected(log)
        return log

    def _version(self, build: Build) -> str:
        if not self._name:
            banner = self._run(build, ["--version"]).partition("\n")[0]
            numbers = re.findall(r"\d+\.\d+\.\d+", banner)
            self._name = " ".join(["clang++" if "clang" in banner else "g++", *numbers[-1:]])
        return self._name

    def _precompiled(self, build: Build) -> list[str | Path]:
        """g++ takes x.h.gch in place of x.h if the options allow it, and otherwise x.h."""
        header = build.folder / "precompiled.h"
        header.write_text('#include "kernrig/prelude.h"\n')
        arguments: list[str | Path] = ["-x", "c++-header", INCLUDE_DIR / "kernrig/prelude.h"]
        header.with_suffix(".h.gch").symlink_to(self._support_file(".gch", arguments, build.children))
        return ["-include", header]

    def _support_file(self, suffix: str, arguments: Sequence[str | Path], children: Children) -> Path:
        """Built once for all programs. Its checksum is tested once a process, and again if the file is replaced."""
        with self._support_locks.setdefault(suffix, threading.Lock()):
            path, size = self._support_files.get(suffix, (None, 0))
            if path and path.exists() and path.stat().st_size == size:
                return path
            key = disk.key_of(own_digest(), self.identity, suffix, str(INCLUDE_DIR))
            if found := disk.load(key, suffix):
                path = found[0]
            else:
                with scratch_folder() as folder:
                    output = Path(folder, "output")
                    succeeded, log = children.run([*self._command, *_OPTIONS, *arguments, "-o", output], Path(folder))
                    if not succeeded:
                        raise RigError(f"{self._command[0]} cannot build the CPU back end; set CXX to another\n{log}")
                    path = disk.store(key, suffix, output.read_bytes(), None)
            self._support_files[suffix] = path, path.stat().st_size
            return path


def _unit(build: Build, stem: str) -> list[str | Path]:
    """The file to compile, after the options that say where its headers are."""
    program = build.program
    source, folders = readable_sources(build, as_cpp=True)
    before = [f"#define KERNRIG_WARP_SIZE {32 if program.host else build.target.warp_size}"]
    before.append("#define KERNRIG_HOST 1" if program.host else '#include "kernrig/cpu/emulated.h"')
    if program.compiler:
        before.append('#include "kernrig/cpu/host_api.h"')
    unit = build.folder / "kernrig.cpp"
    unit.write_bytes(os.fsencode(unit_text(program, source, before, ("CALLER", stem))))
    folders = with_shims(folders, build.folder, CUDA_SHIMS, HIP_SHIMS, {"cpu/groups": GROUPS_HEADERS})
    return [*(f"-I{each}" for each in folders), unit]


def _amid_shared_memory(compiled: Path) -> list[Path]:
    """What to link so that static shared memory lies between bands, and every `extern __shared__` array behind it."""
    symbols = Elf(compiled.read_bytes()).symbols.values()
    shared = [each for each in symbols if each.is_thread_local and not each.name.startswith(("kernrig_", "_ZSt"))]
    if not shared:
        return [compiled]

    def space(name: str, alignment: int, size: int, aliases: Sequence[str] = ()) -> Path:
        # The exported name keeps the linker from dropping the section.
        lines = ['.section .tbss,"awT",%nobits', f".balign {alignment}", f".globl {name}", f"{name}:"]
        lines += [f".globl {alias}\n.hidden {alias}\n{alias}:" for alias in aliases]
        path = compiled.with_name(f"{name}.s")
        path.write_text("\n".join([*lines, f".zero {size}", '.section .note.GNU-stack,"",%progbits\n']), "utf-8")
        return path

    if arrays := [each.name for each in shared if not each.section]:
        behind = space(STATIC_SHARED_END, 1024, _ROOM_WITH_DYNAMIC, [DYNAMIC_SHARED, *arrays])
    else:
        behind = space(STATIC_SHARED_END, 1, _ROOM_WITHOUT)
    return [space("kernrig_shared_band", 16, _SHARED_BAND), compiled, behind]
