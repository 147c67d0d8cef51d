"""Reading a compiler's options, which have many spellings."""

import re
from collections.abc import Iterator, Sequence

INCLUDE_FOLDERS = ("-I", "-isystem", "-iquote", "-idirafter")
INCLUDED_FILES = ("-include", "-imacros")
PREPROCESSING = ("-D", "-U", "-std=", *INCLUDE_FOLDERS, *INCLUDED_FILES)

_SHORT_NAMES = {
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--include-path": "-I",
    "--system-include": "-isystem",
    "--pre-include": "-include",
    **dict.fromkeys(("--std", "-std"), "-std="),
    **dict.fromkeys(("--ptxas-options", "-Xptxas"), "-Xptxas="),
    **dict.fromkeys(("-arch", "--gpu-architecture", "-gencode", "--generate-code", "--offload-arch"), "-arch="),
}
_NAMES = (*_SHORT_NAMES, "-D", "-U", "-L", *INCLUDE_FOLDERS, *INCLUDED_FILES)
_WITH_VALUE = re.compile(rf"(?!-stdlib)({'|'.join(_NAMES)})[=\s]*(.*)", re.DOTALL)


def named(options: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each option as a name and a value, which join to spell it. Those that we need not tell apart have the name ""."""
    rest = iter(options)
    for option in rest:
        if match := _WITH_VALUE.fullmatch(option):
            yield _SHORT_NAMES.get(match[1], match[1]), match[2] or next(rest, "")
        else:
            yield "", option
