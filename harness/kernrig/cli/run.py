"""Check and time one problem, with no case file.

It runs on the project's kernels and the bundled ones. Keys and values are those of a case file; commas make a
list, and a dot reaches into a mapping. Options, such as --rig-backend=cpu, are passed on to pytest.

    kernrig run transpose m=1024 n=1024 dtype=fp16
    kernrig run permute shape=4,16,32,5 order=0,2,3,1 kernels=bundled
    kernrig run gemm m=256 n=256 sweep.k=64..512..*2 dtype.c=fp32 'epilogue=relu(acc)'

The exit status is 0 if every kernel that ran was right, 1 if one failed or all were skipped, and 2 or more for
bad input.
"""

import argparse
import json
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest import mock

from kernrig.core.errors import RigError

if TYPE_CHECKING:
    import pytest

_FILE = "command-line.yaml"
_KEY_VALUE = re.compile(r"([^\W\d][\w,-]*(?:\.[\w,-]+)*)=(.*)", re.DOTALL)
_DEFAULTS = ("kernels: '*'", "bench: true")
# pytest would warn that it cannot rewrite the asserts of a plugin that is already imported.
_PYTEST_OPTIONS = ("-p", "kernrig.plugin", "--assert=plain", "-qq", "--no-summary")
# The rest of `addopts` is the suite's: selection, saving, the gate, and the options of a conftest.py.
_KEPT_ADDOPTS = ("--rig-", "--benchmark-storage", "-p")

_Line = tuple[str, str]  # of the case file, and the argument that it came from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s OP KEY=VALUE ... [pytest's options]"
    parser.add_argument("op", metavar="OP", help="such as gemm, grouped_gemm, transpose or permute")
    parser.set_defaults(passed_on=())


def run(arguments: argparse.Namespace) -> int:
    import pytest

    from kernrig.cli.settings import added_options, project_config

    keys, options = _separated(arguments.passed_on)
    lines = [(f"op: {json.dumps(arguments.op)}", arguments.op), *((line, "") for line in (*_DEFAULTS, "cases:", "-"))]
    # A mapping's position is its first key's, so that one stands for no argument.
    lines += [("  <<: {}", ""), *_lines(keys, "  ")]
    verdicts = _Verdicts(lines, shlex.join(["kernrig", "run", arguments.op, *arguments.passed_on]))
    project = project_config()
    added = [word for option in added_options(project, *_KEPT_ADDOPTS) for word in option]
    with (
        tempfile.TemporaryDirectory(prefix="kernrig-") as folder,
        # The project's ops and planners would otherwise leave __pycache__, here and in the worker.
        mock.patch.dict(os.environ, PYTHONDONTWRITEBYTECODE="1"),
        mock.patch.object(sys, "dont_write_bytecode", True),
    ):
        file = Path(folder, _FILE)
        file.write_text("".join(f"{line}\n" for line, _ in lines), encoding="utf-8", errors="surrogateescape")
        places = [f"--rootdir={project.rootpath}", f"--confcutdir={folder}", "-o", f"cache_dir={folder}/cache"]
        places += ["-c", str(project.inipath)] if project.inipath else []
        status = pytest.main([str(file), *places, "-o", "addopts=", *added, *_PYTEST_OPTIONS, *options], [verdicts])
    verdicts.show()
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        raise RigError("the options leave no kernel to run")
    return int(status)


def _separated(words: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    """Nested keys, each ending in the argument that gives it, and the options for pytest."""
    keys: dict[str, Any] = {}
    options: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        match = _KEY_VALUE.fullmatch(word)
        if match is None or before in ("-o", "--override-ini", "-k", "-m"):
            if not word.startswith("-") and (not before.startswith("-") or "=" in before):
                raise RigError(f"'{word}' is not KEY=VALUE; put no spaces around '=', and quote a value that has any")
            options.append(word)
            continue
        *outer, last = match[1].split(".")
        level: Any = keys
        for name in outer:
            level = level.setdefault(name, {}) if isinstance(level, dict) else level
        if not isinstance(level, dict) or last in level:
            raise RigError(f"{word}: '{match[1].partition('.')[0]}' is already given; remove one")
        level[last] = word
    return keys, options


def _lines(keys: dict[str, Any], indent: str) -> Iterator[_Line]:
    for key, given in keys.items():
        if isinstance(given, dict):
            inner = list(_lines(given, indent + "  "))
            yield from [(f"{indent}{key}:", inner[0][1]), *inner]
        else:
            yield f"{indent}{key}: {_as_yaml(key, given.partition('=')[2])}", given


def _as_yaml(key: str, value: str) -> str:
    value = " ".join(value.splitlines()).strip()
    if value.startswith(("[", "{")):
        # Paths start from here, and not from the case file's temporary folder.
        return re.sub(r"\bfile: +['\"]?([^,}'\"]+)['\"]?", lambda match: f"file: {_as_yaml('file', match[1])}", value)
    if key == "file":
        return json.dumps(str(Path(value).expanduser().absolute()), ensure_ascii=False)
    if "," in value and not re.search(r"[(\[]", value):
        return f"[{', '.join(_as_yaml('', part) for part in value.split(','))}]"
    return value if value in ("", "null") else json.dumps(value, ensure_ascii=False)


class _Verdicts:
    """A pytest plugin that keeps what there is to tell."""

    def __init__(self, lines: Sequence[_Line], command: str) -> None:
        self._lines, self._command = lines, command
        self._only_compiles = False
        self._errors: list[str] = []
        self._reports: list[pytest.TestReport] = []

    def pytest_configure(self, config: "pytest.Config") -> None:
        self._only_compiles = bool(config.option.rig_compile)

    def pytest_collectreport(self, report: "pytest.CollectReport") -> None:
        if report.failed:
            self._errors.append(report.longreprtext)

    def pytest_runtest_logreport(self, report: "pytest.TestReport") -> None:
        if hasattr(report, "kernrig"):
            self._reports.append(report)

    def _in_arguments(self, message: str) -> str:
        """The message with arguments in place of positions in a file that the user never saw."""

        def argument(match: re.Match[str]) -> str:
            word = self._lines[min(int(match[1]), len(self._lines)) - 1][1]
            return f"{word}: " if word else ""

        message = re.sub(r"(?m)^reproduce: .*", lambda _: f"reproduce: {self._command}", message)
        return re.sub(rf"(?m)^.*{_FILE}:(\d+):\d+: ", argument, message)

    def show(self) -> None:
        from kernrig.history.record import Record
        from kernrig.history.tables import Column, Table, figure, printable

        records = [Record.from_json(vars(report)["kernrig"]) for report in self._reports]
        rows, several = [], len({record.case for record in records}) > 1
        for report, record in zip(self._reports, records, strict=True):
            if report.failed:
                print(f"\n{printable(report.nodeid.partition('::')[2])}:\n{self._in_arguments(report.longreprtext)}")
            reason = report.longrepr[2].removeprefix("Skipped: ") if isinstance(report.longrepr, tuple) else ""
            notes = [reason, *(each for each in record.labels if each != record.outcome)]
            notes += record.timing.notes if record.timing else ()
            milliseconds = record.estimate.median * 1e3 if record.timing else None
            rates = (figure(value) or "-" for value in (milliseconds, record.tflops or None, record.gbps))
            verdict = f"compiled for {record.device}" if self._only_compiles and report.passed else record.outcome
            named = [record.case * several, record.kernel or "", verdict]
            rows.append([*named, *rates, record.solution_label, "; ".join(filter(None, notes))])
        if rows:
            columns = (
                *map(Column, ("case", "kernel", "verdict")),
                *(Column(title, numeric=True) for title in ("ms", "TFLOP/s", "GB/s")),
                *map(Column, ("solution", "notes")),
            )
            print("", *Table(columns, rows).without_empty_columns().as_lines(), sep="\n")
        for error in self._errors:
            print(f"kernrig: {self._in_arguments(error)}", file=sys.stderr)
