"""Chooses a tile for the portable GEMM, and describes the groups to it."""

import struct
from collections.abc import Sequence
from operator import itemgetter

import kernrig
import numpy as np
from numpy.typing import NDArray

from .arithmetic import Arithmetic, generation, scaling
from .costs import CostModel
from .tiling import CHUNK, RUN, Split, Tiling

_ENTRIES = ("portable_gemm", "portable_combine")
_LARGEST_K = 2**31 - 256  # the kernel counts K in an int
_LARGEST_GRID = {"cuda": 2**31 - 1, "hip": 2**24 - 1, "cpu": 2**31 - 1}  # HIP's limit is 2^32 threads

_tile = itemgetter("THREADS", "BLOCK_M", "BLOCK_N")


class PortablePlanner(kernrig.Planner):
    def __init__(self, problem: kernrig.Problem, target: kernrig.Target) -> None:
        super().__init__(problem, target)
        self.arithmetic = Arithmetic.of(problem, target)
        self.overlaps_launches = generation(target) >= 90
        shapes = zip(problem.tensors["c"].views, problem.tensors["a"].views, strict=True)
        sizes = np.array([(*c.shape, a.shape[1]) for c, a in shapes], np.int64).reshape(-1, 3)
        # Groups with outputs, the deepest first, so that the last blocks to start are the quickest.
        order = np.argsort(-sizes[:, 2], kind="stable")
        self.groups = order[sizes[order, :2].all(axis=1)]
        self.sizes = sizes[self.groups]
        if (self.sizes[:, 2] > _LARGEST_K).any():
            raise kernrig.Unsupported(f"k is over {_LARGEST_K}")
        c = problem.tensors["c"]
        in_runs = not any((c.offset | max(c.views[group].strides)) % RUN for group in self.groups)
        self.model = CostModel(target, self.sizes, tuple(map(self._comes_in_chunks, "ab")), in_runs)

    def choose(self, solutions: Sequence[kernrig.Solution]) -> kernrig.Solution:
        # Constant sizes cost a compile for each problem, so they are used only on request.
        general = [each for each in solutions if not each["STATIC"]] or solutions
        # A tile that is free to choose its split need not be weighed again with fixed ones.
        free = {_tile(each) for each in general if not each["SPLIT_K"]}
        rivals = [each for each in general if not each["SPLIT_K"] or _tile(each) not in free]
        return min(rivals, key=lambda each: self.model.estimate(self._tiling(each), each["SPLIT_K"]).time)

    def plan(self, solution: kernrig.Solution) -> kernrig.Plan:
        tiling, split = self._cut(solution)
        if split.blocks > _LARGEST_GRID[self.target.backend]:
            raise kernrig.Unsupported(f"{split.blocks} blocks are more than one launch can have")
        defines = self.arithmetic.defines(self.problem) | self._tensor_defines()
        defines |= {
            "SPLIT_K": "unused",  # it is an argument, so solutions that differ only in it share a program
            "BLOCK_K": tiling.k,
            "SLICES": tiling.slices,
            "STAGES": tiling.stages,
            "SHARED_BYTES": tiling.shared_bytes,
            "RESIDENT_BLOCKS": tiling.resident_blocks,
            "COMBINING_THREADS": tiling.combining_threads,
            "GROUPED": int(self.problem.grouped),
            "OVERLAPS_LAUNCHES": int(self.overlaps_launches),
        }
        for name, lengths in zip("MNK", self.sizes.T, strict=True):
            distinct = set(lengths.tolist())
            defines[f"FIXED_{name}"] = distinct.pop() if solution["STATIC"] and len(distinct) == 1 else 0
        partials = kernrig.Workspace(self.arithmetic.sum, split.tiles * split.ways * tiling.m * tiling.n)
        return kernrig.Plan(_ENTRIES, defines, {"partials": partials} if split.tiles else {})

    def bind(self, solution: kernrig.Solution, buffers: kernrig.Buffers) -> Sequence[kernrig.Launch]:
        tiling, split = self._cut(solution)
        if not split.blocks:
            return []
        tiles = tiling.tiles(self.sizes)
        names = ["a", "b", "c", "scale_a", "scale_b", *(f"d{index}" for index in range(len(self.problem.fields["ds"])))]
        table = np.column_stack([tiles.cumsum() - tiles, self.sizes, *(self._matrix(each, buffers) for each in names)])
        groups = table.tobytes()  # the bytes of Groups, in places.cuh
        if self.problem.grouped:
            groups = struct.pack("Qq", buffers.upload(table).address, len(table))
        partials = buffers.pointer("partials").address if split.tiles else 0
        factors = [self.problem.fields[name] for name in ("alpha", "beta")]
        if self.problem.tensors["c"].dtype.is_integer:
            factors = [each % 2**32 for each in factors]
        args = [groups, struct.pack("QII", partials, split.whole, split.ways), *factors]
        runs, threads = tiling.m * tiling.n // RUN, tiling.combining_threads
        return [
            kernrig.Launch(args, (split.blocks,), (tiling.threads,), tiling.shared_bytes),
            kernrig.Launch(args, (split.tiles, runs // threads), (threads,), entry=1, overlaps=self.overlaps_launches),
        ]

    def _tiling(self, solution: kernrig.Solution) -> Tiling:
        return Tiling.of(self.arithmetic, *_tile(solution))

    def _cut(self, solution: kernrig.Solution) -> tuple[Tiling, Split]:
        tiling = self._tiling(solution)
        return tiling, self.model.estimate(tiling, solution["SPLIT_K"]).split

    def _comes_in_chunks(self, name: str) -> bool:
        """Whether the operand is copied 16 bytes at a time in every group."""
        tensor, axis = self.problem.tensors[name], "ab".index(name)
        is_k_contiguous = self.problem.fields["layout"][axis] == "RC"[axis]
        views = [tensor.views[group] for group in self.groups]
        if not self.arithmetic.copies_directly:
            lengths = [view.strides[axis if is_k_contiguous else 1 - axis] for view in views]
        elif is_k_contiguous:
            return False  # it is transposed on its way
        else:
            lengths = [view.strides[1 - axis] | view.shape[axis] for view in views]  # no chunk may cross the edge
        return not any((tensor.offset | each) * tensor.dtype.size % CHUNK for each in lengths)

    def _tensor_defines(self) -> dict[str, int | str]:
        fields = self.problem.fields
        defines: dict[str, int | str] = {
            "A_K_CONTIGUOUS": int(fields["layout"][0] == "R"),
            "B_K_CONTIGUOUS": int(fields["layout"][1] == "C"),
            "C_ROW_MAJOR": int(fields["layout"][2] == "R"),
            "C_IS_INT4": int(self.problem.tensors["c"].dtype.name == "int4"),
            "READS_C": int(fields["beta"] != 0),
            "D_COUNT": len(fields["ds"]),
            "D_ARGUMENTS": "".join(f", D({index})" for index in range(len(fields["ds"]))),
        }
        for name, in_chunks in zip("ab", self.model.in_chunks, strict=True):
            block = fields["scales"].get(name, (0, 0))
            rows, depth = block if name == "a" else reversed(block)
            defines |= {
                f"{name.upper()}_SCALING": scaling(self.problem, name),
                f"{name.upper()}_SCALE_TYPE": f"scale_{name}_t" if name in fields["scales"] else "float",
                f"{name.upper()}_SCALE_ROWS": rows or 1,
                f"{name.upper()}_SCALE_DEPTH": depth or 1,
                f"{name.upper()}_IN_CHUNKS": int(in_chunks and self.arithmetic.copies_directly),
            }
        return defines

    def _matrix(self, name: str, buffers: kernrig.Buffers) -> NDArray[np.int64]:
        """A `Matrix` of problem.cuh for each group: address, row stride, column stride."""
        if name not in self.problem.tensors:
            return np.zeros((len(self.groups), 3), np.int64)
        views = self.problem.tensors[name].views
        strides = np.array([view.strides for view in views], np.int64)
        if name.startswith("scale"):
            strides *= np.array([view.shape for view in views]) > 1  # one scale for a whole axis
        if name.startswith("d") and (shape := self.problem.fields["ds"][int(name[1:])]) != "mn":
            strides = strides * [shape == "m", shape == "n"]
        if name in ("b", "scale_b"):
            strides = strides[:, ::-1]
        return np.column_stack([np.array(buffers.addresses(name), np.int64), strides])[self.groups]
