"""How much time the planners' choices lose against the fastest solutions.

Time every solution once, on a GPU. Then check the choices, here or on any machine, as often as a cost model changes:

    pytest CASES --rig-solutions=all --rig-json=all.json
    python benchmarks/planner_regret.py all.json CASES

The cases need `bench: true`. Arguments not listed here go to pytest, which only compiles.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = Mapping[str, Any]


@dataclass(frozen=True)
class Choice:
    """The timed records of the solution that a planner chose, and of the fastest."""

    label: str
    chosen: Record
    fastest: Record

    @property
    def regret(self) -> float:
        return float(self.chosen["time_us"] / self.fastest["time_us"])


def contest(record: Record) -> str:
    return json.dumps([record["kernel"], record["op"], record["problem"]], sort_keys=True)


def choices(planned: Iterable[Record], measured: Iterable[Record]) -> Iterator[Choice]:
    timed = defaultdict(list)
    for record in measured:
        if record["outcome"] == "passed" and record["time_us"] and record["solution"]:
            timed[contest(record)].append(record)
    for plan in planned:
        rivals = timed[contest(plan)]
        if chosen := next((each for each in rivals if each["solution"] == plan["solution"]), None):
            yield Choice(plan["id"].partition("::")[2], chosen, min(rivals, key=lambda each: each["time_us"]))
        elif rivals:
            print(f"{plan['id']}: the chosen solution was not timed", file=sys.stderr)


def todays_plans(arch: str, options: Sequence[str]) -> list[Record]:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "plans.json"
        command = [sys.executable, "-m", "pytest", "-q", f"--rig-compile={arch}", f"--rig-json={results}", *options]
        if status := subprocess.run(command, stdout=sys.stderr, check=False).returncode:
            sys.exit(status)
        return list(json.loads(results.read_bytes()))


def shown(record: Record) -> str:
    return f"{record['time_us']:.4g} us, " + " ".join(f"{name}={value}" for name, value in record["solution"].items())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("measured", type=Path, help="the records of a run with --rig-solutions=all")
    parser.add_argument("--arch", default="sm_90a", help="of the GPU that they come from (default sm_90a)")
    arguments, options = parser.parse_known_args()
    measured = json.loads(arguments.measured.read_bytes())
    found = sorted(choices(todays_plans(arguments.arch, options), measured), key=lambda choice: -choice.regret)
    if not found:
        sys.exit(f"{arguments.measured} has no times for these cases")
    print("| test | regret | chosen | fastest |\n| --- | --: | --- | --- |")
    for choice in found:
        print(f"| {choice.label} | {choice.regret:.2f} | {shown(choice.chosen)} | {shown(choice.fastest)} |")
    print(f"\nGeometric mean of {len(found)}: {statistics.geometric_mean(choice.regret for choice in found):.3f}")


if __name__ == "__main__":
    main()
