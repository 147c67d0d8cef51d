"""A worker's process, seen from its parent. It starts ahead of kernrig's other imports, so this must stay light."""

import fcntl
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from kernrig.backends.scratch import PARENT_VARIABLE, scratch_folder
from kernrig.core.errors import RigError
from kernrig.core.target import Target
from kernrig.worker.settings import Settings

_OUTPUT_LIMIT = 1 << 16  # bytes kept of what one job prints


class Died(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class Child:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._greetings: list[Any] = []
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        fcntl.fcntl(self._output, fcntl.F_SETFL, os.O_APPEND)  # so that writes start again at 0 once it is emptied
        self.start()

    def start(self) -> None:
        """Returns at once, so that the start-up overlaps other work."""
        if self._running:
            return
        self._scratch = scratch_folder()
        ours, theirs = Pipe()
        command = [sys.executable, "-P", "-u", "-m", "kernrig.worker", str(theirs.fileno()), str(os.getpid())]
        with theirs:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                env={**os.environ, PARENT_VARIABLE: self._scratch.name},
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        ours.send((self.settings, sys.path))
        self._running = process, ours

    def close(self) -> None:
        """End the process and all that it started."""
        if self._running is None:
            return
        (process, connection), self._running, self._greetings = self._running, None, []
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        connection.close()
        process.wait()
        self._scratch.cleanup()

    @property
    def is_ready(self) -> bool:
        return len(self._greetings) == 2

    def target(self) -> Target:
        found: Target = self._greeting(0)
        return found

    def driver_version(self) -> str:
        """Waits until the child is ready for jobs."""
        return str(self._greeting(1))

    def _greeting(self, index: int) -> Any:
        self.start()
        while len(self._greetings) <= index:
            try:
                greeting = self.receive()
            except Died as death:
                raise RigError(
                    f"the worker ended at start-up with status {death.status}\n{self.take_output()}"
                ) from None
            if isinstance(greeting, RigError):
                self.close()
                raise greeting
            self._greetings.append(greeting)
        return self._greetings[index]

    def send(self, request: bytes) -> None:
        assert self._running is not None
        try:
            with suppress(ConnectionError):  # found again by whoever waits for the answer
                self._running[1].send_bytes(request)
        except BaseException:
            self.close()  # it may hold half a request
            raise

    def receive(self) -> Any:
        assert self._running is not None
        process, connection = self._running
        try:
            # A grandchild can keep the socket open after the child has died.
            while not connection.poll(0.5):
                if process.poll() is not None:
                    raise EOFError
            return connection.recv()
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
            self.close()
            raise Died(process.returncode) from None
        except BaseException:
            self.close()  # its answer would be taken for the next request's
            raise

    def take_output(self) -> str:
        """What kernels have printed since the last call."""
        size = self._output.seek(0, os.SEEK_END)
        if not size:
            return ""
        self._output.seek(max(0, size - _OUTPUT_LIMIT))
        text = self._output.read().decode(errors="replace")
        self._output.truncate(0)
        return text
