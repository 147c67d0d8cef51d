"""Descriptors for Hopper's bulk tensor copies (TMA)."""

import ctypes
from collections.abc import Sequence

from kernrig.backends.cuda_device import driver_library
from kernrig.core.dtypes import DType
from kernrig.core.errors import RigError

# The driver's enumerations. Elements go by size alone, since copies do not look at values.
_TYPE_BY_SIZE = {1: 0, 2: 1, 4: 2, 8: 4}
_SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3}
_PROMOTIONS = {0: 0, 64: 1, 128: 2, 256: 3}
_SIZE = 128
_ALIGNMENT = 64


def tensor_map(
    address: int,
    dtype: DType,
    shape: Sequence[int],
    strides: Sequence[int],
    box: Sequence[int],
    swizzle: int = 128,
    l2_promotion: int = 128,
) -> bytes:
    """A CUtensorMap, for use in a planner's `bind`. Elements out of bounds read as zero.

    Axes are in NumPy's order. The last is contiguous, and `strides` gives the others in elements.
    """
    rank = len(shape)
    room = ctypes.create_string_buffer(_SIZE + _ALIGNMENT)
    start = ctypes.addressof(room) + -ctypes.addressof(room) % _ALIGNMENT
    status = driver_library().cuTensorMapEncodeTiled(
        ctypes.c_void_p(start),
        _TYPE_BY_SIZE[dtype.size],
        rank,
        ctypes.c_void_p(address),
        (ctypes.c_uint64 * rank)(*shape[::-1]),
        (ctypes.c_uint64 * rank)(*(stride * dtype.size for stride in strides[::-1])),
        (ctypes.c_uint32 * rank)(*box[::-1]),
        (ctypes.c_uint32 * rank)(*[1] * rank),
        0,
        _SWIZZLES[swizzle],
        _PROMOTIONS[l2_promotion],
        0,
    )
    if status:
        raise RigError(
            f"the driver refuses (error {status}) a tensor map of {dtype} at {address:#x} with shape {tuple(shape)}, "
            f"strides {tuple(strides)}, box {tuple(box)} and swizzle {swizzle}: addresses and strides must be "
            "multiples of 16 bytes, box sides at most 256, and a box row no longer than the swizzle"
        )
    return ctypes.string_at(start, _SIZE)
