"""Host-side planning: the interface behind a manifest's `plan` key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any, Protocol

from kernrig.core import dtypes
from kernrig.core.dtypes import DType
from kernrig.core.problem import Problem
from kernrig.core.target import Target

if TYPE_CHECKING:
    from numpy.typing import NDArray

Solution = Mapping[str, Any]  # one value for each of the manifest's `params`


def _count(value: Any, what: str) -> int:
    """A plain exception, unlike a RigError, is reported with the planner's line."""
    if not isinstance(value, Integral) or int(value) < 0:
        raise ValueError(f"{what} must be an integer of 0 or more, not {value!r}")
    return int(value)


@dataclass(frozen=True)
class Workspace:
    """Scratch memory. It is guarded, and poisoned before each pass unless it is `zeroed`."""

    dtype: DType
    size: int  # elements
    zeroed: bool = False  # zeroed before each launch, inside the timing

    def __init__(self, dtype: DType | str, size: int, zeroed: bool = False) -> None:
        element = dtype if isinstance(dtype, DType) else dtypes.dtype(dtype, *dtypes.BUFFER_DTYPES.values())
        vars(self).update(dtype=element, size=_count(size, "a workspace's size"), zeroed=zeroed)


@dataclass(frozen=True)
class Plan:
    """What one solution needs compiled and allocated, beyond what the manifest says."""

    entries: tuple[str, ...] = ()  # in place of the manifest's `entry`; parameters are substituted as there
    defines: Mapping[str, Any] = field(default_factory=dict)
    workspace: Mapping[str, Workspace] = field(default_factory=dict)

    def __post_init__(self) -> None:
        entries: Any = self.entries
        vars(self).update(entries=(entries,) if isinstance(entries, str) else tuple(entries))
        if not all(isinstance(each, Workspace) for each in self.workspace.values()):
            raise TypeError("each workspace is a kernrig.Workspace(dtype, size)")


@dataclass(frozen=True)
class Pointer:
    """A device address as an argument. With a dtype, the entry's pointer type is checked against it."""

    address: int
    dtype: DType | None = None
    depth: int = 1  # 2 for an array of pointers
    name: str = ""


@dataclass(frozen=True)
class Launch:
    """One kernel launch. An argument is a Pointer, a number, or the bytes of a struct passed by value."""

    args: Sequence[Any]
    grid: tuple[int, ...] = (1,)  # a grid with no blocks is not launched
    block: tuple[int, ...] = (1,)
    shared: int = 0  # dynamic shared bytes
    entry: int = 0  # index into the plan's entries
    # CUDA, sm_90 and later: may start before the launch ahead of it in the same list has ended,
    # and waits for that one's results itself (griddepcontrol.wait).
    overlaps: bool = False

    def __post_init__(self) -> None:
        vars(self).update(args=list(self.args), shared=_count(self.shared, "shared"), entry=_count(self.entry, "entry"))


class Buffers(Protocol):
    """Where one copy of a problem's tensors and workspaces lies. Their contents are not for planners to see."""

    def pointer(self, name: str, group: int = 0) -> Pointer:
        """The first element of a tensor or workspace."""

    def addresses(self, name: str) -> Sequence[int]:
        """The address of a tensor's first element in each group."""

    def upload(self, table: "NDArray[Any] | bytes") -> Pointer:
        """Copy descriptors to the device, once and outside the timing. They start on a 256-byte boundary."""


class Planner:
    """Subclass this. The constructor, `choose` and `plan` are pure, and may raise Unsupported with a reason."""

    def __init__(self, problem: Problem, target: Target) -> None:
        self.problem = problem
        self.target = target

    def choose(self, solutions: Sequence[Solution]) -> Solution:
        """The solution expected to be fastest, among those that the manifest and the case allow."""
        return solutions[0]

    def plan(self, solution: Solution) -> Plan:
        return Plan()

    def bind(self, solution: Solution, buffers: Buffers) -> Sequence[Launch]:
        """The launches that solve the problem, in order. All of them are timed."""
        raise NotImplementedError(f"{type(self).__name__} needs a bind(solution, buffers) method")
