"""One way to cut a problem into tiles, and how it divides shared memory. tiling.cuh is the device's side of this."""

from dataclasses import dataclass
from functools import cached_property

from kernrig import cdiv

from .matrices import LINE_BYTES
from .schedule import Shape

_MAX_STAGES = 16
_BARRIER_BYTES = 8 * (2 * _MAX_STAGES + 1)


@dataclass(frozen=True, eq=False)
class Workload:
    """A problem, turned one way or the other."""

    swap: bool
    shapes: tuple[Shape, ...]
    left_transposed: bool
    right_transposed: bool
    out_transposed: bool
    out_aligned: bool
    out_size: int  # bytes in an element of c
    staged_size: int  # and in one of each whole matrix that the epilogue reads
    promotes: bool
    scales_each_step: bool
    scale_block: int  # columns that share such a scale, or 0
    can_load_directly: bool
    bytes_moved: int
    bytes_repacked: int
    shared_limit: int
    sm_count: int

    @cached_property
    def largest(self) -> tuple[int, ...]:
        """The most rows, columns and steps of any group."""
        return tuple(max((shape[axis] for shape in self.shapes), default=0) for axis in range(3))


@dataclass(frozen=True)
class Tiling:
    work: Workload
    rows: int
    width: int
    multicast: int
    abreast: int
    split_k: int
    is_listed: bool  # in tables, where tiles may be narrower than `width`; else all are equal
    is_direct: bool = False  # threads load the operands, which are not repacked

    @property
    def consumers(self) -> int:
        return self.rows // 64

    @property
    def cluster(self) -> int:
        return self.multicast * self.abreast * self.split_k

    @property
    def clusters(self) -> int:
        """How many run at once. Large ones do not pack into every group of multiprocessors."""
        return max(1, (self.work.sm_count if self.cluster <= 2 else self.work.sm_count * 10 // 11) // self.cluster)

    @property
    def height(self) -> int:
        """Of a cluster's tile."""
        return self.rows * self.multicast

    def grid(self, shape: Shape) -> tuple[int, int]:
        """The clusters' tiles, down and across."""
        return cdiv(shape.rows, self.height), cdiv(shape.columns, self.width * self.abreast)

    @cached_property
    def tiles(self) -> int:
        """The clusters' tiles, before any is cut."""
        return sum(down * across for down, across in map(self.grid, self.work.shapes))

    @property
    def waves(self) -> int:
        return cdiv(self.tiles, self.clusters)

    @cached_property
    def is_single_wave(self) -> bool:
        return not self.is_listed and self.waves == 1

    @property
    def repacks(self) -> bool:
        return self.work.bytes_repacked > 0 and not self.is_direct

    def steps(self, shape: Shape) -> int:
        """Of the longest main loop. Where k is too short to give each block a step, the others load zeros."""
        return max(1, cdiv(shape.steps, self.split_k))

    @property
    def slab(self) -> int:
        return self.width if self.width <= 32 else 64

    @property
    def boxes(self) -> tuple[int, int]:
        """The rows, and the columns, that one load brings."""
        left = 64 if self.work.left_transposed else self.rows // self.abreast
        return left, self.slab if self.work.right_transposed or self.is_listed else self.width // self.multicast

    def lines(self, rows: int, columns: int) -> int:
        """In one step of this much of a tile. A transposed slab has one for each k, however narrow it is."""
        left = cdiv(rows, 64) * 64 if self.work.left_transposed else rows
        return left + (cdiv(columns, 64) * 64 if self.work.right_transposed else columns)

    @property
    def stage_bytes(self) -> int:
        return max(self.lines(self.rows, self.width) * LINE_BYTES, self.rows * self.slab * self.work.staged_size)

    @property
    def staging_bytes(self) -> int:
        """A warpgroup's output panels: two, unless that would cost the widest tiles a stage."""
        panel = 64 * self.slab * self.work.out_size
        return panel if self.consumers * panel > 16384 and self.width > 192 else 2 * panel

    @property
    def _outside_ring(self) -> int:
        partial_sums = (self.split_k - 1) * self.rows * self.width * 4
        return self.consumers * self.staging_bytes + partial_sums + _BARRIER_BYTES

    @cached_property
    def stages(self) -> int:
        return min(_MAX_STAGES, (self.work.shared_limit - self._outside_ring) // self.stage_bytes)

    @property
    def shared_bytes(self) -> int:
        return self.stages * self.stage_bytes + self._outside_ring
