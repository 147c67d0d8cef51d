"""The kernels in device/. A worker starts compiling them before it imports NumPy, so this must stay light."""

from concurrent.futures import Future
from pathlib import Path

from kernrig.backends.own_programs import start_compiling
from kernrig.core.program import Binary, Program
from kernrig.core.target import Target

_FOLDER = Path(__file__).with_name("device")
_SOURCES = {
    "generate.cu": ("generate",),
    "convert.cu": ("decode_all", "encode_all", "round_all", "magnitudes", "scatter", "gather"),
    "judge.cu": ("spoil", "judge", "survey"),
}


def binaries_by_entry(target: Target) -> dict[str, Future[Binary]]:
    programs = [Program(_FOLDER / name, entries, host=target.backend == "cpu") for name, entries in _SOURCES.items()]
    return {entry: start_compiling(program, target) for program in programs for entry in program.entries}
