"""The user's files that a program may include, found afresh each time, so that no edit goes unseen."""

import codecs
import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from kernrig.core.errors import RigError
from kernrig.core.options import INCLUDED_FILES, named
from kernrig.core.program import Program

COMMENT_OR_STRING = re.compile(rb"""//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')""", re.DOTALL)
_INCLUDE = re.compile(
    rb"""(?:\#[ \t]*(?:include|include_next|import|embed)\b|__has_include\s*\()[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>|\w)"""
)


@dataclass(frozen=True)
class SourceFile:
    text: bytes  # UTF-8, with no byte order mark
    was_recoded: bool
    digest: str
    code: bytes  # without comments
    includes: tuple[str, ...]  # in every branch of every #if; "" where a macro names the file
    names_its_path: bool


@dataclass(frozen=True)
class Sources:
    files: Mapping[Path, SourceFile]  # the source comes first
    digest: str  # of the files, and of which include led to which; not of where they lie
    is_complete: bool  # false if a macro names an included file


@lru_cache(maxsize=4096)  # CUB alone reaches over a thousand files
def _parsed(content: bytes) -> SourceFile:
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16", "replace").encode() if is_utf16 else content.removeprefix(codecs.BOM_UTF8)
    joined = re.sub(rb"\\\r?\n", b"", text)
    code = COMMENT_OR_STRING.sub(lambda match: match[1] or b" ", joined)
    # Comments count too, in case a raw string only looked like the start of one.
    names = _INCLUDE.findall(code) + [each for each in _INCLUDE.findall(joined) if any(each)]
    includes = tuple(dict.fromkeys(os.fsdecode(quoted or angled) for quoted, angled in names))
    names_its_path = re.search(rb"\b(assert|__FILE__)\b", code) is not None
    return SourceFile(text, text != content, hashlib.sha256(content).hexdigest(), code, includes, names_its_path)


def find_sources(program: Program) -> Sources:
    """Every file that an include could mean counts, so the compilers' different orders of search do not matter."""
    folders = list(map(str, program.include_dirs))
    folders += [
        each for name in ("CPATH", "CPLUS_INCLUDE_PATH") for each in os.environ.get(name, "").split(":") if each
    ]
    forced = [value for name, value in named(program.options) if name in INCLUDED_FILES]
    forced += _parsed(program.preamble.encode()).includes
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
                        file = files[Path(path).absolute()] = _parsed(stream.read())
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
