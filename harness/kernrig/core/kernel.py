"""A kernel, as its manifest describes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from kernrig.core.dtypes import DType
from kernrig.core.errors import Position
from kernrig.core.expressions import Expression
from kernrig.core.planner import Solution
from kernrig.core.program import Parameter
from kernrig.core.target import BACKENDS


@dataclass(frozen=True)
class Numerics:
    """Looser arithmetic that a kernel admits to."""

    compute: DType | None = None  # operands are rounded or cut to this before multiplying
    partials: DType | None = None  # partial results are stored in this
    rounding: Literal["nearest", "toward_zero"] = "nearest"  # of the output
    acc_bits: int | None = None  # significant bits that the accumulator keeps

    def summing_bits(self, acc: DType) -> int:
        """The fewest significant bits that the kernel says a running sum keeps."""
        return min(each for each in (acc.precision, self.acc_bits, self.partials and self.partials.precision) if each)

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in vars(self).items() if value not in (None, "nearest"))


@dataclass(frozen=True)
class PythonName:
    """`impl.py:name`."""

    file: Path
    name: str


@dataclass(frozen=True)
class Argument:
    """One of `args`. A tensor, a workspace and `stream` are expressions of one bare name."""

    value: Expression
    array: DType | None = None  # set for {array: , dtype: }


@dataclass(frozen=True)
class WorkspaceRequest:
    dtype: DType
    size: Expression


@dataclass(frozen=True)
class Kernel:
    name: str
    op: str
    position: Position
    positions: Mapping[str, Position] = field(default_factory=dict)  # of each key's value, for later messages
    bundled: bool = False

    source: Path | None = None  # exactly one of source, library and call
    library: Path | None = None
    call: PythonName | None = None
    entry: str = ""
    signature: tuple[Parameter, ...] = ()  # of a library's entry
    returns_status: bool = True  # false where the signature returns void
    plan: PythonName | None = None
    host: bool = False
    arrays: Literal["native", "torch"] = "native"

    backends: tuple[str, ...] = BACKENDS
    arch: tuple[str, ...] = ()  # globs; they apply to GPUs only
    supports: Expression | None = None
    solutions: tuple[Solution, ...] = ({},)  # the product of `params`, before `where`
    where: Expression | None = None

    defines: Mapping[str, Expression] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    include_dirs: tuple[Path, ...] = ()
    compiler: Literal["nvcc", "hipcc"] | None = None

    grid: Expression | None = None  # gives a number, or a tuple of up to three
    block: Expression | None = None
    shared: Expression | None = None
    args: tuple[Argument, ...] = ()
    storage: Mapping[str, Literal["concat", "stack"]] = field(default_factory=dict)
    workspace: Mapping[str, WorkspaceRequest] = field(default_factory=dict)
    reads: tuple[str, ...] = ()
    zeroed: tuple[str, ...] = ()
    numerics: Numerics = Numerics()

    def position_of(self, key: str) -> Position:
        return self.positions.get(key, self.position)
