"""The child process. It greets with its target and then, once it is ready, with its driver's version.

After that, calls of Executor's methods come in over a socket, and their results go back.
"""

import ctypes
import os
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection

from kernrig.backends.cuda_device import CudaDevice
from kernrig.backends.device_lock import DeviceLock
from kernrig.core.errors import RigError
from kernrig.worker.settings import Settings

_PR_SET_PDEATHSIG = 1


def _start_cuda(connection: Connection, settings: Settings) -> bool:
    """What can go on while NumPy and CuPy are imported. Returns whether it sent the target.

    Opening the device meets any error again, and explains it.
    """
    try:
        device = CudaDevice(settings.device_index)
        target = device.target
    except OSError:
        return False
    connection.send(target)
    from kernrig.backends.own_programs import GPU_SUPPORT, start_compiling
    from kernrig.verify.programs import binaries_by_entry

    start_compiling(GPU_SUPPORT, target)
    binaries_by_entry(target)
    with suppress(OSError, RigError), DeviceLock(device.bus_id).held(alone=False):
        device.create_context()
    return True


def serve(connection: Connection, parent: int) -> None:
    libc = ctypes.CDLL(None)
    # Without this, a hung kernel would outlive a killed pytest.
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        return
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    settings, sys.path[:] = connection.recv()

    with ThreadPoolExecutor(1) as thread:
        head_start = thread.submit(_start_cuda, connection, settings) if settings.backend == "cuda" else None
        from kernrig.worker.executor import Executor

        with suppress(ImportError):
            if head_start:
                import cupy  # noqa: F401

    try:
        executor = Executor(settings)
    except RigError as error:
        connection.send(error)
        return
    if not (head_start and head_start.result()):
        connection.send(executor.target())
    connection.send(executor.driver_version())
    while True:
        method, arguments = connection.recv()
        answer = getattr(executor, method)(*arguments)
        libc.fflush(None)
        connection.send(answer)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), int(sys.argv[2]))
