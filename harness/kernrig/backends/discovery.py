"""Which back end this machine has, and how many devices. Workers start from this, so it must stay light."""

from contextlib import suppress
from pathlib import Path

from kernrig.backends.cuda_device import CudaDevice
from kernrig.core.target import BackendName

_DEVICE_FILES: dict[BackendName, tuple[str, ...]] = {
    "cuda": ("/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"),  # WSL has no device file of NVIDIA's
    "hip": ("/dev/kfd",),
}


def detect() -> BackendName:
    """By device files, since a GPU whose driver or CuPy is broken must be an error, not a run on the CPU."""
    return next((name for name, files in _DEVICE_FILES.items() if any(Path(file).exists() for file in files)), "cpu")


def device_count(name: BackendName) -> int:
    """At least one, since it is opening a device that explains what is wrong with it."""
    with suppress(ImportError, RuntimeError, OSError):
        if name == "cuda":
            return max(1, CudaDevice.count())
        if name == "hip":
            from cupy.cuda import runtime

            return max(1, int(runtime.getDeviceCount()))
    return 1
