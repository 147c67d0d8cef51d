"""A script that compiles with NVRTC or hipRTC, whose interfaces differ only in their prefix.

In a process of its own, a compile can be cancelled, a crash harms nobody, and hipRTC runs in parallel.
Usage: rtc_server.py PREFIX [LIBRARY...] LIBRARY. It answers requests until its input ends.
"""

import ctypes
import json
import os
import select
import sys
import threading
from typing import Any


class Compiler:
    def __init__(self, prefix: str, libraries: list[str]) -> None:
        self._prefix = prefix
        self._library = [ctypes.CDLL(each) for each in libraries][-1]

    def compile(self, request: dict[str, Any]) -> dict[str, Any]:
        os.chdir(request["folder"])
        program = ctypes.c_void_p()
        self._call("CreateProgram", ctypes.byref(program), os.fsencode(request["text"]), b"kernrig.cu", 0, None, None)
        names = [name.encode() for name in request["entries"]]
        for name in names:
            self._call("AddNameExpression", program, name)
        options = (ctypes.c_char_p * len(request["options"]))(*map(os.fsencode, request["options"]))
        failed = self._call("CompileProgram", program, len(options), options)
        log = self._fetch("ProgramLog", program).rstrip(b"\0").decode(errors="replace")
        symbols = None
        if not failed:
            with open(request["output"], "wb") as file:  # noqa: PTH123 - importing pathlib would slow each start
                file.write(self._fetch("CUBIN" if self._prefix == "nvrtc" else "Code", program))
            symbols = [self._symbol(program, name) for name in names]
        self._call("DestroyProgram", ctypes.byref(program))
        return {"log": log, "symbols": symbols}

    def _call(self, function: str, *arguments: Any) -> int:
        return int(getattr(self._library, self._prefix + function)(*arguments))

    def _fetch(self, what: str, program: ctypes.c_void_p) -> bytes:
        size = ctypes.c_size_t()
        self._call(f"Get{what}Size", program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value + 1)
        if size.value:
            self._call(f"Get{what}", program, buffer)
        return buffer.raw[: size.value]

    def _symbol(self, program: ctypes.c_void_p, name: bytes) -> str:
        symbol = ctypes.c_char_p()
        self._call("GetLoweredName", program, name, ctypes.byref(symbol))
        return (symbol.value or b"").decode()


def _end_with_parent() -> None:
    """A compiler can run for ever, and a parent that was killed no longer limits its time."""
    hang_up = select.poll()
    hang_up.register(sys.stdin, select.POLLHUP)
    hang_up.poll()
    os._exit(0)


def main() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        compiler = Compiler(sys.argv[1], sys.argv[2:])
    except OSError as error:
        sys.exit(str(error))
    for line in sys.stdin:
        print("\n\0" + json.dumps(compiler.compile(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
