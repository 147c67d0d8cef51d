"""Checking a launch against its entry and the device, and turning its arguments into bytes."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, SupportsFloat, SupportsInt

from kernrig.core.dtypes import DType
from kernrig.core.errors import RigError
from kernrig.core.planner import Buffers, Launch, Pointer
from kernrig.core.program import Parameter
from kernrig.core.target import Target

_GRID_LIMITS = (2**31 - 1, 65535, 65535)
_BLOCK_Z_LIMIT = 64
_FLOAT_CODES = {"fp16": "e", "fp32": "f", "fp64": "d"}
_BY_SIZE = {2: "fp16", 4: "fp32", 8: "fp64"}


@dataclass(frozen=True)
class Named:
    """An argument with the text that it was written as, for messages."""

    value: Any
    text: str


@dataclass(frozen=True)
class Stream:
    handle: int


def number_parameter(element: str) -> Parameter:
    """The parameter that takes one value of a dtype or integer type."""
    bits = int("".join(filter(str.isdigit, element.partition("_")[0])))
    kind: Any = "uint" if element.startswith("uint") else "int" if element.startswith("int") else "float"
    return Parameter(kind, max(bits // 8, 1), element=element)


def _described(parameter: Parameter) -> str:
    if parameter.kind == "pointer":
        return f"a pointer to {'pointers to ' * (parameter.depth - 1)}{parameter.element or 'anything'}"
    if parameter.kind in ("int", "uint"):
        return f"{'an int' if parameter.kind == 'int' else 'a uint'}{8 * parameter.size}"
    return (
        f"a struct of {parameter.size} bytes"
        if parameter.kind == "struct"
        else f"a {parameter.element or parameter.kind}"
    )


def _bfloat16(value: float) -> bytes:
    bits = int.from_bytes(struct.pack("<f", value), "little")
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).to_bytes(2, "little")


def number_bytes(value: Any, parameter: Parameter) -> bytes:
    if not isinstance(value, SupportsInt) or getattr(value, "shape", None):
        raise RigError(f"is {value!r}, but the entry takes {_described(parameter)}")
    try:
        if parameter.kind == "float" and isinstance(value, SupportsFloat):
            element = parameter.element or _BY_SIZE[parameter.size]
            return _bfloat16(float(value)) if element == "bf16" else struct.pack(f"<{_FLOAT_CODES[element]}", value)
        if value == (whole := int(value)) and (parameter.kind != "bool" or whole in (0, 1)):
            return whole.to_bytes(parameter.size, "little", signed=parameter.kind == "int")
    except (OverflowError, ValueError, KeyError):
        pass
    raise RigError(f"is {value}, which does not fit {_described(parameter)}")


def _can_hold(element: str | None, dtype: DType | None) -> bool:
    if element is None or dtype is None or dtype.name == "uint8":
        return True
    # Unsigned integers are how kernels carry raw bits.
    return element in (dtype.name, dtype.array_name, dtype.bits_name, "uint8")


def _pointer_bytes(pointer: Pointer, parameter: Parameter) -> bytes:
    is_untyped = pointer.dtype is None or (parameter.depth == 1 and parameter.element is None)
    if parameter.kind != "pointer":
        raise RigError(f"is a pointer, but the entry takes {_described(parameter)}")
    if not is_untyped and (pointer.depth != parameter.depth or not _can_hold(parameter.element, pointer.dtype)):
        given = _described(Parameter("pointer", 8, pointer.depth, str(pointer.dtype)))
        advice = (
            "; each group has its own pointer unless `storage` joins them" if pointer.depth > parameter.depth else ""
        )
        raise RigError(f"is {given}, but the entry takes {_described(parameter)}{advice}")
    return pointer.address.to_bytes(8, "little")


def _list_bytes(values: Sequence[Any], parameter: Parameter, buffers: Buffers) -> bytes:
    if parameter.kind == "struct":
        raise RigError(f"is a list, but the entry takes {_described(parameter)}")
    if parameter.kind != "pointer":
        if len(set(values)) != 1:
            raise RigError(f"has {len(values)} different values, but the entry takes {_described(parameter)}")
        return number_bytes(values[0], parameter)
    if parameter.depth != 1 or parameter.element is None:
        raise RigError(f"is a list of numbers, but the entry takes {_described(parameter)}; write {{array: , dtype: }}")
    element = number_parameter(parameter.element)
    return _pointer_bytes(buffers.upload(b"".join(number_bytes(value, element) for value in values)), parameter)


def _argument_bytes(value: Any, parameter: Parameter, buffers: Buffers) -> bytes:
    if isinstance(value, Pointer):
        return _pointer_bytes(value, parameter)
    if isinstance(value, Stream):
        if (
            parameter.size != 8
            or parameter.kind == "float"
            or parameter.depth > 1
            or (parameter.depth and parameter.element)
        ):
            raise RigError(f"is the stream, but the entry takes {_described(parameter)}")
        return value.handle.to_bytes(8, "little")
    if isinstance(value, bytes | bytearray):
        if len(value) != parameter.size:
            raise RigError(f"has {len(value)} bytes, but the entry takes {_described(parameter)}")
        return bytes(value)
    if isinstance(value, tuple | list):
        return _list_bytes(value, parameter, buffers)
    if parameter.kind in ("pointer", "struct"):
        raise RigError(f"is {value!r}, but the entry takes {_described(parameter)}")
    return number_bytes(value, parameter)


def encode_arguments(
    entry: str, values: Sequence[Any], parameters: Sequence[Parameter], buffers: Buffers
) -> list[bytes]:
    if len(values) != len(parameters):
        takes = ", ".join(map(_described, parameters))
        raise RigError(f"{len(values)} arguments are given, but {entry} takes {len(parameters)}: {takes}")
    encoded = []
    for place, (value, parameter) in enumerate(zip(values, parameters, strict=True), start=1):
        named = value if isinstance(value, Named) else Named(value, getattr(value, "name", ""))
        try:
            encoded.append(_argument_bytes(named.value, parameter, buffers))
        except RigError as error:
            label = f" ({named.text})" if named.text else ""
            raise RigError(f"argument {place}{label} of {entry} {error.message}") from None
    return encoded


def whole_numbers(value: Any, most: int = 3) -> tuple[int, ...]:
    values = tuple(value) if isinstance(value, tuple | list) else (value,)
    are_whole = all(isinstance(each, Integral) or (isinstance(each, float) and each.is_integer()) for each in values)
    if not (are_whole and 1 <= len(values) <= most and min(values) >= 0):
        wanted = "a whole number" if most == 1 else f"1 to {most} whole numbers"
        raise RigError(f"{value!r} is not {wanted} of 0 or more; to divide and round up, use cdiv")
    return tuple(map(int, values))


def limit_passed(launch: Launch, static_shared: int, target: Target) -> tuple[str, str] | None:
    """The key whose value the device cannot launch, and why."""
    threads = math.prod(launch.block)
    if not 1 <= threads <= target.thread_limit or (*launch.block, 1, 1)[2] > _BLOCK_Z_LIMIT:
        limits = f"1 to {target.thread_limit} threads, at most {_BLOCK_Z_LIMIT} along z"
        return "block", f"block {launch.block} has {threads} threads; the limit on {target.device} is {limits}"
    if any(length > limit for length, limit in zip(launch.grid, _GRID_LIMITS, strict=False)):
        return "grid", f"grid {launch.grid} is over the limit of {_GRID_LIMITS}"
    if launch.shared + static_shared > target.shared_limit:
        needs = f"{launch.shared} dynamic and {static_shared} static bytes of shared memory"
        return "shared", f"a block needs {needs}; the limit on {target.device} is {target.shared_limit}"
    return None
