"""A kernel that crashes or hangs fails its own test only."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

FAULTS = """
    if (m == 5 || m == 30) y[1 << 20] = x[0];
    if (m == 10 || m == 35) *(volatile int*)8 = 1;
    if (m == 15 || m == 40) __trap();
    if (m == 20 || m == 45) *(float4*)((char*)y + 4) = make_float4(1, 2, 3, 4);
    while (m == 25 || m == 50) *(volatile y_t*)y = 1;
"""


def test_ten_faults_in_fifty_tests_leave_forty_passes(project, transposer):
    transposer(fault=FAULTS)
    project.cases("{op: transpose, cases: [{name: t, n: 4, sweep: {m: 1..50}}]}")
    run = project.run("--rig-timeout=1.5")
    run.result.assert_outcomes(passed=40, failed=10)
    failures = {record["problem"]["m"]: record["message"] for record in run.records if record["outcome"] == "failed"}
    assert list(failures) == list(range(5, 51, 5))
    assert "illegal" in failures[5].lower() and "illegal" in failures[10].lower()
    assert "misaligned" in failures[20].lower()
    assert "timed out after 1.5 s" in failures[25]


def test_a_crash_while_timed_spares_the_other_kernels_of_the_case(project, transposer):
    transposer()
    project.kernel("{name: late, op: transpose, call: 'late.py:run', args: [x, y]}", folder="late")
    project.write(
        "kernels/late/late.py",
        """
        import os
        launches = []

        def run(x, y):
            y[...] = x.T
            launches.append(1)
            if len(launches) > 2:
                os.abort()
        """,
    )
    project.cases("{op: transpose, cases: [{name: t, m: 8, n: 4, bench: true}]}")
    run = project.run()
    assert run.outcomes == {"t[late]": "failed", "t[mine]": "passed"}
    assert run.by_name["t[mine]"]["time_us"] > 0


def test_a_check_begun_for_a_test_that_is_then_skipped_does_not_reach_the_next(project, transposer):
    transposer(fault='if (m == 2) __trap(); if (m == 4) { printf("four"); return; }')
    project.write(
        "conftest.py",
        """
        import pytest

        def pytest_runtest_setup(item):
            if item.case.problem.fields["m"] % 2 == 0:
                pytest.skip()
    """,
    )
    project.cases("{op: transpose, cases: [{name: t, n: 4, sweep: {m: 1..5}}]}")
    run = project.run("-rP")
    assert list(run.outcomes.values()) == ["passed", "skipped", "passed", "skipped", "passed"]
    assert "four" not in run.output


def test_a_problem_too_big_for_memory_is_refused_with_its_size(project, transposer):
    transposer()
    project.cases("{op: transpose, cases: [{name: t, n: m, sweep: {m: [2**20, 4]}}]}")
    big, small = project.run("--rig-large").records
    assert "needs about 32,768.0 GiB" in big["message"]
    assert small["outcome"] == "passed"


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    try:
        return status.read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_no_process_outlives_pytest(project, ending):
    project.kernel("{name: stuck, op: transpose, call: 'stuck.py:run', args: [x]}")
    project.write(
        "kernels/mine/stuck.py",
        """
        import os, pathlib

        def run(x):
            pathlib.Path("starting").write_text(str(os.getpid()))
            os.rename("starting", "pid")
            while True:
                pass
        """,
    )
    project.cases("{op: transpose, cases: [{name: t, m: 2, n: 2}]}")
    process = subprocess.Popen(
        [sys.executable, "-m", "pytest"],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until((project.path / "pid").exists)
    os.kill(process.pid, ending)
    process.wait(60)
    wait_until(lambda: not is_running(int((project.path / "pid").read_text())))


def test_each_test_shows_exactly_what_its_own_kernel_printed(project, transposer):
    transposer(fault='if (row + column == 0) printf("<%d>", m); if (m == 3) __trap();')
    project.cases("{op: transpose, cases: [{name: t, n: 64, sweep: {m: 1..5}}]}")
    lines = project.run("-rA").result.outlines
    shown = [lines[place + 1] for place, line in enumerate(lines) if "Captured kernel output" in line]
    assert [each for each in shown if "<3>" not in each] == ["<1><1>", "<2><2>", "<4><4>", "<5><5>"]
    assert not any("\0" in line for line in lines)
