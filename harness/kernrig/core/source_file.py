"""A C++ file as an editor saved it, and what it includes."""

import codecs
import hashlib
import os
import re
from dataclasses import dataclass
from functools import lru_cache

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


@lru_cache(maxsize=4096)  # CUB alone reaches over a thousand files
def parse_source(content: bytes) -> SourceFile:
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16", "replace").encode() if is_utf16 else content.removeprefix(codecs.BOM_UTF8)
    joined = re.sub(rb"\\\r?\n", b"", text)
    code = COMMENT_OR_STRING.sub(lambda match: match[1] or b" ", joined)
    # Comments count too, in case a raw string only looked like the start of one.
    names = _INCLUDE.findall(code) + [each for each in _INCLUDE.findall(joined) if any(each)]
    includes = tuple(dict.fromkeys(os.fsdecode(quoted or angled) for quoted, angled in names))
    names_its_path = re.search(rb"\b(assert|__FILE__)\b", code) is not None
    return SourceFile(text, text != content, hashlib.sha256(content).hexdigest(), code, includes, names_its_path)
