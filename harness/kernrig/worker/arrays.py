"""Tensors as Python kernels see them: strided arrays on the harness's own memory."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from kernrig.backends.extras import pip_command
from kernrig.backends.protocol import Backend
from kernrig.core.dtypes import DType
from kernrig.core.errors import RigError
from kernrig.core.formulas import Array
from kernrig.core.problem import View
from kernrig.core.storage import joined_view
from kernrig.verify.placement import Placement


class Arrays:
    """CuPy's, or NumPy's on the CPU."""

    def __init__(self, backend: Backend) -> None:
        self._xp = backend.xp

    def from_bytes(self, memory: Array, dtype: DType) -> Array:
        if dtype.array_name.startswith("float8") and self._xp is not np:
            return memory  # CuPy has no fp8, so kernels get the bits
        if hasattr(np, dtype.array_name):
            return memory.view(dtype.array_name)
        import ml_dtypes  # slow to import, and seldom needed

        return memory.view(getattr(ml_dtypes, dtype.array_name))

    def _strided(self, flat: Array, view: View, start: int) -> Array:
        strides = tuple(stride * flat.itemsize for stride in view.strides)
        if self._xp is np:
            return np.ndarray(view.shape, flat.dtype, flat.view(np.uint8), start * flat.itemsize, strides)
        return self._xp.ndarray(view.shape, flat.dtype, flat.data + start * flat.itemsize, strides)

    def of_tensor(self, placement: Placement, name: str, storage: str | None) -> list[Array]:
        """One array for each group, or one for all of them if they are stored joined."""
        layout = placement.layouts[name]
        flat = self.from_bytes(placement.memory[name], layout.tensor.dtype)
        views = [joined_view(layout.tensor, storage)[0]] if storage else layout.tensor.views
        return [self._strided(flat, view, start) for view, start in zip(views, layout.starts, strict=False)]


class TorchArrays(Arrays):
    def __init__(self, backend: Backend) -> None:
        if find_spec("torch") is None:
            raise RigError(f"`arrays: torch` needs PyTorch; run: {pip_command('torch')}")
        import torch

        self._torch: Any = torch
        if backend.target.backend != "cpu":
            device = backend.xp.cuda.Device().id
            torch.cuda.set_device(device)
            torch.cuda.set_stream(torch.cuda.ExternalStream(backend.stream, device))

    def from_bytes(self, memory: Array, dtype: DType) -> Array:
        return self._torch.from_dlpack(memory).view(getattr(self._torch, dtype.array_name))

    def _strided(self, flat: Array, view: View, start: int) -> Array:
        return flat.as_strided(view.shape, view.strides, start)


def arrays_for(kind: str, backend: Backend) -> Arrays:
    return TorchArrays(backend) if kind == "torch" else Arrays(backend)
