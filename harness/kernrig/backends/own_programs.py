"""Compiling the harness's own kernels, in the background and once for each process."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path

from kernrig.backends.compilers import compile_program
from kernrig.core.program import Binary, Program
from kernrig.core.target import Target

GPU_SUPPORT = Program(Path(__file__).with_name("device") / "support.cu", ("hold", "evict", "poison_shared"))

_threads = ThreadPoolExecutor(4)


@cache
def start_compiling(program: Program, target: Target) -> Future[Binary]:
    return _threads.submit(compile_program, program, target)
