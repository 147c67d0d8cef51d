import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "planner_regret.py"
CASES = """
cases:
  - {name: it, op: gemm, kernels: hopper, dtype: fp16, m: 64, n: 64, k: 65536,
     solutions: {TILE_ROWS: 64, TILE_COLUMNS: 16, SWAP: 0, MULTICAST: 1, ABREAST: 1}}
"""


def test_regret_is_the_chosen_time_over_the_fastest(tmp_path, compilable):
    compilable("sm_90a")
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases" / "it.yaml").write_text(CASES)

    def python(*arguments):
        return subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True, check=True)

    python("-m", "pytest", "cases", "--rig-compile=sm_90a", "--rig-json=all.json")
    (chosen,) = json.loads((tmp_path / "all.json").read_text())
    other = chosen | {"solution": chosen["solution"] | {"SPLIT_K": 1}}
    records = [chosen | {"time_us": 6.0}, other | {"time_us": 4.0}, other | {"time_us": 1.0, "outcome": "failed"}]
    (tmp_path / "all.json").write_text(json.dumps(records))
    assert python(SCRIPT, "all.json", "cases").stdout.endswith("Geometric mean of 1: 1.500\n")
