"""Where tensors lie: each in one allocation, with bands of canaries around and between its groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernrig.backends.protocol import Backend
from kernrig.core.dtypes import Encoding
from kernrig.core.errors import RigError, suggestion
from kernrig.core.formulas import Array
from kernrig.core.integers import round_up
from kernrig.core.job import Job
from kernrig.core.planner import Pointer
from kernrig.core.problem import Tensor, View
from kernrig.core.storage import joined_view
from kernrig.verify.elements import Elements, Segments, merged

FRONT_BAND = 16384  # bytes
GROUP_BAND = 1024
GPU_ALIGNMENT = 256  # what cudaMalloc and hipMalloc promise
EMULATED_ALIGNMENT = 16  # the widest GPU access; any more would hide reads past the end


def aligned_bytes(backend: Backend, size: int) -> Array:
    """As a GPU's allocator aligns them, which NumPy's does not."""
    room = backend.xp.empty(size + GPU_ALIGNMENT, np.uint8)
    skip = -backend.address(room) % GPU_ALIGNMENT
    return room[skip : skip + size]


@dataclass(frozen=True)
class Layout:
    """A tensor's groups within one allocation."""

    tensor: Tensor
    starts: tuple[int, ...]  # in elements
    size: int  # bytes
    segments: Segments
    is_workspace: bool = False

    @classmethod
    def of(cls, elements: Elements, tensor: Tensor, storage: str | None, alignment: int, banded: bool) -> "Layout":
        width = tensor.dtype.size
        if storage:
            whole, steps = joined_view(tensor, storage)
            first = FRONT_BAND * banded // width + tensor.offset
            starts, end = [first + step for step in steps], (first + whole.extent) * width
        else:
            starts, end = [], 0
            for view in tensor.views:
                band = (GROUP_BAND if starts else FRONT_BAND) * banded
                starts.append(round_up(end + band, alignment) // width + tensor.offset)
                end = (starts[-1] + view.extent) * width
        segments = elements.segments([merged(view) for view in tensor.views], starts)
        return cls(tensor, tuple(starts), round_up(end, alignment) if banded else end, segments)

    def canary(self, variant: int) -> int:
        """The byte that surrounds the tensor: NaN where it is only read, and finite where adding to it must show."""
        dtype = self.tensor.dtype
        if self.tensor.is_output or dtype.is_integer:
            return (0x5B, 0xA6)[variant % 2]
        return 0x80 if dtype.encoding is Encoding.FNUZ else 0xFF


def workspace_tensors(job: Job) -> list[Tensor]:
    return [Tensor(name, each.dtype, "out", (View.packed(each.size),)) for name, each in job.workspace.items()]


def layouts(elements: Elements, job: Job, alignment: int, banded: bool = True) -> dict[str, Layout]:
    found = {
        name: Layout.of(elements, tensor, job.kernel.storage.get(name), alignment, banded)
        for name, tensor in job.case.problem.tensors.items()
    }
    for tensor in workspace_tensors(job):
        found[tensor.name] = replace(Layout.of(elements, tensor, None, alignment, banded), is_workspace=True)
    return found


class Placement:
    """One copy of a job's tensors and workspaces. This is what planners get as Buffers."""

    def __init__(self, elements: Elements, layouts: Mapping[str, Layout], memory: Mapping[str, Array]) -> None:
        self.elements = elements
        self.layouts = layouts
        self.memory = memory  # uint8, by name
        self._uploads: list[Array] = []

    def _layout(self, name: str) -> Layout:
        if name not in self.layouts:
            raise RigError(f"there is no tensor or workspace '{name}'; {suggestion(name, self.layouts)}")
        return self.layouts[name]

    def addresses(self, name: str) -> Sequence[int]:
        layout, base = self._layout(name), self.elements.backend.address(self.memory[name])
        return [base + start * layout.tensor.dtype.size for start in layout.starts]

    def pointer(self, name: str, group: int = 0) -> Pointer:
        layout, base = self._layout(name), self.elements.backend.address(self.memory[name])
        return Pointer(base + layout.starts[group] * layout.tensor.dtype.size, layout.tensor.dtype, name=name)

    def upload(self, table: Any) -> Pointer:
        data = table if isinstance(table, bytes) else np.ascontiguousarray(table).tobytes()
        memory = aligned_bytes(self.elements.backend, len(data))
        memory[...] = self.elements.upload(data)
        self._uploads.append(memory)
        return Pointer(self.elements.backend.address(memory))

    def run(self, entry: str, name: str, **task: Any) -> None:
        """One of the harness's kernels over all elements of a tensor."""
        layout = self.layouts[name]
        self.elements.step(entry, layout.tensor.dtype, layout.segments, memory=self.memory[name], **task)()

    def gather(self, name: str) -> Array:
        """A tensor's dense bits."""
        tensor = self.layouts[name].tensor
        bits = self.elements.xp.empty(tensor.size, tensor.dtype.bits_name)
        self.run("gather", name, bits=bits)
        return bits
