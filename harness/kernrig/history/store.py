"""The results folder: numbered runs, one folder for each device model."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from kernrig.core.errors import RigError
from kernrig.history.baseline import Baseline
from kernrig.history.runs import read_origin, read_run

_RUN_FILE = re.compile(r"[0-9]+_.*\.json", re.DOTALL)
_STOCK_FOLDER = re.compile(r"\w+-\w+-\d+\.\d+-\d+bit")  # where pytest-benchmark saves a project's own benchmarks


@dataclass(frozen=True)
class DeviceFolder:
    path: Path

    @classmethod
    def of(cls, results: Path, device: str) -> "DeviceFolder":
        return cls(results / folder_name(device))

    @property
    def rejected(self) -> Path:
        """Runs that are no baseline lie a level down, where pytest-benchmark does not look."""
        return self.path / "rejected"

    def runs(self, with_rejected: bool = False) -> list[Path]:
        """The oldest first."""
        return _in_order(self._files(with_rejected))

    def find(self, wanted: str | None = None) -> Path | None:
        """The latest accepted run, or the latest of any status with this number, name, commit or glob."""
        return next(reversed(self._latest(wanted)), None)

    def baseline(self, wanted: str | None = None) -> Baseline | None:
        paths = self._latest(wanted)
        return Baseline.merged([read_baseline(path) for path in paths]) if paths else None

    def save(self, name: str, accepted: bool, text_of: Callable[[str], str]) -> Path:
        """Add a run. `text_of` gets its numbered name, and is called while no other process can save."""
        with self.locked():
            stem = f"{max(map(run_number, self._files(with_rejected=True)), default=0) + 1:04}_{name}"
            path = (self.path if accepted else self.rejected) / f"{stem}.json"
            self.write(path, text_of(stem))
        return path

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock  # only runs that save should pay for loading it

        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path / ".lock"):
            yield

    def write(self, path: Path, text: str) -> None:
        """Whole or not at all. The caller holds the lock, so what a killed writer left is simply overwritten."""
        partial = self.path / ".partial"
        with partial.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        path.parent.mkdir(exist_ok=True)
        partial.replace(path)

    def _files(self, with_rejected: bool) -> list[Path]:
        folders = [self.path, self.rejected] if with_rejected else [self.path]
        entries = (entry for folder in folders if folder.is_dir() for entry in folder.iterdir())
        return [entry for entry in entries if _RUN_FILE.fullmatch(entry.name)]

    def _latest(self, wanted: str | None) -> list[Path]:
        """More than one where branches or machines each saved a run of that number."""
        runs = self._files(with_rejected=wanted is not None)
        if wanted is not None:
            runs = _matching(runs, wanted)
            runs = [path for path in runs if path.parent == self.path] or runs
        last = max(map(run_number, runs), default=0)
        return _in_order([path for path in runs if run_number(path) == last])


def device_folders(results: Path) -> list[DeviceFolder]:
    paths = sorted(results.glob("*"))
    return [DeviceFolder(path) for path in paths if path.is_dir() and not _STOCK_FOLDER.fullmatch(path.name)]


def folder_name(device: str) -> str:
    return re.sub(r"[^\w.]+", "-", re.sub(r"\((R|TM)\)", "", device)).strip("-.") or "unknown"


def read_baseline(path: Path) -> Baseline:
    run = read_run(path)
    if run.status != "accepted":
        raise RigError(f"{path} is no baseline, since that run {run.status}")
    return run.baseline


def run_number(path: Path) -> int:
    return int(path.name.partition("_")[0])


def _in_order(runs: Sequence[Path]) -> list[Path]:
    """By number, and by date within one. An unreadable run counts as the later, so that it is not passed over."""
    counts = Counter(map(run_number, runs))

    def place(path: Path) -> tuple[int, bool, str, str]:
        origin = read_origin(path) if counts[run_number(path)] > 1 else None
        return run_number(path), origin is None, origin.datetime if origin else "", path.name

    return sorted(runs, key=place)


def _matching(runs: Sequence[Path], wanted: str) -> list[Path]:
    exact = [path for path in runs if _is_named(path, wanted)]
    if exact or (wanted.isdecimal() and len(wanted) < 7):  # 12 is no start of a commit, and must not find 0007_12ab
        return exact
    at_commit = [path for path in runs if _is_at(path, wanted)] if re.fullmatch("[0-9a-f]{4,}", wanted) else []
    return at_commit or [path for path in runs if any(fnmatchcase(name, f"{wanted}*") for name in _names(path))]


def _is_at(path: Path, commit: str) -> bool:
    """A run with uncommitted changes measured some other code."""
    origin = read_origin(path)
    if origin is None:  # it goes by its name, so that it is reported and not passed over
        return _names(path)[-1].startswith(commit)
    return origin.commit.startswith(commit) and not origin.dirty


def _names(path: Path) -> tuple[str, ...]:
    return path.name, path.stem, path.stem.partition("_")[2]


def _is_named(path: Path, wanted: str) -> bool:
    return wanted in _names(path) or (wanted.isdecimal() and int(wanted) == run_number(path))
