"""The file of one saved run: pytest-benchmark's JSON, with a `kernrig` section added."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

from kernrig.core.errors import RigError
from kernrig.history.baseline import Baseline, Reference, number_in
from kernrig.history.record import Record
from kernrig.history.validation import cause, validated

FORMAT = 1  # goes up only when an older kernrig would misread a newer file

# Only an accepted run is ever a baseline.
Status = Literal["accepted", "failed the gate", "stopped early", "had no verified timing"]
_UNSAVED = "was written by --rig-json"
_CORRUPTION = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True)
class Origin:
    datetime: str
    commit: str
    dirty: bool


@dataclass(frozen=True)
class Run:
    name: str
    status: str
    datetime: str
    commit: str
    dirty: bool
    records: tuple[Record, ...]  # those that were timed or failed
    baseline: Baseline

    @property
    def rejected(self) -> bool:
        return self.status not in ("accepted", _UNSAVED)

    @property
    def number(self) -> int | None:
        """None for a file that was not saved as part of a history."""
        return number_in(self.name)

    @property
    def label(self) -> str:
        return self.name if self.number is None else f"{self.number:04}"

    @property
    def commit_label(self) -> str:
        """A short hash, with + where there were uncommitted changes."""
        known = self.commit not in ("", "unversioned", "unknown")
        return f"{self.commit[:8]}{'+' if self.dirty else ''}" if known else self.label


def run_document(
    header: Mapping[str, Any],
    records: Sequence[Record],
    status: Status,
    baseline: Baseline,
    with_data: bool = False,
    with_unverified: bool = False,
) -> dict[str, Any]:
    """`header` holds machine_info, commit_info, datetime and version."""
    listed, others = [], []
    for record in records:
        if record.trusted or (with_unverified and record.timing and record.outcome == "unverified"):
            listed.append(record)
        elif record.timing or record.outcome == "failed":
            others.append(record)
    return {
        **header,
        "benchmarks": [benchmark_entry(record, with_data) for record in listed],
        "kernrig": {
            "format": FORMAT,
            "status": status,
            "others": [record.as_json() for record in others],
            "baseline": [asdict(reference) for reference in baseline.references],
        },
    }


def benchmark_entry(record: Record, with_data: bool = False) -> dict[str, Any]:
    assert record.timing is not None
    samples, estimate = record.timing.samples, record.estimate
    inside = [each for each in samples if estimate.q1 - 1.5 * estimate.iqr <= each <= estimate.q3 + 1.5 * estimate.iqr]
    iqr_outliers = len(samples) - len(inside)
    stddev_outliers = sum(abs(each - estimate.mean) > estimate.stddev for each in samples)
    stats = {
        **{name: getattr(estimate, name) for name in ("min", "max", "mean", "stddev", "median", "iqr", "q1", "q3")},
        "rounds": estimate.rounds,
        "iqr_outliers": iqr_outliers,
        "stddev_outliers": stddev_outliers,
        "outliers": f"{stddev_outliers};{iqr_outliers}",
        "ld15iqr": min(inside, default=estimate.min),
        "hd15iqr": max(inside, default=estimate.max),
        "ops": 1 / estimate.mean if estimate.mean else 0,
        "total": sum(samples),
        "iterations": record.timing.batch,
        **({"data": list(samples)} if with_data else {}),
    }
    extra_info = record.as_json()
    return {
        "group": record.case,
        "name": record.id.partition("::")[2] or record.id,
        "fullname": record.id,
        "params": {**extra_info["solution"], "op": record.op, "kernel": record.kernel},
        "param": record.kernel,
        "extra_info": extra_info,
        "options": {"timer": f"kernrig.{record.timing.method}"},
        "stats": stats,
    }


def run_text(value: Any, indent: str = "") -> str:
    """JSON with one line for each test, which is short to store and reads well in a diff."""
    inner = indent + " "
    if isinstance(value, dict) and value and len(indent) < 2:
        lines = [f"{inner}{json.dumps(str(name))}: {run_text(each, inner)}" for name, each in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}" + ("" if indent else "\n")
    if isinstance(value, list) and value:
        return "[\n" + ",\n".join(inner + json.dumps(each, default=str) for each in value) + f"\n{indent}]"
    return json.dumps(value, default=str)


def read_run(path: Path) -> Run:
    """Opens a saved run, or a file written by --benchmark-json or --rig-json."""
    try:
        document = json.loads(path.read_bytes())
        if isinstance(document, list):
            return Run(path.stem, _UNSAVED, "", "", False, _records(document), Baseline())
        section = document["kernrig"]
        if section["format"] > FORMAT:
            raise RigError(f"{path} has format {section['format']}, and this kernrig reads up to {FORMAT}: upgrade it")
        extras = [entry["extra_info"] for entry in document["benchmarks"]]
        commit = document["commit_info"]
        return Run(
            name=path.stem,
            status=str(section["status"]),
            datetime=str(document["datetime"]),
            commit=str(commit.get("id", "")),
            dirty=bool(commit.get("dirty")),
            # Entries without a workload come from the project's ordinary benchmarks.
            records=_records([*(extra for extra in extras if "workload" in extra), *section["others"]]),
            baseline=baseline_from_json(path.stem, section["baseline"]),
        )
    except OSError as error:
        raise RigError(f"cannot read {path}: {error.strerror}") from None
    except _CORRUPTION as error:
        raise RigError(f"{path} is corrupt, or is no run of kernrig's ({cause(error)}): restore or delete it") from None


def read_origin(path: Path) -> Origin | None:
    """None if it cannot be read. In a file as `run_text` laid it out, only the first few lines are."""
    try:
        with path.open("rb") as file:
            lines = list(takewhile(lambda line: not line.startswith(b' "benchmarks"'), file))
        head = b"".join(lines).rstrip()
        document = json.loads(head[:-1] + b"}" if head.endswith(b",") else path.read_bytes())
        commit = document["commit_info"]
        return Origin(str(document["datetime"]), str(commit.get("id", "")), bool(commit.get("dirty")))
    except (OSError, *_CORRUPTION):
        return None


def baseline_from_json(run: str, references: Any) -> Baseline:
    return Baseline(run, validated(Reference, references))


def _records(entries: Iterable[Any]) -> tuple[Record, ...]:
    records = validated(Record, entries)
    for record in records:
        if record.timing and not (record.timing.samples and all(0 <= each < 1e9 for each in record.timing.samples)):
            raise ValueError(f"{record.id} has impossible samples")
    return records
