"""Turning a compiler's log into a message for the user."""

import re

from kernrig.backends.compilers.toolchain import Build
from kernrig.backends.compilers.unit import ENTRY_FILE
from kernrig.core.errors import CompileError

_LINE_LIMIT = 40
_ERROR = re.compile(r"\b(error|fatal)\b[^:\n]*:|undefined reference", re.IGNORECASE)
_KERNEL = re.compile(rb"__global__\b(?:[^(){};]|\b__\w+\s*\((?:[^()]|\([^()]*\))*\))*?\b(?!__)(\w+)\s*\(")
_FUNCTION = re.compile(rb"\b(?:void|int)\s+(\w+)\s*\([^;{}]*\)\s*\{")
_NOISE = re.compile(r"ptxas info|ptxas +\. |compilation terminated|\d+ (\w+ )?errors? (detected|generated)|collect2:")

# What the CPU back end cannot run, by the way in which a C++ compiler trips over it.
_GPU_ONLY = {
    r"\basm\b|inline assembly|put constraint|invalid (?:instruction|register)|empty stack|Error: ": "inline assembly",
    r"((?:mma|cu[A-Z]\w+|cuda_\w+|cublas\w*|curand\w*|(?:cuda|cub|cute|cutlass|thrust|hip\w*|roc\w+|ck\w*|cooperative_groups)"
    r"/[\w/.]+)(?:\.h)?)'?(?:: No such file| file not found)": "<{}>",
    r"'(\w+)' is not a member of '(?:cg|cooperative_groups)'": "cooperative_groups::{}",
    r"'(__\w+|tex[123]D\w*|surf[123]D\w*|nvcuda|wmma)' (?:was|has) not (?:been )?declared": "{}",
    r"no member named '(\w+)' in namespace 'cooperative_groups'": "cooperative_groups::{}",
    r"'(\w+)' in namespace '(?:cg|cooperative_groups)' does not name": "cooperative_groups::{}",
    r"no arguments to '(__\w+)'": "{}",
    r"undeclared identifier '(__\w+|tex[123]D\w*|surf[123]D\w*|nvcuda|wmma)'": "{}",
}


def explained(build: Build, log: str) -> CompileError:
    program = build.program
    lines = [line for line in log.splitlines() if line.strip() and not _NOISE.match(line)]
    first = next((line for line in lines if _ERROR.search(line)), "")
    blamed = re.search(rf"{ENTRY_FILE}(\d+)", first)
    if blamed and (message := _bad_entry(build, program.entries[int(blamed[1])], first)):
        return CompileError(message)
    # Our own unit is no concern of the user's, and after an error in the source its errors are only echoes.
    ours = re.compile(rf"(In file included| +) from (<types|{re.escape(str(build.folder))})")
    lines = [line for line in lines if not ours.match(line)]
    if not blamed and first:
        start = lines.index(first)
        echoes = (i for i, line in enumerate(lines) if i > start and ENTRY_FILE in line and _ERROR.search(line))
        lines = lines[: next(echoes, None)]
    if len(lines) > _LINE_LIMIT:
        start = max(0, lines.index(first) - 8) if first else 0
        lines = [*lines[start : start + _LINE_LIMIT], "..."]
    text = re.sub(r"^(.+?)\((\d+)\): ", r"\1:\2: ", "\n".join(lines), flags=re.MULTILINE)  # NVIDIA's file(line)
    text = re.sub(rf"{ENTRY_FILE}(\d+)[:\d]*", lambda match: f"entry {program.entries[int(match[1])]}:", text)
    where = "this machine" if program.host else "the CPU back end" if build.target.backend == "cpu" else None
    return CompileError(
        f"{program.source.name} does not compile for {where or build.target.arch}\n{text}{_advice(build, first)}"
    )


def _bad_entry(build: Build, entry: str, error: str) -> str | None:
    program = build.program
    pattern = _FUNCTION if program.host else _KERNEL
    found = dict.fromkeys(name.decode() for file in build.sources.files.values() for name in pattern.findall(file.code))
    name = entry.partition("<")[0].strip().rpartition("::")[2]
    if name not in found and re.search(
        r"undefined|undeclared|not declared|not been|no member|not a|no template", error
    ):
        listed = f"it has {', '.join(found)}" if found else "it has none"
        return f"{program.source.name} has no {'function' if program.host else 'kernel'} named '{name}'; {listed}"
    cause = _ERROR.split(error)[-1].strip()
    if name in found and "<" not in entry:
        return (
            f"the entry '{entry}' names no single function of {program.source.name} ({cause}); give a template its "
            f"arguments, as in {name}<float, 32>, and a function its namespace; overloads need names of their own"
        )
    return None


def _advice(build: Build, first: str) -> str:
    if build.program.host:
        return ""
    if build.target.backend == "cpu":
        for pattern, construct in _GPU_ONLY.items():
            if match := re.search(pattern, first):
                return (
                    f"\nThe CPU back end cannot run {construct.format(*match.groups())}. "
                    "Put `backends: [cuda]` (or hip) in the manifest, or give the source "
                    "another path under `#ifdef KERNRIG_CPU`."
                )
    has_host_code = any(re.search(rb"<< ?<|\bmain\s*\(", file.code) for file in build.sources.files.values())
    if has_host_code and not build.program.compiler:
        offline = "hipcc" if build.target.backend == "hip" else "nvcc"
        return f"\nA file that also holds host code needs `compiler: {offline}` in the manifest."
    return ""
