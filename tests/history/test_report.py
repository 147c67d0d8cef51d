import argparse
import re
import shutil
import subprocess

import pytest
from kernrig.cli import report
from kernrig.history.runs import read_run
from kernrig.history.trends import Trend

HOSTILE = '"><img src=x onerror="document.title=1"><script>document.title=1</script>'
# Run by the browser after the page's own script.
PROBE = """<script>
const shown = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.getClientRects().length);
const seen = [document.title, shown(".trend").length, shown(".errors rect").length, shown(".roofline circle").length];
seen.push(document.images.length, document.documentElement.scrollWidth <= innerWidth);
const filter = document.getElementById("filter");
filter.value = "SMALL naive";
filter.dispatchEvent(new Event("input"));
document.body.textContent = "seen: " + [...seen, shown(".trend").length].join();
</script>"""


@pytest.fixture
def page(folder, tmp_path):
    def write(status=0):
        parser = argparse.ArgumentParser()
        report.configure(parser)
        output = tmp_path / "report.html"
        assert report.run(parser.parse_args(["--results", str(folder.path.parent), "-o", str(output)])) == status
        return output.read_text()

    return write


@pytest.fixture
def history(save, record):
    rates = {"flops": 10**9, "operands": "fp16", "peak_flops": 7e14, "peak_bytes": 3e12}
    for commit, microseconds in zip("abcde", (10, 10, 13, 13, 13), strict=True):
        save(record(microseconds=microseconds, **rates), record(microseconds=40, kernel="naive"), commit=commit * 40)
    wrong = record("wrong", None, outcome="failed", message=HOSTILE, error_map=((0, 0, 1), (0, 0, 0.5)))
    save(wrong, record(HOSTILE, solution={HOSTILE: 1}, pinned=HOSTILE), record("empty", 0), commit=HOSTILE)


@pytest.mark.parametrize(
    ("times", "stepped"),
    [
        ((10, 10, 12, 12, 9, 9), [2, 4]),
        ((10, 10, 15, 10, 10), []),
        ((10, 10, 10, 15), [3]),
        ((10, 10, 12, 12, 9), [2, 4]),
        ((10, 11, 11, 10, 10.6, 9.8, 11, 10.2), []),
    ],
)
def test_steps(save, record, times, stepped):
    trend = Trend(record())
    for microseconds in times:
        run = read_run(save(record(microseconds=microseconds)))
        trend.add(run, run.records[0])
    assert [step.index for step in trend.steps()] == stepped


def test_what_edits_do_to_the_time_is_not_taken_for_noise(save, record):
    trend = Trend(record())
    for microseconds in (10, 8, 6, 9, 12):
        run = read_run(save(record(microseconds=microseconds, source_hash=str(microseconds))))
        trend.add(run, run.records[0])
    assert [step.index for step in trend.steps()] == [1, 3, 4]


def test_it_names_the_commit_of_a_step_and_ranks_kernels(history, page):
    html = page()
    assert re.search(r"\+30\.0%</span> at <code>cccccccc</code>", html)
    assert re.search(r"<td>tiled</td>.*1\.00x.*<td>naive</td>.*3\.08x", html, re.DOTALL)
    assert "<img" not in html
    assert not re.search(r"https?:|<script src|url\(|@import", html)


def test_a_corrupt_run_is_named(history, page, folder, capsys):
    folder.runs()[1].write_text("{")
    assert "0002_run.json is corrupt" in page(status=1)
    assert "0002_run.json is corrupt" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser(history, page, tmp_path):
    probed = tmp_path / "probed.html"
    probed.write_text(page().replace("</body>", PROBE + "</body>"))
    browser = ["chromium", "--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options = [f"--user-data-dir={tmp_path / 'profile'}", "--window-size=600,800", "--dump-dom", probed.as_uri()]
    dom = subprocess.run(browser + options, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "seen: kernrig report,4,2,1,0,true,1" in dom
