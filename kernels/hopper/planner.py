"""Host side of the Hopper GEMM: refusals, the choice of tile, the program's macros and its tables."""

import struct
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

import kernrig
import numpy as np
from kernrig import cdiv

from .choices import is_oversized, tilings
from .costs import Estimate, cheapest
from .inputs import ARRAY, FIRST_SLOT, Inputs
from .matrices import LINE_BYTES, Box, Matrix, Repacking
from .schedule import BAND_ROWS, Schedule, Shape, Tile
from .tiling import Tiling, Workload

_PTX_TYPES = {"fp16": "f16", "bf16": "bf16", "fp8_e4m3": "e4m3", "fp8_e5m2": "e5m2", "int8": "s8", "int4": "s8"}
_MAX_LENGTH = 2**31 - 1024  # TMA's coordinates are 32 bits, and a tile may overhang
_MAX_STRIDE_BYTES = 2**40


def _check(problem: kernrig.Problem) -> None:
    a, b, c = (problem.tensors[name].dtype for name in "abc")
    for dtype in (a, b):
        if dtype.name not in _PTX_TYPES:
            raise kernrig.Unsupported(f"it multiplies {', '.join(_PTX_TYPES)}, not {dtype}")
    if a != b and not (a.size == b.size == 1 and a.is_integer == b.is_integer):
        raise kernrig.Unsupported(f"the tensor cores do not multiply {a} by {b}")
    if problem.acc.name != ("int32" if a.is_integer else "fp32"):
        raise kernrig.Unsupported(f"it does not accumulate {a} in {problem.acc}")
    if c.size > 4:
        raise kernrig.Unsupported(f"c is {c}, which is wider than 32 bits")
    for name in "abc":
        tensor = problem.tensors[name]
        for view in tensor.views:
            if max(view.shape) > _MAX_LENGTH or max(view.strides) * tensor.dtype.size >= _MAX_STRIDE_BYTES:
                raise kernrig.Unsupported(f"{name} has a length over {_MAX_LENGTH} or a stride of a terabyte")


def _entry_lists(schedule: Schedule, tiling: Tiling) -> "np.ndarray[Any, Any]":
    """Entry in tiling.cuh, by cluster and position. Zeros end each list."""

    def entry(tile: Tile) -> tuple[int, ...]:
        group, row, column, width = tile
        shape = tiling.work.shapes[group]
        steps, slabs = max(shape.steps, tiling.split_k), cdiv(min(width, shape.columns - column), tiling.slab)
        return group, row, column, steps << 4 | slabs, shape.rows, shape.columns, 0, 0

    table = np.zeros((len(schedule.lists), max(map(len, schedule.lists)) + 1, 8), np.uint32)
    for cluster, tiles in enumerate(schedule.lists):
        table[cluster, : len(tiles)] = list(map(entry, tiles))
    return table


class HopperGemm(kernrig.Planner):
    def __init__(self, problem: kernrig.Problem, target: kernrig.Target) -> None:
        super().__init__(problem, target)
        _check(problem)
        layout = problem.fields["layout"]
        self.a, self.b, self.c = (
            Matrix(problem.tensors[name], order) for name, order in zip("abc", layout, strict=True)
        )
        self.inputs = Inputs(problem)
        self.groups = [group for group, view in enumerate(problem.tensors["c"].views) if view.size]
        dtype = self.a.dtype

        # An operand is transposed where k is not its contiguous axis. The tensor cores take 16-bit ones that way too.
        self.repacking = Repacking()
        self.is_transposed = {}
        for number, matrix, transposed in ((1, self.a, layout[0] == "C"), (2, self.b, layout[1] == "R")):
            formula = 0 if problem.formulas[f"{matrix.name}_op"].is_identity else number
            self.repacking.add(matrix, self.groups, formula, turns=transposed and dtype.size == 1)
            self.is_transposed[matrix] = transposed and dtype.size == 2
        for matrix in self.inputs.matrices:
            self.repacking.add(matrix, self.groups)

        self._workloads = self._workload(swap=False), self._workload(swap=True)
        self._chosen: dict[tuple[Any, ...], Estimate] = {}
        self._lists: dict[Tiling, np.ndarray[Any, Any]] = {}

    def _operands(self, swap: bool) -> tuple[Matrix, Matrix]:
        return (self.b, self.a) if swap else (self.a, self.b)

    def _workload(self, swap: bool) -> Workload:
        problem, (left, right), shapes = self.problem, self._operands(swap), []
        for group in self.groups:
            rows, columns = problem.tensors["c"].views[group].shape[:: -1 if swap else 1]
            depth = problem.tensors["a"].views[group].shape[1] * left.dtype.size
            strides = (self.repacking.stride_bytes(each, group) for each in (left, right))
            shapes.append(Shape(rows, columns, cdiv(depth, LINE_BYTES), depth % LINE_BYTES > 0, *strides))
        scale = self.inputs.scales[not swap]  # the right operand's
        copies = self.repacking.copies.values()
        only_aligns = (copy.matrix in (left, right) and not copy.formula for copy in copies)
        return Workload(
            swap,
            tuple(shapes),
            left_transposed=self.is_transposed[left],
            right_transposed=self.is_transposed[right],
            out_transposed=(problem.fields["layout"][2] == "C") != swap,
            out_aligned=all(map(self.c.is_writable, self.c.lines)),
            out_size=self.c.dtype.size,
            staged_size=self.inputs.staged_size,
            promotes=self.inputs.scales_each_step or (left.dtype.size == 1 and not left.dtype.is_integer),
            scales_each_step=self.inputs.scales_each_step,
            scale_block=scale.block if scale and scale.period else 0,
            can_load_directly=left.dtype.size == 2 and bool(copies) and all(only_aligns),
            bytes_moved=problem.bytes_moved,
            bytes_repacked=self.repacking.size,
            shared_limit=self.target.shared_limit,
            sm_count=self.target.sm_count,
        )

    def _estimates(self, solution: kernrig.Solution) -> list[Estimate]:
        return list(map(Estimate, tilings(self._workloads[solution["SWAP"]], solution)))

    def estimate(self, solution: kernrig.Solution) -> Estimate:
        """Of the solution's cheapest tiling."""
        if (key := tuple(solution.values())) not in self._chosen:
            self._chosen[key] = cheapest(self._estimates(solution))
        return self._chosen[key]

    def choose(self, solutions: Sequence[kernrig.Solution]) -> kernrig.Solution:
        fitting = [each for each in solutions if not is_oversized(self._workloads[each["SWAP"]], each)]
        for offered in (fitting, solutions):
            owners: dict[Estimate, kernrig.Solution] = {}
            for solution in offered:
                with suppress(kernrig.Unsupported):
                    owners |= dict.fromkeys(self._estimates(solution), solution)
            if owners:
                return owners[cheapest(owners)]
        return solutions[0]  # whose plan gives the reason

    def plan(self, solution: kernrig.Solution) -> kernrig.Plan:
        tiling, fields, out = self.estimate(solution).tiling, self.problem.fields, self.c.dtype
        work = tiling.work
        left, right = self._operands(work.swap)
        defines = {
            "OPERAND_BYTES": left.dtype.size,
            "INTEGER_OPERANDS": int(left.dtype.is_integer),
            "LEFT_TYPE": _PTX_TYPES[left.dtype.name],
            "RIGHT_TYPE": _PTX_TYPES[right.dtype.name],
            "LEFT_TRANSPOSED": int(work.left_transposed),
            "RIGHT_TRANSPOSED": int(work.right_transposed),
            "OUT_TYPE": _PTX_TYPES.get(out.name, out.name),
            "OUT_BITS": 8 * out.size,
            "OUT_TRANSPOSED": int(work.out_transposed),
            "OUT_ALIGNED": int(work.out_aligned),
            "SUM_TYPE": "float" if self.inputs.scales_each_step else "acc_t",
            "FACTOR_TYPE": "int" if out.is_integer else "float",
            "HAS_ALPHA": int(fields["alpha"] != 1),
            "HAS_BETA": int(fields["beta"] != 0),
            "PROMOTES": int(work.promotes),
            "REPACKS": int(tiling.repacks),
            "DIRECT_STEPS": tiling.steps(work.shapes[0]) if tiling.is_direct else 0,
            "LISTED": int(tiling.is_listed),
            "SINGLE_WAVE": int(tiling.is_single_wave),
            "WIDTH": tiling.width,
            "LEFT_BOX": tiling.boxes[0],
            "RIGHT_BOX": tiling.boxes[1],
            "STAGES": tiling.stages,
            "STAGE_BYTES": tiling.stage_bytes,
            "STAGING_BYTES": tiling.staging_bytes,
            "RECORDS": FIRST_SLOT + len(self.inputs.present),
            **self.inputs.defines(work.swap, tiling.rows * tiling.slab),
        }
        if not tiling.repacks:
            return kernrig.Plan(("gemm",), defines)
        packed = kernrig.Workspace(kernrig.dtype("int8"), self.repacking.size)
        return kernrig.Plan(("gemm", "repack"), defines, {"packed": packed})

    def _operand_slots(self, tiling: Tiling, axis: int, buffers: kernrig.Buffers) -> list[list[bytes]]:
        """Each group's whole, edge and rest map of the left (0) or right (1) operand."""
        matrix, box = self._operands(tiling.work.swap)[axis], tiling.boxes[axis]
        if tiling.is_direct:
            address, lines = buffers.addresses(matrix.name)[self.groups[0]], matrix.lines[self.groups[0]]
            return [[ARRAY.pack(address, lines.stride, 0, lines.count, lines.length)]] * 3
        most, sharers = ((tiling.rows, tiling.abreast), (tiling.width, tiling.multicast))[axis]
        depth = LINE_BYTES // matrix.dtype.size
        is_read_once = all(tiling.grid(shape)[1 - axis] == 1 for shape in tiling.work.shapes)

        def maps(lengths: Iterable[int]) -> list[bytes]:
            if self.is_transposed[matrix]:
                boxes = (Box(depth // sharers, cdiv(length, 8) * 8) for length in lengths)
            else:
                boxes = (Box(length, depth, reads_ahead=is_read_once) for length in lengths)
            return self.repacking.tensor_maps(matrix, self.groups, buffers, boxes)

        whole, edges = maps(repeat(box)), [shape[axis] % most % box for shape in tiling.work.shapes]
        edge = maps(length or box for length in edges) if any(edges) else whole
        return [whole, edge, maps(repeat(most % box)) if most % box else whole]

    def _group_records(self, tiling: Tiling, buffers: kernrig.Buffers) -> list[bytes]:
        """Group in tiling.cuh, for each group that has results."""
        work, groups, rest = tiling.work, self.groups, tiling.width % tiling.slab
        sized = [(group, shape.rows, shape.columns) for group, shape in zip(groups, work.shapes, strict=True)]

        def panel(matrix: Matrix, columns: int = tiling.slab) -> Box:
            """Panel in tiling.cuh, or the last box of its first `columns`."""
            size = matrix.dtype.size
            length = min(64 if work.out_transposed else tiling.slab, LINE_BYTES // size)
            lines, used = (columns, length) if work.out_transposed else (64, columns % length or length)
            return Box(lines, used, length * size)

        def out(box: Box) -> list[bytes]:
            addresses, lines = buffers.addresses("c"), self.c.lines
            if work.out_aligned:
                return [self.c.tensor_map(addresses[group], lines[group], box) for group in groups]
            return [ARRAY.pack(addresses[group], lines[group].stride, 0, *size) for group, *size in sized]

        (*left, _), (*right, right_rest) = (self._operand_slots(tiling, axis, buffers) for axis in (0, 1))
        slots = [*left, *right, out(panel(self.c))]
        for each in self.inputs.present:
            if isinstance(each, Matrix):
                slots.append(self.repacking.tensor_maps(each, groups, buffers, repeat(panel(each))))
            else:
                slots.append([each.record(buffers, *size) for size in sized])
        if rest:
            slots += [right_rest, out(panel(self.c, rest))]
        return [b"".join(records) for records in zip(*slots, strict=True)]

    def bind(self, solution: kernrig.Solution, buffers: kernrig.Buffers) -> list[kernrig.Launch]:
        if not self.groups:
            return []
        estimate = self.estimate(solution)
        tiling = estimate.tiling
        records = self._group_records(tiling, buffers)
        factors = [self.problem.fields[name] for name in ("alpha", "beta")]
        if self.c.dtype.is_integer:
            packed_factors = struct.pack("<2I", *(factor % 2**32 for factor in factors))
        else:
            packed_factors = struct.pack("<2f", *factors)
        # These are the two forms of Work in tiling.cuh.
        if tiling.is_listed:
            if tiling not in self._lists:
                self._lists[tiling] = _entry_lists(estimate.schedule, tiling)
            lists = self._lists[tiling]
            grid = len(lists) * tiling.cluster, 1
            tables = buffers.upload(b"".join(records)).address, buffers.upload(lists).address
            work = struct.pack("<3Q", *tables, lists.shape[1]) + packed_factors
        else:
            (shape,) = tiling.work.shapes
            down, across = tiling.grid(shape)
            grid = (down * tiling.cluster, across) if tiling.is_single_wave else (tiling.clusters * tiling.cluster, 1)
            steps, band = max(shape.steps, tiling.split_k), min(down, BAND_ROWS // tiling.height)
            sizes = struct.pack("<6I", shape.rows, shape.columns, steps, down, across, band)
            work = records[0] + (sizes + packed_factors).ljust(64, b"\0")
        block = (128 * (tiling.consumers + 1),)
        gemm = kernrig.Launch([work], grid, block, tiling.shared_bytes, overlaps=tiling.repacks)
        return [self.repacking.launch(buffers, entry=1), gemm] if tiling.repacks else [gemm]
