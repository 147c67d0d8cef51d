"""Write the saved runs as one HTML page: history, roofline, rankings and failures."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from kernrig.cli.saved_runs import add_location_options, chosen_folders
from kernrig.core.errors import RigError
from kernrig.history.report import render_report
from kernrig.history.runs import Run, read_run


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="runs, or files from --rig-json or --benchmark-json, oldest first (default: the saved runs)",
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("report.html"), help="(default: %(default)s)")
    parser.add_argument("--last", type=int, default=200, metavar="N", help="runs per device (default: %(default)s)")
    add_location_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.last < 1:
        raise RigError("--last must be 1 or more")
    if arguments.output.suffix.lower() in (".json", ".yaml") or arguments.output in arguments.files:
        raise RigError(f"-o names the page to write, and {arguments.output} may hold results; give an .html file")
    paths = arguments.files or [
        path for folder in chosen_folders(arguments) for path in folder.runs(with_rejected=True)[-arguments.last :]
    ]
    problems: list[str] = []
    page = render_report(_readable(paths, problems), problems)
    if len(problems) == len(paths):
        raise RigError("\n".join(problems))
    try:
        arguments.output.parent.mkdir(parents=True, exist_ok=True)
        arguments.output.write_text(page, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise RigError(f"cannot write {arguments.output}: {error.strerror}") from None
    sys.stderr.writelines(f"left out: {problem}\n" for problem in problems)
    print(f"wrote {arguments.output}")
    return 1 if problems else 0


def _readable(paths: Sequence[Path], problems: list[str]) -> Iterator[Run]:
    for path in paths:
        try:
            yield read_run(path)
        except RigError as error:
            problems.append(str(error))
