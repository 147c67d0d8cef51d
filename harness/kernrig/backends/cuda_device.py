"""An NVIDIA GPU as its driver describes it. CuPy takes half a second to import, which compiles need not wait for."""

import ctypes
from functools import cache

from kernrig.core.target import Target

# Of CUdevice_attribute.
_THREAD_LIMIT, _WARP_SIZE, _SM_COUNT, _L2_SIZE, _MAJOR, _MINOR, _SHARED_LIMIT = 1, 10, 16, 38, 75, 76, 97


@cache
def driver_library() -> ctypes.CDLL:
    library = ctypes.CDLL("libcuda.so.1")
    library.cuInit(0)  # if it fails, so does every call
    return library


def _call(function: str, *arguments: object) -> None:
    if status := getattr(driver_library(), function)(*arguments):
        raise OSError(f"{function} failed with CUDA error {status}")


def _number(function: str, *arguments: int) -> int:
    result = ctypes.c_int()
    _call(function, ctypes.byref(result), *arguments)
    return result.value


class CudaDevice:
    def __init__(self, index: int) -> None:
        self._handle = _number("cuDeviceGet", index)

    @staticmethod
    def count() -> int:
        return _number("cuDeviceGetCount")

    def _text(self, function: str) -> str:
        buffer = ctypes.create_string_buffer(256)
        _call(function, buffer, len(buffer), self._handle)
        return buffer.value.decode()

    @property
    def bus_id(self) -> str:
        return self._text("cuDeviceGetPCIBusId")

    @property
    def target(self) -> Target:
        wanted = (_MAJOR, _MINOR, _SM_COUNT, _WARP_SIZE, _SHARED_LIMIT, _L2_SIZE, _THREAD_LIMIT)
        major, minor, *sizes = (_number("cuDeviceGetAttribute", each, self._handle) for each in wanted)
        # From Hopper on, the chip's own instructions need the "a" target.
        return Target("cuda", f"sm_{major}{minor}{'a' * (major >= 9)}", self._text("cuDeviceGetName"), *sizes)

    def create_context(self) -> None:
        """The one that CuPy and PyTorch go on to use."""
        _call("cuDevicePrimaryCtxRetain", ctypes.byref(ctypes.c_void_p()), self._handle)
