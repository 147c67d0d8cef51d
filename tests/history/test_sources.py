import shutil

import pytest
from kernrig.core.errors import Position
from kernrig.core.kernel import Kernel, PythonName
from kernrig.history.sources import source_hash

FILES = {
    "mine/kernel.yaml": "name: mine\n",
    "mine/main.cu": '#include <cstdint>\n#include "../common/tile.cuh"\n#include <extra.h>\n',
    "mine/plan.py": "import kernrig\nfrom . import (\n    costs,\n)\nfrom ..other.shapes import TILE\n",
    "mine/costs.py": "from .plan import x\n",
    "other/shapes.py": "TILE = 1\n",
    "common/tile.cuh": '#include "deep.cuh"\n',
    "common/deep.cuh": '#include "tile.cuh"\n',
    "include/extra.h": "#include <flagged.h>\n",
    "flags/flagged.h": "\n",
    "flags/forced.h": "\n",
}


def hashed(root):
    mine = root / "mine"
    files = {"source": mine / "main.cu", "plan": PythonName(mine / "plan.py", "Planner")}
    files["options"] = (f"-I{root}/flags", f"-include{root}/flags/forced.h")
    return source_hash(
        Kernel("mine", "gemm", Position(mine / "kernel.yaml"), include_dirs=(root / "include",), **files)
    )


@pytest.fixture
def root(tmp_path):
    for name, text in FILES.items():
        (tmp_path / "kernels" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "kernels" / name).write_text(text)
    return tmp_path / "kernels"


@pytest.mark.parametrize("name", FILES)
def test_every_file_that_the_kernel_reaches_counts(root, name):
    before = hashed(root)
    (root / name).write_text(FILES[name] + "\n")
    assert hashed(root) != before


def test_place_line_endings_and_neighbours_do_not(root, tmp_path):
    moved = shutil.copytree(root, tmp_path / "elsewhere")
    (moved / "mine/main.cu").write_text(FILES["mine/main.cu"], newline="\r\n")
    (moved / "mine/notes.py").write_text("unused")
    assert hashed(moved) == hashed(root)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_includes_are_followed_however_the_file_was_saved(root, encoding):
    (root / "mine/main.cu").write_text('#include "../common/tile.cuh"\n', encoding=encoding)
    before = hashed(root)
    (root / "common/deep.cuh").write_text("// edited\n")
    assert hashed(root) != before
