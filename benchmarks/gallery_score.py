"""How many of the gallery's wrong kernels each rule catches, and how many right ones it fails."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

GALLERY = Path(__file__).resolve().parents[1] / "tests" / "gallery"
RULES = {
    "the default": "",
    "`tolerance: ck`, `init: decimal`": "tolerance: ck\ninit: decimal\n",
    "allclose as NumPy sets it (rtol 1e-5, atol 1e-8), normal data": (
        "tolerance: {rtol: 1e-5, atol: 1e-8}\ninit: {normal: [0, 1]}\n"
    ),
    "allclose as often loosened (rtol 1e-2, atol 1e-2), normal data": (
        "tolerance: {rtol: 1e-2, atol: 1e-2}\ninit: {normal: [0, 1]}\n"
    ),
}


def score(defaults: str, options: list[str]) -> tuple[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        project = shutil.copytree(GALLERY, Path(scratch) / "gallery")
        for file in (project / "cases").iterdir():
            file.write_text(defaults + file.read_text())
        command = [sys.executable, "-m", "pytest", "--rig-large", "--rig-json=records.json", *options]
        subprocess.run(command, cwd=project, capture_output=True, check=False)
        records = json.loads((project / "records.json").read_text())
    wrong, right = defaultdict(list), defaultdict(list)
    for record in records:
        if record["outcome"] != "skipped":
            kernels = wrong if record["id"].startswith("cases/wrong") else right
            kernels[record["kernel"], str(record["solution"])].append(record["outcome"] == "failed")
    return f"{sum(map(all, wrong.values()))} of {len(wrong)}", f"{sum(map(any, right.values()))} of {len(right)}"


if __name__ == "__main__":
    _, options = argparse.ArgumentParser(description=__doc__, epilog="Options go to pytest.").parse_known_args()
    print("| rule | wrong kernels caught | right kernels failed |\n|---|---|---|")
    for rule, defaults in RULES.items():
        print("|", " | ".join([rule, *score(defaults, options)]), "|", flush=True)
