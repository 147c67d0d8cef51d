"""From a program to a binary: choose the compiler, look in the cache, build."""

import atexit
import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import astuple
from functools import cache
from pathlib import Path
from typing import Any, Self

from kernrig.backends.compilers import cache as disk
from kernrig.backends.compilers import toolkits
from kernrig.backends.compilers.children import Children
from kernrig.backends.compilers.diagnostics import explained
from kernrig.backends.compilers.gpu import Hiprtc, Nvrtc, Offline
from kernrig.backends.compilers.native import native_compiler
from kernrig.backends.compilers.options import links_other_files, with_options_absorbed
from kernrig.backends.compilers.sources import Sources, find_sources
from kernrig.backends.compilers.toolchain import Build, Product, Rejected, Toolchain
from kernrig.backends.compilers.unit import own_digest
from kernrig.backends.scratch import scratch_folder
from kernrig.core.errors import RigError
from kernrig.core.program import Binary, Entry, Parameter, Program
from kernrig.core.target import Target

_children = Children()
atexit.register(_children.close)

_keying = threading.Lock()  # or each thread of a pool would search for the compiler and hash our headers afresh

_WORKER_LIMIT = 32  # each holds a compiler in memory
_NICENESS = 5
# Compilers read options from these.
_VARIABLES = (
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
    "HIPCC_COMPILE_FLAGS_APPEND",
    "HIPRTC_COMPILE_OPTIONS_APPEND",
)


def compile_program(program: Program, target: Target) -> Binary:
    """Raises CompileError for a fault in the source, and RigError for a missing compiler."""
    return _compile(program, target, _children)


def require_compiler(target: Target) -> None:
    """Raises RigError, with the remedy, unless a GPU's run-time compiler is installed."""
    (toolkits.nvrtc_files if target.backend == "cuda" else toolkits.hiprtc_library)()


def cpu_runtime() -> Path:
    """The shared library that emulated kernels link to."""
    return native_compiler().runtime(_children)


class CompilePool:
    """Compiles in the background, on every core."""

    def __init__(self, workers: int | None = None) -> None:
        self._executor = ThreadPoolExecutor(
            workers or min(len(os.sched_getaffinity(0)), _WORKER_LIMIT),
            "kernrig-compile",
            # On Linux this lowers only the thread and its compilers, which then leave the worker a core.
            lambda: os.nice(_NICENESS),
        )
        self._children = Children()
        self._futures: dict[tuple[Program, Target], Future[Binary]] = {}
        self._lock = threading.Lock()

    def submit(self, program: Program, target: Target) -> Future[Binary]:
        with self._lock:
            future = self._futures.get((program, target))
            if future is None or future.cancelled():
                future = self._futures[program, target] = self._executor.submit(
                    _compile, program, target, self._children
                )
            return future

    def close(self) -> None:
        """Cancel what is unfinished, and leave no process."""
        self._executor.shutdown(wait=False, cancel_futures=True)
        self._children.interrupt()
        self._executor.shutdown()
        self._children.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@cache
def _nvrtc() -> Nvrtc:
    return Nvrtc(toolkits.nvrtc_files())


def _toolchain(program: Program, target: Target) -> Toolchain:
    if program.host or target.backend == "cpu":
        return native_compiler()
    is_cuda = target.backend == "cuda"
    if program.compiler:
        return Offline(toolkits.offline_compiler("nvcc" if is_cuda else "hipcc"), is_cuda)
    return _nvrtc() if is_cuda else Hiprtc(toolkits.hiprtc_library())


def _key(program: Program, target: Target, toolchain: Toolchain, sources: Sources) -> str:
    # A project that is moved or copied keeps its entries, unless its paths end up in the binary.
    has_paths = program.debug or any(file.names_its_path for file in sources.files.values())
    return disk.key_of(
        own_digest(),
        toolchain.identity,
        [os.environ.get(name) for name in _VARIABLES],
        "host" if program.host else (target.backend, target.arch, target.warp_size),
        sources.digest if sources.is_complete and not links_other_files(program) else os.urandom(16),
        list(sources.files) if has_paths else program.source.name,
        [(alias, dtype.name) for alias, dtype in program.types],
        (program.entries, program.defines, program.preamble, program.options, program.compiler, program.debug),
    )


def _compile(program: Program, target: Target, children: Children) -> Binary:
    program = with_options_absorbed(program)
    with _keying:
        toolchain = _toolchain(program, target)
        sources = find_sources(program)
        key = _key(program, target, toolchain, sources)
    if found := disk.load(key, toolchain.suffix):
        return _binary(key, *found)
    with scratch_folder() as folder:
        build = Build(program, target, sources, Path(folder), children)
        try:
            product = toolchain.build(build)
        except Rejected as rejection:
            raise explained(build, str(rejection)) from None
        except OSError as error:
            raise RigError(f"cannot compile {program.source.name}: {error}") from None
    if find_sources(program).digest != sources.digest:
        return _compile(program, target, children)  # edited meanwhile, so nobody knows which text was compiled
    facts = _facts(product)
    return _binary(key, disk.store(key, toolchain.suffix, product.image, facts), facts)


def _facts(product: Product) -> dict[str, Any]:
    return {"compiler": product.compiler, "entries": {name: astuple(each) for name, each in product.entries.items()}}


def _binary(key: str, path: Path, facts: dict[str, Any]) -> Binary:
    entries = {
        name: Entry(symbol, tuple(Parameter(*each) for each in parameters), *resources)
        for name, (symbol, parameters, *resources) in facts["entries"].items()
    }
    return Binary(key, path, entries, facts["compiler"])
