"""From a job and a placement to a launch: for source, planned, library and Python kernels."""

import ctypes
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from kernrig.backends.clock import Origin, in_order
from kernrig.backends.protocol import Backend, Step
from kernrig.core.errors import RigError
from kernrig.core.job import Job, Result
from kernrig.core.kernel import Argument
from kernrig.core.planner import Launch, Pointer
from kernrig.core.program import Parameter
from kernrig.core.user_code import load_name, reported
from kernrig.planning.arguments import (
    Named,
    Stream,
    encode_arguments,
    limit_passed,
    number_bytes,
    number_parameter,
    whole_numbers,
)
from kernrig.planning.pairing import evaluate_sizes, make_planner
from kernrig.planning.scope import manifest_scope
from kernrig.verify.placement import Placement
from kernrig.worker.arrays import Arrays, arrays_for

_C_INTEGERS = {1: ctypes.c_int8, 2: ctypes.c_int16, 4: ctypes.c_int32, 8: ctypes.c_int64}


def _c_value(data: bytes, parameter: Parameter) -> Any:
    if parameter.kind == "float":
        return (ctypes.c_float if parameter.size == 4 else ctypes.c_double).from_buffer_copy(data)
    return _C_INTEGERS[max(parameter.size, 4)](int.from_bytes(data, "little", signed=parameter.kind == "int"))


def _zeroing(placement: Placement, name: str) -> Step:
    layout = placement.layouts[name]
    tensor, width = layout.tensor, layout.tensor.dtype.size
    spans = [(start, start + view.size) for start, view in zip(layout.starts, tensor.views, strict=True)]
    is_one_run = spans[-1][1] - spans[0][0] == tensor.size and all(view.extent == view.size for view in tensor.views)
    if is_one_run:
        return partial(placement.memory[name][spans[0][0] * width : spans[-1][1] * width].fill, 0)
    return partial(placement.run, "scatter", name)


class Binder:
    """Binds one job to any number of placements."""

    def __init__(self, backend: Backend, job: Job) -> None:
        self._backend, self._job, self._kernel = backend, job, job.kernel
        self._largest: Launch | None = None

    @property
    def origin(self) -> Origin:
        return "foreign" if self._kernel.source is None else "host" if self._kernel.host else "source"

    @cached_property
    def _scope(self) -> dict[str, Any]:
        return manifest_scope(self._job.case.problem, self._kernel, self._backend.target) | dict(self._job.solution)

    @contextmanager
    def _blaming(self, key: str) -> Iterator[None]:
        try:
            yield
        except RigError as error:
            position = error.position or self._kernel.position_of("plan" if self._kernel.plan else key)
            raise type(error)(error.message, position) from None

    def bind(self, placement: Placement) -> Step:
        job = self._job
        zeroed = {*self._kernel.zeroed, *(name for name, workspace in job.workspace.items() if workspace.zeroed)}
        steps = [_zeroing(placement, name) for name in sorted(zeroed)]
        if self._kernel.call:
            steps.append(self._python_call(placement))
        else:
            bind_one = self._library_call if self._kernel.library else self._source_launch
            steps += [bind_one(launch, placement) for launch in self._launches(placement) if math.prod(launch.grid)]
        return steps[0] if len(steps) == 1 else in_order(steps)

    def describe(self, result: Result) -> Result:
        """The result with the shape and resources of the largest launch."""
        launch, binary = self._largest, self._job.binary
        if launch is None or binary is None or self._kernel.host:
            return result
        entry = binary.entries[self._job.entries[launch.entry]]
        grid, block = ((*lengths, 1, 1)[:3] for lengths in (launch.grid, launch.block))
        shared = launch.shared + (entry.static_shared or 0)
        return replace(result, grid=grid, block=block, registers=entry.registers, shared=shared, spills=entry.spills)

    @cached_property
    def _planner(self) -> Any:
        planner = make_planner(self._kernel, self._job.case.problem, self._backend.target)
        planner.plan(self._job.solution)  # a planner may count on this order of calls
        return planner

    def _launches(self, placement: Placement) -> Sequence[Launch]:
        kernel = self._kernel
        if kernel.plan and not (kernel.args or kernel.grid):
            with reported("bind", kernel.position_of("plan")), self._blaming("plan"):
                return [
                    replace(launch, grid=whole_numbers(launch.grid), block=whole_numbers(launch.block))
                    for launch in self._planner.bind(self._job.solution, placement)
                ]
        grid, block = (
            evaluate_sizes(each, self._scope, most=3) if each else (1,) for each in (kernel.grid, kernel.block)
        )
        shared = evaluate_sizes(kernel.shared, self._scope, most=1)[0] if kernel.shared else 0
        arguments = [Named(self._c_argument(each, placement), each.value.text) for each in kernel.args]
        return [Launch(arguments, grid, block, shared)]

    def _table(self, argument: Argument) -> bytes:
        assert argument.array is not None
        values, element = argument.value(self._scope), number_parameter(argument.array.name)
        try:
            return b"".join(
                number_bytes(each, element) for each in (values if isinstance(values, tuple) else (values,))
            )
        except RigError as error:
            raise RigError(f"an element of '{argument.value.text}' {error.message}", argument.value.position) from None

    def _value(self, argument: Argument, placement: Placement) -> Any:
        # Tensors and the stream are offered only so that a misspelt one gets a suggestion.
        text = argument.value.text.strip()
        if text.isidentifier() and text not in self._scope:
            return argument.value(self._scope | dict.fromkeys([*placement.layouts, "stream"]))
        return argument.value(self._scope)

    def _is_split(self, name: str) -> bool:
        problem = self._job.case.problem
        return problem.grouped and name in problem.tensors and name not in self._kernel.storage

    def _c_argument(self, argument: Argument, placement: Placement) -> Any:
        name = argument.value.text.strip()
        if argument.array:
            return replace(placement.upload(self._table(argument)), dtype=argument.array)
        if name == "stream":
            return Stream(self._backend.stream)
        if name not in placement.layouts:
            return self._value(argument, placement)
        if not self._is_split(name):
            return placement.pointer(name)
        table = b"".join(address.to_bytes(8, "little") for address in placement.addresses(name))
        return Pointer(placement.upload(table).address, placement.layouts[name].tensor.dtype, depth=2)

    def _source_launch(self, launch: Launch, placement: Placement) -> Step:
        if launch.entry not in range(count := len(self._job.entries)):
            message = f"a launch has entry={launch.entry!r}, but the plan's entries are numbered 0 to {count - 1}"
            raise RigError(message, self._kernel.position_of("plan"))
        binary, name = self._job.binary, self._job.entries[launch.entry]
        assert binary is not None
        entry = binary.entries[name]
        with self._blaming("args"):
            arguments = encode_arguments(name, launch.args, entry.parameters, placement)
        if passed := limit_passed(launch, entry.static_shared or 0, self._backend.target):
            with self._blaming(passed[0]):
                raise RigError(passed[1])
        sizes = [(each.shared, math.prod((*each.grid, *each.block))) for each in (launch, self._largest or launch)]
        if sizes[0] >= sizes[1]:
            self._largest = launch
        return self._backend.step(binary, name, launch, arguments)

    def _library_call(self, launch: Launch, placement: Placement) -> Step:
        kernel = self._kernel
        try:
            function = ctypes.CDLL(str(kernel.library))[kernel.entry]
        except OSError as error:
            raise RigError(f"cannot load the library: {error}", kernel.position_of("library")) from None
        except AttributeError:
            message = f"the library has no symbol '{kernel.entry}'; a C++ function needs extern \"C\""
            raise RigError(message, kernel.position_of("entry")) from None
        with self._blaming("args"):
            encoded = encode_arguments(kernel.entry, launch.args, kernel.signature, placement)
        values = list(map(_c_value, encoded, kernel.signature))

        def call() -> None:
            if (status := function(*values)) and kernel.returns_status:
                raise RigError(f"{kernel.entry} returned {status}", kernel.position_of("entry"))

        return call

    def _python_argument(self, argument: Argument, placement: Placement, arrays: Arrays) -> Any:
        name = argument.value.text.strip()
        if argument.array:
            return arrays.from_bytes(placement.elements.upload(self._table(argument)), argument.array)
        if name == "stream":
            return self._backend.stream
        if name not in placement.layouts:
            value = self._value(argument, placement)
            return tuple(value) if isinstance(value, tuple) else value
        found = arrays.of_tensor(placement, name, self._kernel.storage.get(name))
        return found if self._is_split(name) else found[0]

    def _python_call(self, placement: Placement) -> Step:
        kernel = self._kernel
        assert kernel.call is not None
        position, label = kernel.position_of("call"), kernel.call.name
        with reported(f"arrays: {kernel.arrays}", kernel.position_of("arrays")):
            arrays = arrays_for(kernel.arrays, self._backend)
        with self._backend.keeping_stream():
            function = load_name(kernel.call, position)
        values = [self._python_argument(each, placement, arrays) for each in kernel.args]

        def call() -> None:
            with reported(label, position), self._backend.keeping_stream():
                function(*values)

        return call
