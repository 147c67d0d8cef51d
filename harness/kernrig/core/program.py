"""What goes into a compiler and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kernrig.core.dtypes import DType


@dataclass(frozen=True)
class Program:
    """One source file, specialised. Equal programs compile once."""

    source: Path
    entries: tuple[str, ...]  # C++ names or instances, such as transpose<x_t, 32>
    types: tuple[tuple[str, DType], ...] = ()  # aliases that the source sees, such as ("x_t", FP16)
    defines: tuple[tuple[str, str], ...] = ()  # a name may have parameters: ("EPILOGUE(acc, d0)", "...")
    preamble: str = ""  # C++ that follows the aliases and precedes the source
    options: tuple[str, ...] = ()
    include_dirs: tuple[Path, ...] = ()
    compiler: Literal["nvcc", "hipcc"] | None = None  # None: the back end's run-time compiler
    host: bool = False  # the entries are plain C++ functions for this machine's CPU
    debug: bool = False  # with line information


@dataclass(frozen=True)
class Parameter:
    """One parameter of an entry, as the compiler sees it."""

    kind: Literal["pointer", "int", "uint", "bool", "float", "struct"]
    size: int  # bytes passed
    depth: int = 0  # 1 for T*, 2 for T**
    # The dtype name of a float, or of what a pointer finally points to; vectors count as their elements.
    # "int16", "uint32" and the like for other integers; None for void, char and unknown structs.
    element: str | None = None


@dataclass(frozen=True)
class Entry:
    symbol: str
    parameters: tuple[Parameter, ...]
    registers: int | None = None
    static_shared: int | None = None  # bytes
    spills: int | None = None  # bytes


@dataclass(frozen=True)
class Binary:
    """A compiled program in the cache."""

    key: str  # covers the source, its headers, macros, options, target and compiler
    path: Path  # a cubin, a code object or a shared library
    entries: Mapping[str, Entry]  # by the names in Program.entries
    compiler: str  # name and version
