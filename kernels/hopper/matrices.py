"""Tensors as TMA sees them, and the copies that make readable those it cannot read."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import kernrig
from kernrig import cdiv

ALIGNMENT = 16  # of the addresses and strides in a tensor map
LINE_BYTES = 128
REPACK_THREADS = 256
_REPACK_BLOCK_VECTORS = 4 * REPACK_THREADS
_COPY = struct.Struct("<2Q4qihh")  # Copy in repack.cuh


@dataclass(frozen=True)
class Lines:
    """One group's matrix as lines along its contiguous axis, in elements."""

    count: int
    length: int
    stride: int

    @property
    def is_empty(self) -> bool:
        return self.count == 0 or self.length == 0


class Box(NamedTuple):
    """What TMA moves at once. In shared memory its lines are `pitch` bytes apart, even where they are shorter."""

    lines: int
    length: int
    pitch: int = LINE_BYTES
    reads_ahead: bool = False  # L2 fetches the next 128 bytes of each line too, where they pair up


class Matrix:
    """One tensor of the problem, in all groups."""

    def __init__(self, tensor: kernrig.Tensor, order: str) -> None:
        self.name, self.dtype, self.offset = tensor.name, tensor.dtype, tensor.offset
        axis = int(order == "C")
        self.lines = [Lines(view.shape[axis], view.shape[1 - axis], view.strides[axis]) for view in tensor.views]

    def is_aligned(self, lines: Lines) -> bool:
        unit = ALIGNMENT // self.dtype.size
        return lines.is_empty or (self.offset % unit == 0 and (lines.count == 1 or lines.stride % unit == 0))

    def is_writable(self, lines: Lines) -> bool:
        """TMA clips a store to whole 16-byte units, so it would write past the end of a line of any other length."""
        return lines.is_empty or (self.is_aligned(lines) and lines.length * self.dtype.size % ALIGNMENT == 0)

    def tensor_map(self, address: int, lines: Lines, box: Box) -> bytes:
        stride = lines.stride if lines.count > 1 else cdiv(lines.length, ALIGNMENT) * ALIGNMENT
        shape, swizzle = (lines.count, lines.length), box.pitch if box.pitch > ALIGNMENT else 0
        promotion = 256 if box.reads_ahead and stride * self.dtype.size % 256 == 0 else 128
        return kernrig.tensor_map(address, self.dtype, shape, (stride,), (box.lines, box.length), swizzle, promotion)


@dataclass(frozen=True)
class _Copy:
    matrix: Matrix
    group: int
    start: int  # bytes into the workspace
    packed: Lines
    formula: int
    turns: bool

    @property
    def blocks(self) -> int:
        source = self.matrix.lines[self.group]
        if self.turns:
            return cdiv(source.count, LINE_BYTES) * cdiv(source.length, LINE_BYTES)
        return cdiv(source.count * cdiv(source.length * self.matrix.dtype.size, ALIGNMENT), _REPACK_BLOCK_VECTORS)


class Repacking:
    """Which inputs are copied to the workspace ahead of the GEMM, and where to."""

    def __init__(self) -> None:
        self.copies: dict[tuple[str, int], _Copy] = {}
        self.size = 0  # of the workspace, in bytes

    def add(self, matrix: Matrix, groups: Sequence[int], formula: int = 0, turns: bool = False) -> None:
        """Copy those of these groups that are unaligned, or all of them to apply a formula or to transpose."""
        size = matrix.dtype.size
        for group in groups:
            lines = matrix.lines[group]
            if lines.is_empty or (matrix.is_aligned(lines) and not formula and not turns):
                continue
            count, length = (lines.length, lines.count) if turns else (lines.count, lines.length)
            unit = (LINE_BYTES if length * size > LINE_BYTES else ALIGNMENT) // size
            packed = Lines(count, length, cdiv(length, unit) * unit)
            self.copies[matrix.name, group] = _Copy(matrix, group, self.size, packed, formula, turns)
            self.size += cdiv(count * packed.stride * size, LINE_BYTES) * LINE_BYTES

    def stride_bytes(self, matrix: Matrix, group: int) -> int:
        """Of the lines that the GEMM reads."""
        copy = self.copies.get((matrix.name, group))
        return (copy.packed if copy else matrix.lines[group]).stride * matrix.dtype.size

    def tensor_maps(
        self, matrix: Matrix, groups: Sequence[int], buffers: kernrig.Buffers, boxes: Iterable[Box]
    ) -> list[bytes]:
        """Maps of the copies where there are any, else of the originals."""
        addresses = buffers.addresses(matrix.name)
        maps, zeros = [], 0
        for group, box in zip(groups, boxes, strict=False):
            address, lines = addresses[group], matrix.lines[group]
            if copy := self.copies.get((matrix.name, group)):
                address, lines = buffers.pointer("packed").address + copy.start, copy.packed
            elif lines.is_empty:  # k is 0. A map cannot be empty, and TMA reads zeros all around this one zero.
                zeros = zeros or buffers.upload(bytes(ALIGNMENT)).address
                address, lines = zeros, Lines(1, 1, 1)
            maps.append(matrix.tensor_map(address, lines, box))
        return maps

    def launch(self, buffers: kernrig.Buffers, entry: int) -> kernrig.Launch:
        workspace = buffers.pointer("packed").address
        addresses = {name: buffers.addresses(name) for name in {name for name, _ in self.copies}}
        table, blocks = [], 0
        for (name, group), copy in self.copies.items():
            source, size = copy.matrix.lines[group], copy.matrix.dtype.size
            ends = addresses[name][group], workspace + copy.start
            sizes = source.stride * size, copy.packed.stride * size, source.count, source.length * size
            table.append(_COPY.pack(*ends, *sizes, blocks, copy.formula, copy.turns))
            blocks += copy.blocks
        address = buffers.upload(b"".join(table)).address if len(table) > 2 else 0
        copies = table[0] + table[-1] + struct.pack("<2Q", address, len(table))  # Copies in repack.cuh
        return kernrig.Launch([copies], (blocks,), (REPACK_THREADS,), entry=entry)
