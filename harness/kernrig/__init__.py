"""Declarative tests and benchmarks for GPU kernels.

The names here are the public API for planners and ops. They load on first use, because every pytest run
imports this package, whether it has cases or not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kernrig.backends.tensor_map import tensor_map
    from kernrig.core.dtypes import DType, dtype
    from kernrig.core.errors import Unsupported
    from kernrig.core.integers import cdiv
    from kernrig.core.planner import Buffers, Launch, Plan, Planner, Pointer, Solution, Workspace
    from kernrig.core.problem import Problem, Tensor, View
    from kernrig.core.target import Target
    from kernrig.ops.custom import op

__all__ = [
    "Buffers",
    "DType",
    "Launch",
    "Plan",
    "Planner",
    "Pointer",
    "Problem",
    "Solution",
    "Target",
    "Tensor",
    "Unsupported",
    "View",
    "Workspace",
    "cdiv",
    "dtype",
    "op",
    "tensor_map",
]

_HOMES = {
    "backends.tensor_map": ("tensor_map",),
    "core.dtypes": ("DType", "dtype"),
    "core.errors": ("Unsupported",),
    "core.integers": ("cdiv",),
    "core.planner": ("Buffers", "Launch", "Plan", "Planner", "Pointer", "Solution", "Workspace"),
    "core.problem": ("Problem", "Tensor", "View"),
    "core.target": ("Target",),
    "ops.custom": ("op",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"kernrig.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'kernrig' has no attribute {name!r}")
