import argparse
import json
import re
import shutil
import subprocess

import pytest
from kernrig.cli import main, report
from kernrig.history.baseline import Baseline
from kernrig.history.report.axes import Axis
from kernrig.history.runs import read_run, run_document
from kernrig.history.trends import Trend

HOSTILE = '"><img src=x onerror="document.title=1"><script>document.title=1</script>'
# Run by the browser after the page's own script.
PROBE = """<script>
const shown = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.getClientRects().length);
const seen = [document.title, shown(".trend").length, shown(".errors rect").length, shown(".roofline circle").length];
seen.push(document.images.length, document.documentElement.scrollWidth <= innerWidth);
seen.push(shown(".beside").every((each) => each.scrollWidth <= each.clientWidth));
const filter = document.getElementById("filter");
filter.value = "SMALL naive";
filter.dispatchEvent(new Event("input"));
seen.push(...[".trend", ".roofline circle", "h3"].map((each) => shown(each).length));
document.body.textContent = "seen: " + seen.join();
</script>"""


@pytest.fixture
def page(folder, tmp_path):
    def write(*files, status=0):
        parser = argparse.ArgumentParser()
        report.configure(parser)
        output = tmp_path / "report.html"
        words = [*files, "--results", folder.path.parent, "-o", output]
        assert report.run(parser.parse_args(map(str, words))) == status
        return output.read_text()

    return write


@pytest.fixture
def history(save, record):
    rates = {"flops": 10**9, "operands": "fp16", "peak_flops": 7e14, "peak_bytes": 3e12}
    for commit, microseconds in zip("abcde", (10, 10, 13, 13, 13), strict=True):
        save(record(microseconds=microseconds, **rates), record(microseconds=40, kernel="naive"), commit=commit * 40)
    wrong = record("wrong", None, outcome="failed", message=HOSTILE, error_map=((0, 0, 1), (0, 0, 0.5)))
    save(
        wrong,
        record(HOSTILE, solution={HOSTILE: 1}, pinned=HOSTILE),
        record("empty", 0),
        record("long" * 40),
        commit=HOSTILE,
    )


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
    assert re.search(r">tiled</td>.*1\.00x.*>naive</td>.*3\.08x", html, re.DOTALL)
    assert "<img" not in html
    assert not re.search(r"https?:|<script src|url\(|@import", html)


def part(html, title):
    """The words under a heading."""
    return " ".join(re.sub("<[^>]*>", " ", html.partition(f"<h3>{title}")[2].partition("<h3>")[0]).split())


def test_an_old_sweep_does_not_stand_in_for_the_latest_time(save, record, page):
    save(*(record(microseconds=tile, solution={"T": tile}, pinned=f"T={tile}") for tile in (5, 8)))
    assert "small tiled 2000" in part(page(), "Roofline")
    save(record(microseconds=20))
    assert "small tiled 500.0" in part(page(), "Roofline")
    assert "T=5 is the fastest of 2 in run 0001" in part(page(), "Rankings")


def test_a_kernel_that_has_gone_wrong_is_marked_and_leads_no_ranking(save, record, page):
    others = record(microseconds=20, kernel="naive"), record(microseconds=30, kernel="vendor")
    save(record(), *others)
    save(record(microseconds=None, outcome="failed"), record("other"))
    save(record("other"))
    html = page()
    assert "10.00 us failing since run 0002" in part(html, "History")
    assert "small tiled" not in part(html, "Roofline")
    assert "naive is the fastest of 2" in part(html, "Rankings")
    save(record())
    assert "failing" not in page()


def test_neighbouring_wrong_cells_are_one_shape(save, record, page):
    save(record(microseconds=None, outcome="failed", error_map=((0, 1, 0.99, 1, 0, 0.001),)))
    shapes = re.findall(r'<rect x="(.*?)" y="0" width="(.*?)" height="1" opacity="(.*?)"', page())
    assert shapes == [("1", "3", "1.0"), ("5", "1", "0.4")]


def test_a_failure_with_a_time_is_not_put_down_to_the_gate(save, record, page):
    save(record(outcome="failed"))
    assert "gate" not in part(page(), "Failures")


def test_rates_keep_their_labels_and_cases_of_one_name_their_files(save, record, page):
    save(record(numerics="compute=tf32"), record(kernel="naive"), record(id="cases/b.yaml::small", workload="other"))
    assert "cases/a.yaml::small tiled compute=tf32 1000" in part(page(), "Roofline")
    assert "cases/b.yaml::small tiled 1000" in part(page(), "Roofline")
    assert "tiled compute=tf32 10.00" in part(page(), "Rankings")


def test_only_tests_that_the_baseline_lost_are_left_out(save, record, page, folder):
    save(record("gone"), record("unchecked", outcome="unverified"))
    kept = folder.runs()[0].rename(folder.path / "aside")
    save(record("kept")).rename(folder.path / "0002_run.json")
    kept.rename(folder.path / "0001_run.json")
    assert re.findall(r"(\w+) tiled [\d.]+ us[\w, ]* not in the baseline", part(page(), "History")) == ["gone"]
    assert "gone" not in part(page(), "Roofline")


def test_runs_of_one_number_are_together_the_latest(save, record, page, folder, tmp_path):
    aside = save(record("a"), record("wrong", None, outcome="failed"), name="x").rename(tmp_path / "0001_x.json")
    save(record("b"), name="y")
    aside.rename(folder.path / aside.name)
    assert "a tiled 1000 not measured b tiled 1000" in part(page(), "Roofline")
    assert "wrong[tiled]" in part(page(), "Failures")


def test_the_exported_files_of_shards_add_up(record, page, tmp_path):
    files = [tmp_path / "shard_1.json", tmp_path / "shard_2.json"]
    for file, records in zip(files, ([record("a")], [record("b\udcff")]), strict=True):
        header = {"commit_info": {"id": "unversioned"}, "datetime": "2027-01-02"}
        file.write_text(json.dumps(run_document(header, records, "accepted", Baseline().advanced("", records))))
    html = page(*files)
    assert "The latest is shard_2 on 2027-01-02." in html
    assert "a tiled 1000 not measured b\\udcff tiled 1000" in part(html, "Roofline")


@pytest.mark.parametrize("times", [(0,), (8,), (9009,), (7, 14), (8.56,)])
def test_an_axis_has_a_scale(times):
    assert 2 <= len(Axis.around([each * 1e-6 for each in times], 100, 0).ticks) <= 6


def test_ceilings_that_lie_close_share_a_label():
    peaks = {"fp32": 50, "fp16": 760, "bf16": 790}
    assert Axis.decades([1, 790], 270, 10).clusters(peaks, 15) == [{"bf16": 790, "fp16": 760}, {"fp32": 50}]


def test_a_corrupt_run_is_named(history, page, folder, capsys):
    folder.runs()[1].write_text("{")
    assert "0002_run.json is corrupt" in page(status=1)
    assert "0002_run.json is corrupt" in capsys.readouterr().err


def test_the_page_never_replaces_a_run(history, folder, capsys):
    run = folder.runs()[0]
    before = run.read_bytes()
    assert main(["report", str(folder.runs()[1]), "-o", str(run)]) == 2
    assert (run.read_bytes(), "give an .html file" in capsys.readouterr().err) == (before, True)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser(history, page, tmp_path):
    probed = tmp_path / "probed.html"
    probed.write_text(page().replace("</body>", PROBE + "</body>"))
    browser = ["chromium", "--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options = [f"--user-data-dir={tmp_path / 'profile'}", "--window-size=600,800", "--dump-dom", probed.as_uri()]
    dom = subprocess.run(browser + options, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "seen: kernrig report,5,2,1,0,true,true,1,0,3" in dom
