"""Where a compiler cannot read the sources as they are, it gets respelled copies.

NVRTC takes no byte order mark and nothing takes UTF-16. A few pieces of GPU syntax are beyond any macro.
"""

import os
import re
from pathlib import Path

from kernrig.backends.compilers.toolchain import Build
from kernrig.core.source_file import COMMENT_OR_STRING

_BRACKETED = rb"\((?:[^()]|\([^()]*\))*\)"
_LAUNCH = rb"(?P<launch><< ?<(?!<)[^;]*?>> ?>(?=[\s\\]*\())"
# C++ wants alignas ahead of a declaration's specifiers.
_ALIGNAS = rb"(?P<specifiers>(?:(?:extern|static)\s+)?__shared__\s+)(?P<alignas>alignas\s*%s)" % _BRACKETED
# The attribute can stand before the element type, after it, or after a typedef's name.
_VECTOR = (
    rb"(?:typedef\s|using\s+(?P<alias>\w+)\s*=)(?P<before>[\w:<>,\s]{0,200}?)__attribute__\s*\(\(\s*"
    rb"_*(?:(?P<counted>ext_vector_type)|vector_size)_*\s*(?P<size>%s)\s*\)\)(?P<after>[\w:<>\s]*)(?=;)" % _BRACKETED
)
_FOREIGN = re.compile(b"|".join([_LAUNCH, _ALIGNAS, _VECTOR]))
_FOREIGN_OR_SKIPPED = re.compile(COMMENT_OR_STRING.pattern + b"|" + _FOREIGN.pattern, re.DOTALL)


def readable_sources(build: Build, as_cpp: bool = False) -> tuple[Path, list[Path]]:
    """The source and include folders to give a compiler. Its messages keep the user's paths and line numbers."""
    source, *folders = (each.absolute() for each in (build.program.source, *build.program.include_dirs))
    files = build.sources.files
    if not any(file.was_recoded or (as_cpp and _FOREIGN.search(file.code)) for file in files.values()):
        return source, folders

    def mirrored(path: Path) -> Path:
        return build.folder / "mirror" / path.relative_to("/")

    for path, file in files.items():
        text = _FOREIGN_OR_SKIPPED.sub(_respelled, file.text) if as_cpp else file.text
        mirrored(path).parent.mkdir(parents=True, exist_ok=True)
        mirrored(path).write_bytes(b'#line 1 "%s"\n%s' % (os.fsencode(path), text))
    return mirrored(source), [*map(mirrored, folders), *folders]


def _respelled(match: re.Match[bytes]) -> bytes:
    if match["launch"]:
        return re.sub(rb"[^\\\r\n]", b" ", match[0])  # leaves a plain call, in host code that never runs
    if match["alignas"]:
        return match["alignas"] + b" " + match["specifiers"]
    if match["size"]:
        words = (match["before"] + b" " + match["after"]).split()
        name = match["alias"] or b"".join(words[-1:])
        element = b" ".join(words if match["alias"] else words[:-1])
        attribute = b"KERNRIG_VECTOR_OF(%s, %%s)" % element if match["counted"] else b"vector_size(%s)"
        # In a template, g++ heeds the attribute only in this place.
        alias = b"using %s __attribute__((%s)) = %s" % (name, attribute % match["size"], element)
        return alias + b"\n" * (match[0].count(b"\n") - alias.count(b"\n"))
    return match[0]
