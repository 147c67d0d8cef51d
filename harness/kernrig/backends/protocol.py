"""What the harness needs of a device."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from kernrig.core.formulas import Array
from kernrig.core.planner import Launch
from kernrig.core.program import Binary
from kernrig.core.target import Target

Step = Callable[[], None]  # enqueues work on the back end's stream


class Backend(Protocol):
    target: Target
    xp: Any  # NumPy or CuPy

    @property
    def stream(self) -> int:
        """The handle of the stream that all work goes to; 0 on the CPU."""

    def keeping_stream(self) -> AbstractContextManager[object]:
        """Around users' code, which may make another stream the current one of `xp`."""

    def free_bytes(self) -> int: ...

    def fenced(self, size: int) -> Array:
        """Uninitialised uint8 memory that ends, where the device allows it, against an unmapped page."""

    def address(self, array: Array) -> int: ...

    def set_bytes(self, memory: Array, byte: int) -> None: ...

    def to_host(self, array: Array) -> Array: ...

    def step(self, binary: Binary, entry: str, launch: Launch, arguments: Sequence[bytes]) -> Step:
        """Bind a launch. `arguments` holds each parameter's bytes, already checked against the entry."""

    def disturb(self, variant: int) -> None:
        """Make the next launch's surroundings hostile: stale shared memory, another order of threads."""

    def synchronize(self) -> None:
        """Wait for all work on the device. Raises DeviceFault if any of it failed."""
