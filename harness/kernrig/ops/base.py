"""What every op provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from kernrig.core.case import Init, Tolerance
from kernrig.core.data import Expected, Fill, Operand, Pass, Pattern, Rounder
from kernrig.core.dtypes import FP32, DType, dtype
from kernrig.core.errors import FieldError, RigError
from kernrig.core.formulas import Array, Formula
from kernrig.core.kernel import Numerics
from kernrig.core.problem import Problem, Tensor, View

REQUIRED: Any = object()
EVERY_TENSOR = "*"


@dataclass(frozen=True)
class Field:
    """One key of a case. The loader evaluates expressions and hands the op a value of this kind.

    size: an int >= 0.  number: an int or float.  text: a string, as typed.  sizes: one size or a tuple of them.
    structure: lists, mappings and scalars as typed; the op calls Statement.evaluate on those that are numbers.
    """

    name: str
    kind: Literal["size", "number", "text", "sizes", "structure"]
    help: str
    default: Any = REQUIRED
    per_group: bool = False  # given inside `groups`; the op gets a PerGroup
    packed: Callable[[Mapping[str, Any]], int] | None = None  # the value when absent or -1, from the other fields


def _already_a_number(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Statement:
    """What one case says about its problem."""

    fields: Mapping[str, Any]  # every Field of the op
    dtypes: Mapping[str, DType] = field(default_factory=dict)  # by tensor, "acc", or EVERY_TENSOR
    offsets: Mapping[str, int] = field(default_factory=dict)  # by tensor, or EVERY_TENSOR
    evaluate: Callable[[Any], Any] = _already_a_number  # a scalar of a structure, as a number or truth value

    def dtype_of(self, name: str, default: DType = FP32) -> DType:
        return self.dtypes.get(name) or self.dtypes.get(EVERY_TENSOR) or default

    def dtype_named(self, path: tuple[str | int, ...], name: Any) -> DType:
        """A dtype given inside a structure."""
        try:
            return dtype(str(name))
        except RigError as error:
            raise FieldError(path, error.message) from None

    def tensor(
        self, name: str, dtype: DType, role: Literal["in", "out", "inout"], views: Sequence[View], axes: Sequence[str]
    ) -> Tensor:
        offset = self.offsets.get(name, self.offsets.get(EVERY_TENSOR, 0))
        return Tensor(name, dtype, role, tuple(views), offset, tuple(axes))

    def formula(self, name: str, text: str, parameters: Sequence[str], arithmetic: DType) -> Formula:
        try:
            return Formula(text, tuple(parameters), arithmetic)
        except RigError as error:
            raise FieldError(name, f"{name}: {error.message}") from None


# Where an output's "values" or "bounds" will be kept, if anywhere. Computing them there saves a copy, and binds
# the reference to return that part.
Room = Callable[[str, str], Array | None]


def no_room(output: str, part: str) -> None:
    return None


@dataclass(frozen=True)
class Question:
    """Everything that a reference may look at, for one group of one pass."""

    xp: Any  # NumPy or CuPy
    problem: Problem
    group: int
    inputs: Mapping[str, Operand]
    data: Pass
    numerics: Numerics
    round: Rounder
    magnitudes: Callable[[Array, float], Array]  # |x| times a factor, and 0 where x is not finite
    arch: str = ""  # of the device, for what its hardware does to every kernel
    room: Room = no_room


class Chooser(Protocol):
    """The fuzzer's source of choices. Failures shrink toward small sizes and first options."""

    def size(self, near: int, least: int = 0) -> int:
        """A length: `least`, 1, around a tile's edge, or of the order of `near`."""

    def integer(self, least: int, most: int) -> int: ...

    def pick(self, options: Sequence[Any]) -> Any: ...


class Op(ABC):
    name: str
    fields: tuple[Field, ...]
    tolerance = Tolerance()  # what `tolerance: auto` means, if not the reference's own bounds
    always_computes = False  # the reference works in float64 even where a problem states no flops

    @abstractmethod
    def problem(self, statement: Statement) -> Problem:
        """Raises FieldError for an impossible problem. It runs at collection, so it is cheap."""

    @abstractmethod
    def passes(self, problem: Problem, numerics: Numerics) -> Sequence[Pass]:
        """The `auto` data: two or more passes that between them expose every kind of fault."""

    @abstractmethod
    def reference(self, question: Question) -> Mapping[str, Expected]:
        """The right answer by output name. It shares no index arithmetic with any kernel."""

    @abstractmethod
    def vary(self, problem: Problem, choose: Chooser) -> dict[str, Any]:
        """Fields of a nearby problem as they are written in a case file, with `groups` as a list of mappings."""

    def fill(self, problem: Problem, tensor: Tensor, group: int, init: Init) -> Fill:
        """A given `init` for one view. "none" asks for timing data: ordinary values, since zeros run faster."""
        match init.method, init.numbers:
            case "file", _:
                return Fill(Pattern.ARRAY, file=init.file)
            case method, (first, *rest):
                return Fill(Pattern[method.upper()], first, rest[0] if rest else 0.0)
            case "integer", _:
                return Fill(Pattern.INTEGER, -5, 5)
            case "sequential", _:
                return Fill(Pattern.INDEX)
            case "coordinates", _:
                return Fill(Pattern.COORDINATES)
            case _ if tensor.dtype.is_integer:
                # Fractions would all round to zero and prove nothing.
                limit = min(tensor.dtype.largest + 1, 128)
                return Fill(Pattern.INTEGER, -limit, limit)
            case "special", _:
                return Fill(Pattern.SPECIAL, 16)
            case "decimal", _:
                return Fill(Pattern.UNIFORM, 0, 1)
        return Fill(Pattern.UNIFORM, -1, 1)

    def suspects(self, question: Question) -> Iterator[tuple[str, str, Array]]:
        """Known wrong answers, tried after a failure: output name, words that follow "equals", float64 values."""
        return iter(())
