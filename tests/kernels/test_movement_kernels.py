"""The bundled data movement kernels, run through pytest as users run them."""

from pathlib import Path

import numpy as np
import pytest

CASES = Path(__file__).with_name("movement_cases.yaml").read_text()

# NCDHW to NDHWC, with the lengths of C and D exchanged.
STRIDE_FAULT = """
    __global__ void permute(const x_t* x, y_t* y, int n, int c, int d, int area) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i >= n * c * d * area) return;
      int channel = i % d, place = i / d % area, depth = i / d / area % c, image = i / d / area / c;
      y[i] = x[image * c * d * area + channel * d * area + depth * area + place];
    }
"""


def test_every_path_is_right(project):
    project.cases(CASES)
    run = project.run()
    assert run.status == 0, run.output
    assert {"tiled-permute", "chain-gather"} <= {each["kernel"] for each in run.records if each["outcome"] == "passed"}


def test_the_im2col_block_has_the_known_words(project, repository):
    project.cases((repository / "cases" / "slice_transfer.yaml").read_text())
    run = project.run("-k", "ck-example", "--rig-dump=dump")
    assert run.status == 0, run.output
    dumps = sorted((project.path / "dump").glob("*/y.npy"))
    assert len(dumps) == sum(outcome == "passed" for outcome in run.outcomes.values()) >= 3

    def runs_from(*starts):
        row = np.add.outer(starts, np.arange(8)).ravel()
        return np.add.outer([r // 4 * 0x10000 + r % 4 * 0x100 for r in range(16)], row)

    for dump in dumps:
        blocks = np.load(dump).view(np.uint32)
        if "packed" in dump.parent.name:
            blocks = blocks.transpose(0, 1, 3, 2).reshape(-1, 16, 32)
        assert blocks[0].sum() == 59_016_960
        assert np.array_equal(blocks[0], runs_from(0x0, 0x100, 0x200, 0x10000))
        assert np.array_equal(blocks[1], runs_from(0x10100, 0x10200, 0x20000, 0x20100))


def test_strides_that_mix_up_c_and_d_fail_where_they_differ(project):
    project.kernel(
        """
        name: mixed-up
        op: permute
        source: kernel.cu
        entry: permute
        grid: cdiv(y.size, 256)
        block: 256
        args: [x, y, "shape[0]", "shape[1]", "shape[2]", "shape[3] * shape[4]"]
        """,
        STRIDE_FAULT,
    )
    project.cases("""
        op: permute
        order: NCDHW->NDHWC
        dtype: fp16
        cases:
          - {name: equal, shape: [4, 16, 16, 32, 5]}
          - {name: different, shape: [4, 8, 16, 32, 5]}
    """)
    run = project.run()
    assert run.outcomes == {"equal[mixed-up]": "passed", "different[mixed-up]": "failed"}, run.output


@pytest.mark.parametrize("targets", ["sm_80,sm_90a", "gfx90a,gfx942,gfx1100"], ids=["cuda", "hip"])
def test_kernels_compile_for_gpus(project, compilable, targets):
    compilable(targets.partition(",")[0])
    project.cases(CASES)
    run = project.run(f"--rig-compile={targets}", "-k", "overlapping-tiles or narrowing or far-window or merges")
    assert run.status == 0, run.output
    assert run.result.parseoutcomes()["passed"] >= 3
