"""kernrig's cold-L2 time, and what it costs, against CUPTI's durations and Triton's timers. Needs PyTorch and Triton.

Four kernels spin until they last as long as asked. Three more are plain transposes, whose time depends on the cache.
CUPTI measures single launches, each after the cache has been emptied by reading a large buffer. For the transposes it
also measures launches in a row, each on its own operands, which have to write back the output of the one before.
"""

import contextlib
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cupy
import pytest
import torch
import triton.testing
from kernrig.history.tables import Column, Table
from kernrig.worker.supervisor import Supervisor
from probes import BLOCK, SOURCE, Probe, write_project

SPINS_US = (1.86, 5.86, 50.85, 500.9)
SIDES = (1024, 2048, 8192)
TURNS = 20
KERNEL = cupy.RawKernel(SOURCE.read_text(), "probe")


def launcher(probe: Probe) -> Callable[[], None]:
    x, y = (cupy.asarray(torch.rand(probe.side, probe.side, device="cuda")) for _ in range(2))
    arguments = x, y, cupy.int32(probe.side), cupy.int64(probe.cycles)

    def launch() -> None:
        stream = SimpleNamespace(__cuda_stream__=lambda: (0, torch.cuda.current_stream().cuda_stream))
        with cupy.cuda.Stream.from_external(stream):
            KERNEL((probe.blocks,), BLOCK, arguments)

    return launch


def cupti_us(probe: Probe, in_a_row: int = 1) -> float:
    launches = [launcher(probe) for _ in range(in_a_row)]
    large = torch.ones(3 * torch.cuda.get_device_properties().L2_cache_size // 4, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(TURNS):
            large.sum()
            for launch in launches:
                launch()
        torch.cuda.synchronize()
    times = [each.device_time for each in profile.events() if each.name == "probe"]
    assert len(times) == TURNS * in_a_row
    return statistics.median(times)


def calibrated_spins() -> list[Probe]:
    short, long = 10_000, 1_000_000
    short_us, long_us = (cupti_us(Probe("", cycles=cycles)) for cycles in (short, long))
    rate = (long - short) / (long_us - short_us)
    return [Probe(f"spin-{us}", cycles=max(0, round(short + (us - short_us) * rate))) for us in SPINS_US]


def kernrig_times(probes: list[Probe]) -> list[tuple[dict[str, Any], float]]:
    """Each probe's record, and the seconds spent on allocating, warming up, sampling and checking again."""
    costs, timer = [], Supervisor.time

    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        results = timer(*arguments)
        costs.append(time.perf_counter() - start)
        return results

    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Supervisor, "time", timed)
        write_project(Path(folder), [replace(probes[0], name="first"), *probes])  # the first pays one-time costs
        with contextlib.redirect_stdout(sys.stderr):
            if pytest.main(
                [folder, "-q", "--rig-backend=cuda", f"--rootdir={folder}", f"--rig-json={folder}/out.json"]
            ):
                sys.exit(1)
        print(f"The first timing of a run took {costs[0] * 1e3:.0f} ms.\n")
        return list(zip(json.loads(Path(folder, "out.json").read_text()), costs, strict=True))[1:]


def triton_time(timer: Callable[..., float], probe: Probe) -> tuple[float, float]:
    launch = launcher(probe)
    start = time.perf_counter()
    return timer(launch, return_mode="median") * 1e3, time.perf_counter() - start


def main() -> int:
    probes = [*calibrated_spins(), *(Probe(f"transpose-{side}", side) for side in SIDES)]
    truths = list(map(cupti_us, probes))
    ours = kernrig_times(probes)
    rows, missed = [], False
    for probe, truth, (record, cost) in zip(probes, truths, ours, strict=True):
        times = [(record["time_us"], cost)]
        times += [triton_time(timer, probe) for timer in (triton.testing.do_bench, triton.testing.do_bench_cudagraph)]
        cells = [f"{us:.2f} ({us / truth - 1:+.1%}) in {seconds * 1e3:.0f} ms" for us, seconds in times]
        in_a_row = cupti_us(probe, record["timing"]["copies"]) if probe.name.startswith("transpose") else truth
        rows.append([probe.name, f"{truth:.2f}", f"{in_a_row:.2f}", *cells])
        is_close = abs(record["time_us"] - truth) <= max(0.03 * truth, 0.15)
        missed |= probe.name.startswith("spin") and not (
            is_close and cost <= 0.05 and record["timing"]["cache"] == "cold"
        )
    titles = ("CUPTI (us)", "in a row", "kernrig, cold", "do_bench, cold", "do_bench_cudagraph, hot")
    print(Table([Column("kernel"), *(Column(title, numeric=True) for title in titles)], rows).as_markdown())
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, Triton {triton.__version__}")
    print(f"Within 3% or 0.15 us, in 50 ms, on each spin: {'no' if missed else 'yes'}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
