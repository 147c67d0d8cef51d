"""What is kept of one test: for the summary, --rig-json, saved runs and tuning."""

import hashlib
import json
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kernrig.core.case import Case
from kernrig.core.job import Ceilings, Result, Timing
from kernrig.core.kernel import Kernel
from kernrig.core.planner import Solution
from kernrig.core.program import Binary
from kernrig.core.target import Target
from kernrig.history.estimates import Estimate
from kernrig.history.sources import source_hash

UNBOUNDED = sys.float_info.max  # an infinite error ratio, which JSON has no way to write


@dataclass(frozen=True)
class Record:
    """Saved runs hold these fields by name. A new one needs a default, so that older runs still open."""

    id: str
    case: str  # its name, with the swept values
    op: str
    kernel: str | None
    solution: dict[str, Any]
    backend: str
    device: str
    problem: dict[str, Any]
    outcome: str  # pytest's word, or "unverified"
    problem_key: str
    workload: str  # names the problem together with the data and cache state that it is timed on
    pinned: str = ""  # the parameters that were asked for, where `best` would leave the choice open
    driver: str = ""
    compiler: str | None = None
    source_hash: str | None = None  # of timed tests
    numerics: str = ""
    flops: int = 0
    bytes_moved: int = 0
    operands: str = ""  # the dtype that is multiplied
    peak_flops: float | None = None  # the device's measured ceilings, per second
    peak_bytes: float | None = None
    error_ratio: float | None = None
    message: str = ""
    error_map: tuple[tuple[float, ...], ...] = ()
    grid: tuple[int, ...] | None = None
    block: tuple[int, ...] | None = None
    registers: int | None = None
    shared: int | None = None
    spills: int | None = None
    timing: Timing | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls,
        test_id: str,
        case: Case,
        kernel: Kernel | None,
        solution: Solution,
        target: Target,
        driver: str,
        outcome: str,
        result: Result | None = None,
        binary: Binary | None = None,
        ceilings: Ceilings | None = None,
        pinned: Solution | None = None,
    ) -> "Record":
        problem = case.problem
        result = result or Result("error")
        operands = (kernel and kernel.numerics.compute) or next(iter(problem.tensors.values())).dtype
        ratio = result.error_ratio
        return cls(
            id=test_id,
            case=f"{case.name}[{'-'.join(case.labels)}]" if case.labels else case.name,
            op=problem.op,
            kernel=kernel.name if kernel else None,
            solution=plain(solution),
            backend=target.backend,
            device=target.device,
            problem=plain(problem.as_json()),
            outcome=outcome,
            problem_key=problem.key,
            workload=_workload(case),
            pinned=solution_label(plain(pinned)) if pinned else "",
            driver=driver,
            compiler=binary.compiler if binary else None,
            source_hash=source_hash(kernel) if kernel and result.timing else None,
            numerics=str(kernel.numerics) if kernel else "",
            flops=int(problem.flops),
            bytes_moved=int(problem.bytes_moved),
            operands=operands.name,
            peak_flops=ceilings.flops_per_second.get(operands.name) if ceilings else None,
            peak_bytes=ceilings.bytes_per_second if ceilings else None,
            error_ratio=None if ratio is None else float(ratio) if math.isfinite(ratio) else UNBOUNDED,
            message=result.message,
            error_map=result.error_map,
            grid=result.grid,
            block=result.block,
            registers=result.registers,
            shared=result.shared,
            spills=result.spills,
            timing=result.timing,
        )

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Record":
        """Takes what `as_json` gave, on trust."""
        fields = {name: _frozen(data[name]) for name in cls.__dataclass_fields__}
        if data["timing"]:
            fields["timing"] = Timing(**{name: _frozen(value) for name, value in data["timing"].items()})
        return cls(**fields)

    def as_json(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in self.__dataclass_fields__}
        data.update(
            timing=self.timing and vars(self.timing),
            key=self.key,
            time_us=self.estimate.median * 1e6 if self.timing else None,
            tflops=self.tflops,
            gbps=self.gbps,
            roofline=self.roofline,
        )
        return plain(data)

    @property
    def key(self) -> str:
        """Names this test in history. It survives the renaming of cases and files, and a new choice for `best`."""
        return "/".join([self.workload, self.kernel or "", *([self.pinned] if self.pinned else [])])

    @property
    def file(self) -> str:
        return self.id.partition("::")[0]

    @property
    def solution_label(self) -> str:
        return solution_label(self.solution)

    @property
    def trusted(self) -> bool:
        """Timed, and shown to be right."""
        return self.outcome == "passed" and self.timing is not None

    @property
    def labels(self) -> list[str]:
        """What a reader must know before taking this result at face value."""
        method = self.timing.method if self.timing else None
        labels = [
            self.outcome if self.outcome != "passed" else "",
            "emulated" if method == "emulated" else "hot cache" if self.timing and self.timing.cache == "hot" else "",
            self.numerics,
        ]
        return [label for label in labels if label]

    @cached_property
    def estimate(self) -> Estimate:
        assert self.timing is not None
        return Estimate.of(self.timing)

    @property
    def tflops(self) -> float | None:
        return self._rate(self.flops / 1e12)

    @property
    def gbps(self) -> float | None:
        return self._rate(self.bytes_moved / 1e9)

    @property
    def roofline(self) -> float | None:
        """The least time that the device's ceilings allow, as a share of the time taken."""
        if not self.peak_bytes or (self.flops and not self.peak_flops):
            return None
        return self._rate(max(self.bytes_moved / self.peak_bytes, self.flops / (self.peak_flops or 1)))

    def _rate(self, work: float) -> float | None:
        return work / self.estimate.median if self.timing and self.estimate.median > 0 else None


def case_namer(records: Iterable[Record]) -> Callable[[Record], str]:
    """Names a record's case, with its file where another file among `records` has a case of that name."""
    files = Counter(case for case, _ in {(record.case, record.file) for record in records})
    return lambda record: f"{record.file}::{record.case}" if files[record.case] > 1 else record.case


def solution_label(solution: Solution) -> str:
    return ",".join(f"{name}={value}" for name, value in sorted(solution.items()))


def plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """The same in strict JSON's own types, which are also all that xdist can send."""
    result: dict[str, Any] = json.loads(json.dumps(dict(values), default=_scalar), parse_constant=str)
    return result


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _scalar(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else str(value)


def _workload(case: Case) -> str:
    # Data is part of it because a GPU runs faster on some values, such as zeros, than on others.
    data = sorted((name, init.method, init.numbers, init.file and init.file.name) for name, init in case.init.items())
    hot = case.bench is not None and case.bench.cache == "hot"
    data_key = f"-{hashlib.sha256(json.dumps(data).encode()).hexdigest()[:8]}" if data else ""
    return f"{case.problem.key}{data_key}{'-hot' if hot else ''}"
