"""Compare two saved runs, or two kernels within a run.

A run is its number, its name, DEVICE/NUMBER, or a file from --benchmark-json or --rig-json.
With one run it is compared with the latest, and with none the last two are compared.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from kernrig.cli.saved_runs import add_location_options, chosen_devices, chosen_folders
from kernrig.core.errors import RigError, suggestion
from kernrig.history.comparison import DEFAULT_TOLERANCE, HOST_TOLERANCE, Comparison, Pair
from kernrig.history.record import Record, case_namer
from kernrig.history.runs import Run, read_run
from kernrig.history.store import DeviceFolder
from kernrig.history.tables import markdown_text, printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="*", metavar="RUN", help="the old run, then the new one")
    parser.add_argument("--kernels", nargs=2, metavar=("OLD", "NEW"), help="compare kernels, each at its best solution")
    parser.add_argument("-k", dest="keyword", default="", metavar="TEXT", help="only tests whose id holds this text")
    parser.add_argument("--format", choices=("table", "markdown", "csv"), default="table")
    parser.add_argument(
        "--tolerance",
        type=percentage,
        metavar="PERCENT",
        help=f"what counts as the same (default: {DEFAULT_TOLERANCE * 100:g}; {HOST_TOLERANCE * 100:g} on a CPU)",
    )
    add_location_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if len(arguments.runs) > (1 if arguments.kernels else 2):
        raise RigError("give at most two runs, or one with --kernels")
    comparison, remarks = _of_kernels(arguments) if arguments.kernels else _of_runs(arguments)
    comparison = replace(comparison, given_tolerance=arguments.tolerance)
    table = comparison.table()
    if arguments.format == "csv":
        sys.stdout.write(table.as_csv())
        sys.stderr.writelines(f"{printable(line)}\n" for line in remarks)
    elif arguments.format == "markdown":
        print(table.as_markdown(), *(f"- {markdown_text(line)}" for line in [comparison.tally(), *remarks]), sep="\n")
    else:
        print(*table.as_lines(), "", *map(printable, [comparison.tally(), *remarks]), sep="\n")
    return 0


def percentage(text: str) -> float:
    value = float(text.removesuffix("%"))
    if not 0 <= value < float("inf"):
        raise ValueError(text)
    return value / 100


def _of_runs(arguments: argparse.Namespace) -> tuple[Comparison, list[str]]:
    if len(arguments.runs) == 2:
        paths = [_locate(name, arguments) for name in arguments.runs]
    elif arguments.runs:
        paths = [_locate(arguments.runs[0], arguments), _latest(_on_device_of(arguments.runs[0], arguments), 1)[0]]
        if paths[0].resolve() == paths[1].resolve():
            raise RigError(f"{paths[0].stem} is itself the latest run; save a newer one, or name two")
    else:
        paths = _latest(arguments, 2)
    old, new = (_on_one_device(read_run(path), arguments.device) for path in paths)
    before, after = ({each.key: each for each in _timed(run, arguments.keyword)} for run in (old, new))
    pairs = [_pair(record.id, before[key], record) for key, record in after.items() if key in before]
    if not pairs:
        raise RigError(f"runs {old.name} and {new.name} have no timed test{_narrowed(arguments)} in common")
    names = [old.label, new.label] if old.label != new.label else ["old", "new"]
    remarks = [f"{name} is {_described(run)}" for name, run in zip(names, (old, new), strict=True)]
    remarks += [*_unpaired(before, names[0], new, names[1]), *_unpaired(after, names[1], old, names[0])]
    return Comparison(pairs, names[0], names[1]), remarks


def _of_kernels(arguments: argparse.Namespace) -> tuple[Comparison, list[str]]:
    run = read_run(_locate(arguments.runs[0], arguments) if arguments.runs else _latest(arguments, 1)[0])
    run = _on_one_device(run, arguments.device)
    case_name = case_namer(run.records)
    records = sorted(_timed(run, arguments.keyword), key=lambda record: (record.trusted, -record.estimate.median))
    known = {record.kernel or "" for record in records}
    for name in arguments.kernels:
        if name not in known:
            raise RigError(f"run {run.name} timed no kernel '{name}'{_narrowed(arguments)}; {suggestion(name, known)}")
    old, new = arguments.kernels
    before, after = ({each.workload: each for each in records if each.kernel == name} for name in (old, new))
    in_order = {record.workload: case_name(record) for record in run.records}
    pairs = [_pair(case, before[key], after[key]) for key, case in in_order.items() if key in before and key in after]
    if not pairs:
        raise RigError(f"{old} and {new} were timed on no case in common in run {run.name}")
    remarks = [f"from run {_described(run)}"]
    remarks += [f"only {old} has {case_name(record)}" for key, record in before.items() if key not in after]
    remarks += [f"only {new} has {case_name(record)}" for key, record in after.items() if key not in before]
    return Comparison(pairs, old, new), remarks


def _timed(run: Run, keyword: str) -> Iterable[Record]:
    return (record for record in run.records if record.timing and keyword in record.id)


def _pair(name: str, old: Record, new: Record) -> Pair:
    return Pair(name, old.estimate, new.estimate, ", ".join(dict.fromkeys(old.labels + new.labels)))


def _unpaired(timed: Mapping[str, Record], name: str, other: Run, other_name: str) -> Iterator[str]:
    paired = {record.key for record in other.records if record.timing}
    failed = {record.key for record in other.records if record.outcome == "failed"}
    for key, record in timed.items():
        if key not in paired:
            yield f"failed in {other_name}: {record.id}" if key in failed else f"only in {name}: {record.id}"


def _narrowed(arguments: argparse.Namespace) -> str:
    return f" with '{arguments.keyword}' in its id" if arguments.keyword else ""


def _on_one_device(run: Run, given: str | None) -> Run:
    """A file that workers on several device models wrote has each test once for each."""
    devices = sorted({record.device for record in run.records if record.timing})
    if len(devices) < 2:
        return run
    device, *others = chosen_devices(devices, given)
    if others:
        raise RigError(f"{run.name} has times from {', '.join(devices)}: pick one with --device")
    return replace(run, records=tuple(record for record in run.records if record.device == device))


def _described(run: Run) -> str:
    devices = ", ".join(dict.fromkeys(record.device for record in run.records))
    return f"{run.name}, on {devices}" + (f"; it {run.status}" if run.rejected else "")


def _locate(name: str, arguments: argparse.Namespace) -> Path:
    if _is_file(name):
        return Path(name)
    try:
        folder = _only_folder(_on_device_of(name, arguments))
        if path := folder.find(name.rpartition("/")[2]):
            return path
        latest = folder.runs(with_rejected=True)[-1]
        raise RigError(f"no run '{name}' in {folder.path}, where the latest is {latest.stem}")
    except RigError:
        if Path(name).is_file():  # only now, as a program called `main` must not hide the run of that name
            return Path(name)
        raise


def _is_file(name: str) -> bool:
    """Whether it can be nothing else."""
    signs = ["/" in name, name.endswith(".json")]
    return all(signs) or (any(signs) and Path(name).exists())


def _on_device_of(name: str, arguments: argparse.Namespace) -> argparse.Namespace:
    device = "" if _is_file(name) else name.rpartition("/")[0]
    return argparse.Namespace(results=arguments.results, device=device or arguments.device)


def _latest(arguments: argparse.Namespace, count: int) -> list[Path]:
    folder = _only_folder(arguments)
    runs = folder.runs(with_rejected=True)
    if len(runs) < count:
        raise RigError(f"{folder.path} holds only one run; save another, or compare two kernels with --kernels")
    return runs[-count:]


def _only_folder(arguments: argparse.Namespace) -> DeviceFolder:
    folder, *others = folders = chosen_folders(arguments)
    if others:
        raise RigError(f"there are runs on {', '.join(each.path.name for each in folders)}: pick one with --device")
    return folder
