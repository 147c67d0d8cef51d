"""Nothing passes by doing nothing; xfail and expect."""

import pytest


def test_refusals_skip_unless_no_kernel_is_left_or_one_is_named(project, transposer):
    transposer("even", supports="m % 2 == 0")
    transposer("small", supports="m < 10")
    transposer("elsewhere", backends="[hip]")
    project.cases("""
        op: transpose
        n: 4
        cases:
          - {name: one-takes-it, m: 12}
          - {name: none-takes-it, m: 13}
          - {name: named, m: 12, kernels: [even, small]}
          - {name: expected, m: 13, expect: unsupported}
          - {name: not-as-expected, m: 12, kernels: even, expect: unsupported}
          - {name: no-kernel, op: gemm, m: 1, k: 1}
    """)
    run = project.run()
    assert {name: outcome for name, outcome in run.outcomes.items() if "elsewhere" not in name} == {
        "one-takes-it[even]": "passed",
        "one-takes-it[small]": "skipped",
        "none-takes-it[even]": "failed",
        "none-takes-it[small]": "failed",
        "named[even]": "passed",
        "named[small]": "failed",
        "expected[even]": "passed",
        "expected[small]": "passed",
        "not-as-expected[even]": "failed",
        "no-kernel": "failed",
    }
    assert run.outcomes["one-takes-it[elsewhere]"] == "skipped"
    reasons = run.by_name["none-takes-it[even]"]["message"]
    assert "m % 2 == 0" in reasons and "m < 10" in reasons
    assert "kernels: bundled" in run.by_name["no-kernel"]["message"]


def test_a_run_of_only_skips_fails(project, transposer):
    transposer()
    project.cases("{op: transpose, cases: [{name: huge, m: 20000, n: 20000}]}")
    run = project.run("--rig-backend=cpu", "-rs")
    assert run.status == pytest.ExitCode.TESTS_FAILED
    assert "cases/cases.yaml:1: too large for the CPU back end; --rig-large" in run.output
    assert "every case was skipped" in run.output


@pytest.mark.parametrize(("kernels", "arguments"), [("'mime*'", ()), ("mine", ("--rig-kernel=mime",))])
def test_a_glob_that_matches_nothing_is_an_error(project, transposer, kernels, arguments):
    transposer()
    project.cases(f"{{op: transpose, cases: [{{name: t, m: 2, n: 2, kernels: {kernels}}}]}}")
    run = project.run(*arguments)
    assert run.status == pytest.ExitCode.INTERRUPTED
    assert "did you mean 'mine'?" in run.output


def test_xfail_covers_wrong_results_only(project, transposer):
    transposer("wrong", fault="if (m == 3) return;")
    transposer("broken", fault="not C++")
    project.cases("""
        op: transpose
        n: 4
        kernels: wrong
        cases:
          - {name: wrong, m: 3, xfail: known}
          - {name: right, m: 4, xfail: known}
          - {name: lenient, m: 4, xfail: {reason: known, strict: false}}
          - {name: conditional, xfail: {reason: known, when: 'm == 3 and TILE == 16'}, sweep: {m: [3, 4]}}
          - {name: not-run, m: 4, xfail: {reason: known, run: false}}
          - {name: uncompiled, m: 3, xfail: known, kernels: broken}
    """)
    run = project.run()
    assert "known" in run.by_name["right[wrong]"]["message"]
    assert run.outcomes == {
        "wrong[wrong]": "xfailed",
        "right[wrong]": "failed",
        "lenient[wrong]": "xpassed",
        "conditional[3-wrong]": "xfailed",
        "conditional[4-wrong]": "passed",
        "not-run[wrong]": "xfailed",
        "uncompiled[broken]": "failed",
    }


def test_solutions_marks_and_selection(project, transposer):
    transposer()
    transposer("other")
    project.cases("""
        op: transpose
        m: 20
        n: 9
        cases:
          - {name: all, solutions: all}
          - {name: pinned, solutions: {TILE: 8}}
          - {name: slow, marks: slow}
          - {name: unchecked, verify: false, bench: true}
    """)
    run = project.run("--rig-kernel=mi*", "-m", "not slow", "-v", "--strict-markers")
    assert run.outcomes == {
        "all[mine-TILE:16]": "passed",
        "all[mine-TILE:8]": "passed",
        "pinned[mine-TILE:8]": "passed",
        "unchecked[mine]": "unverified",
    }
    assert run.by_name["pinned[mine-TILE:8]"]["grid"] == [2, 3, 1]
    assert run.by_name["unchecked[mine]"]["time_us"] > 0
    assert "x lengths [20, 9] strides [9, 1]" in run.output
    assert "kernrig: back end " in run.output


def test_the_command_in_a_failure_reproduces_it(project, transposer):
    transposer(fault="if (TILE == 8) return;")
    project.cases("{op: transpose, cases: [{name: t, m: 5, n: 5}]}")
    (line,) = {each for each in project.run("--rig-solutions=all").output.splitlines() if each.startswith("reproduce")}
    arguments = line.replace("'", "").split()[2:]
    assert project.run(*arguments).outcomes == {"t[mine-TILE:8]": "failed"}
    assert project.run(*arguments, "--rig-debug").outcomes == {"t[mine-TILE:8]": "failed"}


def test_pytests_cache_finds_the_tests_that_failed(project, transposer):
    transposer(fault="if (m == 2) return;")
    project.cases("{op: transpose, cases: [{name: t, n: 4, sweep: {m: 1..3}}]}")
    assert list(project.run("--stepwise").outcomes) == ["t[1-mine]", "t[2-mine]"]
    for options in (["--stepwise"], ["--last-failed"], ["--failed-first", "-x"], ["cases/cases.yaml::t[2-mine]"]):
        assert project.run(*options).outcomes == {"t[2-mine]": "failed"}
