"""The text that a compiler is given: prelude, types, macros, the user's source, and a probe of each entry."""

import hashlib
import struct
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from kernrig.backends.compilers.elf import Elf
from kernrig.core.program import Parameter, Program

INCLUDE_DIR = Path(__file__).parents[1] / "include"
ENTRY_FILE = "kernrig-entry-"  # with its index, the file that a compiler blames for a bad entry

_TOOLKIT_HEADERS = ("cuda.h", "cuda_runtime.h", "cuda_fp16.h", "hip/hip_common.h")
_TYPE_HEADERS = {"fp16": "fp16", "bf16": "bf16", "fp8_e4m3": "fp8", "fp8_e5m2": "fp8"}

# Headers that a compiler lacks, by the header of ours that stands in for them. "prelude" is always there already.
Shims = Mapping[str, str]
CUDA_SHIMS: Shims = {
    "prelude": "cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h device_functions.h "
    "vector_types.h vector_functions.h cublas_v2.h",
    "math_constants": "math_constants.h",
    "fp16": "cuda_fp16.h",
    "bf16": "cuda_bf16.h",
    "fp8": "cuda_fp8.h",
}
HIP_SHIMS: Shims = {
    "hip_runtime": "hip/hip_runtime.h hip/hip_runtime_api.h hip/hip_vector_types.h hip/hip_common.h",
    "fp16": "hip/hip_fp16.h",
    "bf16": "hip/hip_bf16.h hip/hip_bfloat16.h",
    "fp8": "hip/hip_fp8.h",
}
STANDARD_SHIMS: Shims = {
    "prelude": "assert.h cassert float.h cfloat limits.h climits math.h stddef.h cstddef stdint.h cstdint inttypes.h "
    "cinttypes stdio.h stdlib.h string.h stdbool.h iostream",
    "rtc_std": "algorithm cmath cstdio cstdlib cstring limits type_traits utility",
}
GROUPS_HEADERS = (
    "cooperative_groups.h cooperative_groups/reduce.h cooperative_groups/scan.h hip/hip_cooperative_groups.h"
)


def with_shims(folders: Sequence[Path], scratch: Path, *tables: Shims) -> list[Path]:
    """The folders to search for headers: the user's own, the shims, then any toolkit's, whose headers they replace."""
    shims = scratch / "shims"
    for name in ("hip", "cooperative_groups"):
        (shims / name).mkdir(parents=True)
    for table in tables:
        for ours, names in table.items():
            for name in names.split():
                (shims / name).write_text(f'#include "kernrig/{ours}.h"\n')
    toolkits = [each for each in folders if any((each / name).exists() for name in _TOOLKIT_HEADERS)]
    return [*(each for each in folders if each not in toolkits), shims, *toolkits]


def unit_text(program: Program, source: Path, before: Iterable[str] = (), handle: tuple[str, str] | None = None) -> str:
    """`handle` is one more macro of probe.h to apply to each entry, and the stem of the symbols it defines."""
    headers = sorted({_TYPE_HEADERS[dtype.name] for _, dtype in program.types if dtype.name in _TYPE_HEADERS})
    lines = [
        '#include "kernrig/prelude.h"',
        *(f'#include "kernrig/{name}.h"' for name in headers),
        *before,
        '#line 1 "<types and macros of the case>"',
        *(f"using {alias} = kernrig::{dtype.name}_t;" for alias, dtype in program.types),
        program.preamble,
        # Last, so that a macro named N or T cannot reach into anything of ours.
        *(f"#define {name} {' '.join(value.splitlines())}" for name, value in program.defines),
        f'#include "{source}"',
    ]
    for index, entry in enumerate(program.entries):
        lines += [f'#line 1 "{ENTRY_FILE}{index}"', f"KERNRIG_DESCRIBE(kernrig_parameters_{index}, {entry})"]
        if handle:
            lines.append(f"KERNRIG_{handle[0]}({handle[1]}_{index}, {entry})")
    return "\n".join(lines) + "\n"


def parameters_of(elf: Elf, index: int) -> tuple[Parameter, ...]:
    *rows, _ = struct.iter_unpack("<8s16sII", elf.value_of(f"kernrig_parameters_{index}"))
    return tuple(
        Parameter(kind.rstrip(b"\0").decode(), size, depth, element.rstrip(b"\0").decode() or None)
        for kind, element, size, depth in rows
    )


@cache
def own_digest() -> str:
    """Covers our headers, and the code that chooses the compilers' options."""
    paths = sorted([*INCLUDE_DIR.rglob("*.h"), *INCLUDE_DIR.rglob("*.cpp"), *Path(__file__).parent.glob("*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
