"""A manifest's `options`, which are written for one compiler and given to several."""

import re
from dataclasses import replace
from pathlib import Path

from kernrig.core.options import INCLUDE_FOLDERS, INCLUDED_FILES, named
from kernrig.core.program import Program

# Macros that configure the vendors' headers, and so must come before the prelude.
_CONFIGURATION = re.compile(r"_|NDEBUG|CUDA_|HIP_")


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


def linked_files(program: Program) -> list[Path]:
    """The objects and archives whose code the options of a host function may copy into it."""
    pairs = list(named(program.options)) if program.host else []
    folders = [Path(value) for name, value in pairs if name == "-L"]
    words = [value for name, value in pairs if not name]
    archives = [folder / f"lib{word[2:]}.a" for word in words if word.startswith("-l") for folder in folders]
    return [path for path in (*(Path(word) for word in words if not word.startswith("-")), *archives) if path.is_file()]
