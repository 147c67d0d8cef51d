"""The compilers for GPUs: NVRTC and hipRTC, and nvcc and hipcc for files that also hold host code."""

import os
import re
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from kernrig.backends.compilers import toolkits
from kernrig.backends.compilers.children import Crashed
from kernrig.backends.compilers.elf import Elf
from kernrig.backends.compilers.respelling import readable_sources
from kernrig.backends.compilers.toolchain import Build, Product, Rejected, file_identity
from kernrig.backends.compilers.unit import (
    CUDA_SHIMS,
    ENTRY_FILE,
    GROUPS_HEADERS,
    HIP_SHIMS,
    INCLUDE_DIR,
    STANDARD_SHIMS,
    Shims,
    parameters_of,
    unit_text,
    with_shims,
)
from kernrig.core.errors import CompileError
from kernrig.core.program import Entry

_SERVER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("rtc_server.py")))
Resources = tuple[int, int, int]  # registers, static shared bytes, spilled bytes


class Nvrtc:
    suffix = ".cubin"

    def __init__(self, files: toolkits.NvrtcFiles) -> None:
        self._files = files

    @cached_property
    def identity(self) -> str:
        headers = [path for folder in self._files.include_dirs if (path := folder / "cuda_fp16.h").exists()]
        return " ".join(map(file_identity, [self._files.library, *headers]))

    def build(self, build: Build) -> Product:
        # Kernels often include these two unused, and the real ones do not compile under NVRTC.
        source, options = _inputs(build, STANDARD_SHIMS, HIP_SHIMS, {"prelude": "cuda.h cublas_v2.h"})
        options += [f"-I{each}" for each in self._files.include_dirs]
        options += [*_cuda_options(build), "--device-as-default-execution-space"]
        if self._files.version >= (12, 9):
            options.append("--no-cache")  # its own cache would start the driver in every process
        options += [each for each in build.program.options if not re.fullmatch(r"-O\d", each)]  # it always optimises
        name = "NVRTC " + ".".join(map(str, self._files.version))
        return _compile_in_server(
            build, source, name, ("nvrtc", str(self._files.builtins), str(self._files.library)), options
        )


class Hiprtc:
    suffix = ".hsaco"

    def __init__(self, library: Path) -> None:
        self._library = library

    @cached_property
    def identity(self) -> str:
        return file_identity(self._library)

    def build(self, build: Build) -> Product:
        source, options = _inputs(build, STANDARD_SHIMS, HIP_SHIMS, CUDA_SHIMS, {"prelude": GROUPS_HEADERS})
        options += [*_hip_options(build), *build.program.options]
        # hiprtcVersion is the same for different releases, but the file's name is not.
        name = f"hipRTC {self._library.resolve().name.partition('.so.')[2]}".strip()
        return _compile_in_server(build, source, name, ("hiprtc", str(self._library)), options)


class Offline:
    """nvcc or hipcc, compiling the device code only."""

    def __init__(self, executable: Path, is_cuda: bool) -> None:
        self._executable = executable
        self._is_cuda = is_cuda
        self.suffix = Nvrtc.suffix if is_cuda else Hiprtc.suffix

    @cached_property
    def identity(self) -> str:
        return file_identity(self._executable)

    def build(self, build: Build) -> Product:
        unit, output = build.folder / "kernrig.cu", build.folder / "output"
        source, options = _inputs(build, HIP_SHIMS if self._is_cuda else CUDA_SHIMS)
        unit.write_bytes(os.fsencode(unit_text(build.program, source, handle=("ADDRESS", "kernrig_address"))))
        if self._is_cuda:
            options += [*_cuda_options(build), "--cubin", "--expt-relaxed-constexpr"]
        else:
            options += [*_hip_options(build), "--genco", "--no-gpu-bundle-output"]
        command: list[str | Path] = [self._executable, *options, *build.program.options, unit, "-o", output]
        succeeded, log = build.children.run(command, build.folder)
        if not succeeded:
            raise Rejected(log)
        version = re.search(r"\d+\.\d+\.\d+", build.children.run([self._executable, "--version"], build.folder)[1])
        image = output.read_bytes()
        elf = Elf(image)
        symbols = [elf.pointee_of(f"kernrig_address_{index}") for index in range(len(build.program.entries))]
        return _product(build, image, symbols, log, f"{self._executable.name} {version[0] if version else ''}")


def _inputs(build: Build, *shims: Shims) -> tuple[Path, list[str]]:
    """The source, and the options that all four compilers share."""
    source, folders = readable_sources(build)
    folders = [*with_shims(folders, build.folder, *shims), INCLUDE_DIR]
    has_standard = any(each.startswith("-std=") for each in build.program.options)
    return source, [
        *([] if has_standard else ["-std=c++17"]),
        "-w",
        f"-DKERNRIG_{build.target.backend.upper()}=1",
        f"-DKERNRIG_WARP_SIZE={build.target.warp_size}",
        *(f"-I{each}" for each in folders),
    ]


def _cuda_options(build: Build) -> list[str]:
    return [f"-arch={build.target.arch}", "--ptxas-options=-v", *(["-lineinfo"] if build.program.debug else [])]


def _hip_options(build: Build) -> list[str]:
    return [f"--offload-arch={build.target.arch}", "-O3", *(["-gline-tables-only"] if build.program.debug else [])]


def _compile_in_server(
    build: Build, source: Path, name: str, arguments: tuple[str, ...], options: list[str]
) -> Product:
    program, output = build.program, build.folder / "output"
    included = {name for file in build.sources.files.values() for name in file.includes}
    # Ahead of the source, which may define min and max as macros before it includes these.
    before = ['#include "kernrig/rtc_std.h"'] if included & set(STANDARD_SHIMS["rtc_std"].split()) else []
    request = {
        "text": unit_text(program, source, before),
        "entries": program.entries,
        "options": options,
        "folder": str(Path.cwd()),
        "output": str(output),
    }
    try:
        answer = build.children.ask(_SERVER + arguments, request)
    except Crashed as crash:
        raise CompileError(
            f"{name} crashed compiling {program.source.name} for {build.target.arch}; "
            f"it may be too old for that architecture\n{crash}".strip()
        ) from None
    if answer["symbols"] is None:
        raise Rejected(answer["log"])
    return _product(build, output.read_bytes(), answer["symbols"], answer["log"], name)


def _product(build: Build, image: bytes, symbols: Sequence[str], log: str, compiler: str) -> Product:
    elf = Elf(image)
    kernels = _ptxas_resources(log) if build.target.backend == "cuda" else _amd_resources(elf.notes)
    entries = {}
    for index, (name, symbol) in enumerate(zip(build.program.entries, symbols, strict=True)):
        if symbol not in kernels:
            raise Rejected(f"{ENTRY_FILE}{index}:1: error: it is not a __global__ function")
        entries[name] = Entry(symbol, parameters_of(elf, index), *kernels[symbol])
    return Product(image, entries, compiler)


def _ptxas_resources(log: str) -> dict[str, Resources]:
    def number(pattern: str, report: str) -> int:
        match = re.search(pattern, report)
        return int(match[1]) if match else 0

    reports = (each.partition("'") for each in log.split("Compiling entry function '")[1:])
    return {
        symbol: (
            number(r"Used (\d+) registers", report),
            number(r"(\d+) bytes smem", report),
            number(r"(\d+) bytes spill stores", report),
        )
        for symbol, _, report in reports
    }


def _amd_resources(notes: bytes) -> dict[str, Resources]:
    """The note is MessagePack: one map for each kernel, with these keys once each."""

    def numbers(key: bytes) -> list[int]:
        found = re.findall(re.escape(key) + rb"(?:([\0-\x7f])|\xcc(.)|\xcd(..)|\xce(....))", notes, re.DOTALL)
        return [int.from_bytes(b"".join(forms)) for forms in found]

    symbols = re.findall(rb"\xa7\.symbol(?:[\xa0-\xbf]|\xd9.|\xda..)(.+?)\.kd", notes, re.DOTALL)
    columns = map(numbers, (b".vgpr_count", b".group_segment_fixed_size", b".vgpr_spill_count"))
    return {
        symbol.decode(): (registers, shared, 4 * spilled)
        for symbol, registers, shared, spilled in zip(symbols, *columns, strict=True)
    }
