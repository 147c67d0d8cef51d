"""The CPU back end: runs a kernel's own source, with its threads as fibers, and host functions natively."""

import ctypes
import math
import mmap
import os
import platform
import re
import weakref
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from kernrig.backends.compilers.driver import cpu_runtime
from kernrig.backends.compilers.elf import Elf
from kernrig.backends.compilers.native import DYNAMIC_SHARED, HOST_SYMBOL, STATIC_SHARED_END, cpu_facts
from kernrig.backends.protocol import Step
from kernrig.core.errors import RigError
from kernrig.core.formulas import Array
from kernrig.core.integers import round_up
from kernrig.core.planner import Launch
from kernrig.core.program import Binary
from kernrig.core.target import cpu_target

_FENCE = 16 << 20  # address space only; wide, so that a whole row too far still lands in it
_ARGUMENT_ALIGNMENT = 128  # the most that a struct passed by value asks for

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
_libc.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


class _Launch(ctypes.Structure):
    """As in include/kernrig/cpu/runtime.cpp."""

    _fields_ = (
        ("body", ctypes.c_void_p),
        ("arguments", ctypes.POINTER(ctypes.c_void_p)),
        ("library", ctypes.c_void_p),
        ("reversed", ctypes.POINTER(ctypes.c_int)),
        ("shared_end", ctypes.c_size_t),
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("warp_size", ctypes.c_int),
    )


@dataclass(frozen=True)
class _Module:
    library: ctypes.CDLL
    static_shared_end: int
    has_dynamic_shared: bool


class _Mapping:
    """Owns fenced memory for as long as any array views it."""

    def __init__(self, size: int) -> None:
        usable = round_up(size, mmap.PAGESIZE)
        total = usable + 2 * _FENCE
        start = _libc.mmap(None, total, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
        if start != -1:
            weakref.finalize(self, _libc.munmap, start, total).atexit = False
        if start == -1 or _libc.mprotect(start + _FENCE, usable, mmap.PROT_READ | mmap.PROT_WRITE):
            raise MemoryError(f"cannot allocate {size:,} bytes: {os.strerror(ctypes.get_errno())}")
        address = start + _FENCE + usable - size
        self.__array_interface__ = {"version": 3, "shape": (size,), "typestr": "|u1", "data": (address, False)}


@cache
def _runtime() -> ctypes.CDLL:
    library = ctypes.CDLL(str(cpu_runtime()))
    library.kernrig_launch.restype = None
    return library


@cache
def _module(path: Path) -> _Module:
    try:
        library, elf = ctypes.CDLL(str(path)), Elf(path.read_bytes())
    except OSError as error:
        raise RigError(f"cannot load a compiled kernel: {error}") from None
    end = elf.symbols.get(STATIC_SHARED_END)
    return _Module(library, end.value if end else 0, DYNAMIC_SHARED in elf.symbols)


def _argument_pointers(arguments: Sequence[bytes]) -> "ctypes.Array[ctypes.c_void_p]":
    """An array of pointers to aligned copies of the arguments, which lie behind it in the same buffer."""
    sizes = [round_up(len(each), _ARGUMENT_ALIGNMENT) for each in arguments]
    buffer = ctypes.create_string_buffer(8 * len(sizes) + _ARGUMENT_ALIGNMENT + sum(sizes))
    pointers = (ctypes.c_void_p * len(sizes)).from_buffer(buffer)
    base = ctypes.addressof(buffer)
    offset = round_up(base + 8 * len(sizes), _ARGUMENT_ALIGNMENT) - base
    view = memoryview(buffer).cast("B")
    for index, (argument, size) in enumerate(zip(arguments, sizes, strict=True)):
        view[offset : offset + len(argument)] = argument
        pointers[index] = base + offset
        offset += size
    return pointers


class CpuBackend:
    xp: Any = np
    stream = 0

    def __init__(self, warp_size: int = 32) -> None:
        if warp_size not in (32, 64):
            raise RigError(f"a warp has 32 or 64 lanes, not {warp_size}")
        self.target = cpu_target(warp_size, cpu_facts().get("model name", platform.machine()))
        self._reversed = ctypes.c_int(0)

    def keeping_stream(self) -> AbstractContextManager[object]:
        return nullcontext()

    def free_bytes(self) -> int:
        available = re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())
        assert available
        free = int(available[1]) << 10
        limit = Path("/sys/fs/cgroup/memory.max")  # a container's
        if limit.exists() and (text := limit.read_text().strip()).isdecimal():
            held = re.search(r"^anon (\d+)", limit.with_name("memory.stat").read_text(), re.MULTILINE)
            free = min(free, int(text) - (int(held[1]) if held else 0))
        return free

    def fenced(self, size: int) -> Array:
        return np.asarray(_Mapping(size))

    def address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def set_bytes(self, memory: Array, byte: int) -> None:
        memory.fill(byte)

    def to_host(self, array: Array) -> Array:
        return array

    def step(self, binary: Binary, entry: str, launch: Launch, arguments: Sequence[bytes]) -> Step:
        symbol = binary.entries[entry].symbol
        pointers = _argument_pointers(arguments)
        if symbol.startswith(HOST_SYMBOL):
            function = getattr(_module(binary.path).library, symbol)
            function.restype = None
            return partial(function, pointers)
        target = self.target
        if not 0 < math.prod(launch.block) <= target.thread_limit or not 0 <= launch.shared <= target.shared_limit:
            raise RigError(f"a block of {launch.block} threads with {launch.shared} shared bytes cannot be launched")
        runtime = _runtime()  # first, since the kernel links to it
        module = _module(binary.path)
        record = _Launch(
            ctypes.cast(getattr(module.library, symbol), ctypes.c_void_p),
            pointers,
            module.library._handle,
            ctypes.pointer(self._reversed),
            module.static_shared_end + launch.shared * module.has_dynamic_shared,
            (*launch.grid, 1, 1, 1)[:3],
            (*launch.block, 1, 1, 1)[:3],
            target.warp_size,
        )
        return partial(runtime.kernrig_launch, ctypes.byref(record))

    def disturb(self, variant: int) -> None:
        """Odd variants run threads and blocks last to first. Shared memory is poisoned before every block anyway."""
        self._reversed.value = variant % 2

    def synchronize(self) -> None:
        """Steps have ended when they return."""
