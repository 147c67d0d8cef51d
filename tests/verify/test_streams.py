import pytest
from kernrig.backends.discovery import detect

KERNEL = """
import cupy

side = cupy.cuda.Stream(non_blocking=True)
side.use()

def run(x, y, way):
    given = cupy.cuda.get_current_stream()
    side.wait_event(given.record())
    with side:
        cupy.copyto(y, x.T)
    given.wait_event(side.record())
    if way == "strays":  # the result is right whenever this runs, so no race can show it
        with side:
            cupy.copyto(y, x.T)
    if way == "switches":
        side.use()
"""


@pytest.mark.gpu
@pytest.mark.skipif(detect() == "hip", reason="CuPy cannot capture on HIP")
def test_one_kernels_streams_do_not_change_how_the_next_is_checked_and_timed(project):
    ways = ["joins", "strays", "switches", "strays", "joins"]
    project.write("kernels/mine/run.py", KERNEL)
    project.kernel("""
        name: mine
        op: transpose
        call: run.py:run
        params: {WAY: [joins, strays, switches]}
        args: [x, y, WAY]
    """)
    cases = "".join(f"- {{name: t{index}, solutions: {{WAY: {way}}}}}\n" for index, way in enumerate(ways))
    project.cases(f"op: transpose\nm: 256\nn: 256\nbench: true\ncases:\n{cases}")
    run = project.run()
    for way, record in zip(ways, run.records, strict=True):
        if way == "strays":
            assert "right only by luck" in record["message"], run.output
        else:
            assert record["outcome"] == "passed", run.output
            assert record["timing"]["method"] == "graph"
