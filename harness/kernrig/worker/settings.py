"""What a worker is told when it starts."""

from dataclasses import dataclass
from pathlib import Path

from kernrig.backends.discovery import device_count
from kernrig.core.target import BackendName


@dataclass(frozen=True)
class Settings:
    backend: BackendName
    ops: Path | None = None  # the project's own
    device: int = 0
    warp_size: int = 32  # on the CPU
    timeout: float | None = None  # seconds per launch; by default it depends on the back end
    debug: bool = False
    wraps_around: bool = False  # `device` counts round and round the devices that there are

    @property
    def device_index(self) -> int:
        return self.device % device_count(self.backend) if self.wraps_around else self.device
