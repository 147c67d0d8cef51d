"""A manifest's `options`, which are written for one compiler and given to several."""

import re
from dataclasses import replace
from pathlib import Path

from kernrig.core.options import INCLUDE_FOLDERS, INCLUDED_FILES, named
from kernrig.core.program import Program

# Macros that configure the vendors' headers, and so must come before the prelude.
_CONFIGURATION = re.compile(r"_|NDEBUG|CUDA_|HIP_")
_LINKER_INPUT = re.compile(r"-l(?!(m|pthread|dl|rt)$)|-Wl,|-Xlinker|-T|[^-]")


def with_options_absorbed(program: Program) -> Program:
    """-I and -D become include folders and macros, so that -DN=4 cannot reach into the prelude."""
    if not program.options:
        return program
    options: list[str] = []
    folders, defines = list(program.include_dirs), []
    for name, value in named(program.options):
        if name in INCLUDE_FOLDERS:
            folders.append(Path(value))
        elif name == "-D" and not _CONFIGURATION.match(value):
            macro, equals, body = value.partition("=")
            defines.append((macro, body if equals else "1"))
        elif name != "-arch=":  # the target decides that
            options += [name, value] if name in INCLUDED_FILES else [name + value]
    return replace(program, options=tuple(options), include_dirs=tuple(folders), defines=(*defines, *program.defines))


def links_other_files(program: Program) -> bool:
    """Whether options may copy code into a host function. Only the linker knows from which files."""
    return program.host and any(_LINKER_INPUT.match(value) for name, value in named(program.options) if not name)
