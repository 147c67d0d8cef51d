"""The user's files that a program may include, found afresh each time, so that no edit goes unseen."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kernrig.core.errors import RigError
from kernrig.core.options import INCLUDED_FILES, named
from kernrig.core.program import Program
from kernrig.core.source_file import SourceFile, parse_source


@dataclass(frozen=True)
class Sources:
    files: Mapping[Path, SourceFile]  # the source comes first
    digest: str  # of the files, and of which include led to which; not of where they lie
    is_complete: bool  # false if a macro names an included file


def find_sources(program: Program) -> Sources:
    """Every file that an include could mean counts, so the compilers' different orders of search do not matter."""
    folders = list(map(str, program.include_dirs))
    folders += [
        each for name in ("CPATH", "CPLUS_INCLUDE_PATH") for each in os.environ.get(name, "").split(":") if each
    ]
    forced = [value for name, value in named(program.options) if name in INCLUDED_FILES]
    forced += parse_source(program.preamble.encode()).includes
    files: dict[Path, SourceFile] = {}
    numbers: dict[tuple[int, int], int] = {}
    trail: list[object] = []
    pending = [(str(program.source.absolute()), [""]), *((name, [".", *folders]) for name in forced)]
    for name, places in pending:
        for rank, place in enumerate(places):
            path = os.path.join(place, name)  # noqa: PTH118 - pathlib would double the cost of a cache hit
            try:
                with open(path, "rb") as stream:  # noqa: PTH123
                    status = os.fstat(stream.fileno())
                    inode = (status.st_dev, status.st_ino)
                    if inode not in numbers:
                        numbers[inode] = len(numbers)
                        file = files[Path(path).absolute()] = parse_source(stream.read())
                        beside = os.path.dirname(path)  # noqa: PTH120
                        pending += [(each, [beside, *folders]) for each in file.includes if each]
                        trail.append(file.digest)
            except OSError as error:
                if not files:
                    raise RigError(f"cannot read {program.source}: {error.strerror}") from None
            else:
                trail.append((rank, numbers[inode]))
        trail.append(None)
    is_complete = all("" not in file.includes for file in files.values())
    return Sources(files, hashlib.sha256(repr(trail).encode()).hexdigest(), is_complete)
