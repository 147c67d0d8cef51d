"""The harness's own speed, next to hand-written checks and Kernel Tuner.

Name the parts to run. `verify` needs a GPU and PyTorch, and `sweep` a GPU and Kernel Tuner.
Times of pytest and of Kernel Tuner are of whole processes, start-up included, unless a line says otherwise.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

SOURCE = Path(__file__).resolve().with_name("tiled_gemm.cu")
PARAMETERS = {"ROWS": [1, 2, 4, 8], "COLUMNS": [1, 2, 4, 8], "DEPTH": [8, 16, 32]}
MANIFEST = f"""
name: tiled
op: gemm
source: {SOURCE}
entry: tiled
params: {PARAMETERS}
grid: n // (16 * COLUMNS), m // (16 * ROWS)
block: 16, 16
args: [a, b, c, m, n, k]
"""
GROUPS = [(256 + 256 * i, 128 + 128 * i, 128 + 64 * i) for i in range(16)]
SIDE = 1024


def seconds_of(folder: Path, *arguments: str, **environment: str) -> float:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stdout[-4000:] + done.stderr[-4000:])
    return time.perf_counter() - start


def pytest_seconds(folder: Path, case: str, *arguments: str, **environment: str) -> float:
    for name, text in (("cases/cases.yaml", f"cases:\n{case}\n"), ("kernels/tiled/kernel.yaml", MANIFEST)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    # Only the plugins that kernrig brings: whatever else is installed is no part of its cost.
    plugins = ["--disable-plugin-autoload", "-p", "kernrig.plugin", "-p", "benchmark", "-p", "xdist"]
    return seconds_of(folder, "-m", "pytest", "-q", *plugins, *arguments, **environment)


def by_hand_in_torch() -> float:
    """Seconds to fill, multiply, compute a float64 reference and compare, with no guards."""
    import torch

    def once() -> float:
        start, checks = time.perf_counter(), []
        for m, n, k in GROUPS:
            a, b = (torch.randint(-5, 5, shape, device="cuda").half() for shape in ((m, k), (n, k)))
            checks.append(torch.isclose((a @ b.T).double(), a.double() @ b.double().T, 1e-3, 1e-3).all())
        assert torch.stack(checks).all()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(9))


def verify(folder: Path) -> Iterator[str]:
    groups = "{count: 16, m: 256 + 256*i, n: 128 + 128*i, k: 128 + 64*i}"
    case = f"- {{name: t, op: grouped_gemm, groups: {groups}, layout: RCR, dtype: fp16, kernels: hopper,"
    pytest_seconds(folder, case + " sweep: {seed: 1..32}}", "--junitxml=times.xml")
    tests = [float(each.attrib["time"]) for each in ElementTree.parse(folder / "times.xml").iter("testcase")]
    middle = statistics.fmean(sorted(tests)[8:24])  # finer than a median of whole milliseconds
    yield f"16 groups, one guarded pass on new data (half a warm test): {middle / 2 * 1e3:.1f} ms"
    yield f"16 groups, by hand in PyTorch, no guards: {by_hand_in_torch() * 1e3:.1f} ms"


def kernel_tuner_sweep() -> None:
    import kernel_tuner
    import numpy as np

    a, b = np.random.default_rng(0).uniform(-1, 1, (2, SIDE, SIDE)).astype(np.float32)
    results, _ = kernel_tuner.tune_kernel(
        "tiled",
        SOURCE.read_text(),
        (SIDE, SIDE),
        [a, b, np.zeros_like(a), *[np.int32(SIDE)] * 3],
        PARAMETERS | {"block_size_x": [16], "block_size_y": [16]},
        grid_div_x=["block_size_x", "COLUMNS"],
        grid_div_y=["block_size_y", "ROWS"],
        answer=[None, None, a @ b, None, None, None],
        atol=1e-3,
        lang="cupy",
        quiet=True,
    )
    assert len(results) == 48


def sweep(folder: Path) -> Iterator[str]:
    case = f"- {{name: t, op: gemm, m: {SIDE}, n: {SIDE}, k: {SIDE}, solutions: all, bench: true}}"
    peer = f"import runpy; runpy.run_path({__file__!r})['kernel_tuner_sweep']()"
    # The first turn only brings both sides' libraries and bytecode into memory. The driver caches compiles too.
    for cache, place in ((None, "first"), ("empty", "second"), ("warm", "second")):
        ours, theirs = (
            {name: str(folder / place / side / name) for name in ("KERNRIG_CACHE", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")}
            for side in ("ours", "theirs")
        )
        mine, tuner = pytest_seconds(folder, case, **ours), seconds_of(folder, "-c", peer, **theirs)
        if cache:
            yield f"48 solutions, {cache} cache: {mine:.2f} s; Kernel Tuner {tuner:.2f} s"


def small(folder: Path) -> Iterator[str]:
    case = "- {name: t, op: gemm, m: 64, n: 64, k: 64, solutions: {ROWS: 4, COLUMNS: 4}, sweep: {seed: 1..%d}}"
    _, few, many = (pytest_seconds(folder, case % count) for count in (1, 1, 1001))
    yield f"64^3 cases, each on new data: {1000 / (many - few):.0f} tests a second, after {few:.2f} s for the first"


def collect(folder: Path) -> Iterator[str]:
    arguments = ("--collect-only", "-q", "--rig-backend=cpu")
    for count in (10_000, 100_000):
        swept = f"- {{name: t, op: gemm, k: 8, sweep: {{m: 1..100, n: 1..{count // 100}}}}}"
        listed = "\n".join(f"- {{name: t{m}, op: gemm, m: {m}, n: 8, k: 8}}" for m in range(count))
        times = (pytest_seconds(folder, cases, *arguments) for cases in (swept, listed))
        yield "collecting {:,} cases: {:.2f} s from a sweep, {:.2f} s written out".format(count, *times)


def idle(folder: Path) -> Iterator[str]:
    (folder / "test_other.py").write_text("def test_it(): pass\n")
    runs = [[seconds_of(folder, "-m", "pytest", *off) for off in ((), ("-p", "no:kernrig.plugin"))] for _ in range(15)]
    with_us, without = map(min, zip(*runs, strict=True))
    yield f"a run with no cases: {(with_us - without) * 1e3:+.0f} ms on {without * 1e3:.0f} ms"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (verify, sweep, small, collect, idle)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as scratch:
            for line in parts[name](Path(scratch)):
                print(line, flush=True)
