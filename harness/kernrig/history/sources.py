"""A hash of the files that make up a kernel, read without compiling anything."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from kernrig.core.kernel import Kernel
from kernrig.core.options import INCLUDE_FOLDERS, INCLUDED_FILES, named
from kernrig.core.source_file import parse_source

_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(\([^)]*\)|.*)", re.MULTILINE)


def source_hash(kernel: Kernel) -> str:
    """Covers the manifest, the code it names, and the project's headers and modules that this code reaches."""
    code = [kernel.source, kernel.library, kernel.call and kernel.call.file, kernel.plan and kernel.plan.file]
    pending = [kernel.position.path, *(path for path in code if path)]
    options = list(named(kernel.options))
    pending += [Path(value) for name, value in options if name in INCLUDED_FILES]
    include_dirs = [*kernel.include_dirs, *(Path(value) for name, value in options if name in INCLUDE_FOLDERS)]
    not_source = {path.resolve() for path in (kernel.position.path, kernel.library) if path}
    digests: dict[Path, bytes] = {}
    while pending:
        path = pending.pop().resolve()
        if path in digests or not path.is_file():
            continue
        content = path.read_bytes()
        # A checkout with other line endings, or in another folder, is the same source.
        digests[path] = hashlib.sha256(content.replace(b"\r\n", b"\n")).digest()
        if path.suffix == ".py":
            pending += _imported(path, content)
        elif path not in not_source:
            folders = (path.parent, *include_dirs)
            pending += [folder / name for name in parse_source(content).includes for folder in folders]
    return hashlib.sha256(b"".join(digests.values())).hexdigest()[:16]


def _imported(path: Path, content: bytes) -> Iterator[Path]:
    """Every file that an import in this module could mean."""
    for dots, module, names in _IMPORT.findall(content):
        base = path.parent.joinpath(*[".."] * (len(dots) - 1), *module.decode().split("."))
        for stem in [base, *(base.joinpath(*name.decode().split(".")) for name in re.findall(rb"\w[\w.]*", names))]:
            yield from (Path(f"{stem}.py"), stem / "__init__.py")
