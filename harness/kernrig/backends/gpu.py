"""The CUDA and HIP back ends. CuPy gives both one interface; what differs is marked."""

import ctypes
import struct
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import cupy
from cupy.cuda import driver, runtime

from kernrig.backends.cuda_device import CudaDevice
from kernrig.backends.own_programs import GPU_SUPPORT, start_compiling
from kernrig.backends.protocol import Step
from kernrig.core.errors import DeviceFault, RigError
from kernrig.core.formulas import Array
from kernrig.core.planner import Launch
from kernrig.core.program import Binary
from kernrig.core.target import PRESETS, Target

_MAX_DYNAMIC_SHARED = 8  # CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
_SHARED_WITHOUT_ASKING = 48 << 10

DEVICE_ERRORS = (runtime.CUDARuntimeError, driver.CUDADriverError)


def _hip_target(device: int) -> Target:
    found = runtime.getDeviceProperties(device)
    arch = found["gcnArchName"].decode().partition(":")[0]
    return Target(
        "hip",
        arch,
        found["name"].decode(),
        found["multiProcessorCount"],
        found["warpSize"],
        found["sharedMemPerBlock"],
        # HIP does not report the much larger Infinity Cache behind L2, which a cold timing must empty too.
        max(found["l2CacheSize"], PRESETS[arch].l2_size if arch in PRESETS else 0),
        found["maxThreadsPerBlock"],
    )


class GpuBackend:
    xp = cupy

    def __init__(self, device: int, debug: bool = False) -> None:
        cupy.cuda.Device(device).use()
        self.device = device
        self.target = _hip_target(device) if runtime.is_hip else CudaDevice(device).target
        if debug:
            cupy.cuda.set_allocator(None)  # a pool would hide the ends of allocations from compute-sanitizer
        # A blocking stream, so that a library's work on the default stream is ordered with ours and timed.
        self.queue = cupy.cuda.Stream()
        self.queue.__enter__()  # not `use`, which CuPy forgets at the end of anyone's `with stream`
        self._pages = None
        if not (runtime.is_hip or debug):
            from kernrig.backends.gpu_pages import FencedPages

            self._pages = FencedPages(device)
        self._modules: dict[str, int] = {}
        self._functions: dict[tuple[str, str], int] = {}
        self._support = start_compiling(GPU_SUPPORT, self.target).result()
        limit = self.target.shared_limit
        launch = Launch((), (self.target.sm_count,), (256,), limit)
        self._poison_shared = self.support_step("poison_shared", launch, struct.pack("i", limit // 4))

    @property
    def stream(self) -> int:
        return int(self.queue.ptr)

    def keeping_stream(self) -> AbstractContextManager[object]:
        scope: AbstractContextManager[object] = self.queue
        return scope

    def free_bytes(self) -> int:
        free = int(runtime.memGetInfo()[0])
        pool = cupy.get_default_memory_pool()
        kept = int(pool.free_bytes()) + (self._pages.idle_bytes if self._pages else 0)
        if kept > free / 8:  # other workers may share the device
            pool.free_all_blocks()
            if self._pages:
                self._pages.release_idle()
        return free + kept

    def fenced(self, size: int) -> Array:
        return self._pages.allocate(size) if self._pages else cupy.empty(size, cupy.uint8)

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def set_bytes(self, memory: Array, byte: int) -> None:
        # CuPy's fill compiles a kernel, which stores a byte at a time.
        runtime.memsetAsync(memory.data.ptr, byte, memory.nbytes, self.stream)

    def to_host(self, array: Array) -> Array:
        return cupy.asnumpy(array)

    def _function(self, binary: Binary, entry: str) -> int:
        if (binary.key, entry) not in self._functions:
            if binary.key not in self._modules:
                self._modules[binary.key] = driver.moduleLoadData(binary.path.read_bytes())
            function = driver.moduleGetFunction(self._modules[binary.key], binary.entries[entry].symbol)
            self._functions[binary.key, entry] = function
        return self._functions[binary.key, entry]

    def step(self, binary: Binary, entry: str, launch: Launch, arguments: Sequence[bytes]) -> Step:
        function, shared, stream = self._function(binary, entry), launch.shared, self.stream
        # HIP has no such limit to raise, and CuPy cannot set attributes there.
        if not runtime.is_hip and shared + (binary.entries[entry].static_shared or 0) > _SHARED_WITHOUT_ASKING:
            allowed = driver.funcGetAttribute(_MAX_DYNAMIC_SHARED, function)
            driver.funcSetAttribute(function, _MAX_DYNAMIC_SHARED, max(shared, allowed))
        shape = (*(*launch.grid, 1, 1)[:3], *(*launch.block, 1, 1)[:3])
        pointers: Any = (ctypes.c_char_p * len(arguments))(*arguments)  # keeps the bytes alive
        overlapping = None
        if launch.overlaps and not runtime.is_hip:
            from kernrig.backends.cuda_calls import overlapping_launch

            overlapping = overlapping_launch(function, shape, shared, stream, ctypes.addressof(pointers))

        def enqueue() -> None:
            try:
                if overlapping:
                    overlapping()
                else:
                    driver.launchKernel(function, *shape, shared, stream, ctypes.addressof(pointers), 0)
            except DEVICE_ERRORS as error:
                raise RigError(
                    f"launching {entry} with grid {shape[:3]} and block {shape[3:]} failed: {error}"
                ) from None

        return enqueue

    def support_step(self, entry: str, launch: Launch, *arguments: bytes) -> Step:
        return self.step(self._support, entry, launch, arguments)

    def disturb(self, variant: int) -> None:
        self._poison_shared()

    def synchronize(self) -> None:
        try:
            runtime.deviceSynchronize()
        except DEVICE_ERRORS as error:
            raise DeviceFault(f"the kernel faulted: {error}") from None
