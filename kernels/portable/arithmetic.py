"""Which types and which instruction the kernel multiplies with."""

from dataclasses import dataclass
from typing import Literal

import kernrig

_MFMA_ARCHS = ("gfx90a", "gfx942")
_C_TYPES = {"fp64": "double", "fp32": "float", "int32": "int", "int8": "signed char", "bf16": "__nv_bfloat16"}

Instruction = Literal["mma_sync", "mfma", "fma"]
Loop = Literal["direct", "fma", "matrix"]  # the kinds of main loop, which differ in speed and in registers


def scaling(problem: kernrig.Problem, operand: str) -> Literal["none", "sum", "operand"]:
    """What the operand's scales multiply: the sum, unless they vary along K."""
    block = problem.fields["scales"].get(operand)
    if block is None:
        return "none"
    return "operand" if block[operand == "a"] else "sum"


def _is_unchanged(problem: kernrig.Problem, operand: str) -> bool:
    return problem.formulas[f"{operand}_op"].is_identity and scaling(problem, operand) != "operand"


def _element(problem: kernrig.Problem) -> str:
    """The narrowest format that holds both operands, after their formulas and scales."""
    is_scaled = any(scaling(problem, name) == "operand" for name in "ab")
    widest = "fp64" if problem.acc.name == "fp64" else "int32" if problem.acc.is_integer and not is_scaled else "fp32"
    dtypes = {name: problem.tensors[name].dtype for name in "ab"}
    outgrows = any(each.is_integer and not problem.formulas[f"{name}_op"].is_identity for name, each in dtypes.items())
    wide = {each.name for each in dtypes.values() if each.size > 1}
    if is_scaled or outgrows or widest == "fp64":
        return widest
    if not wide:
        return "int8" if widest == "int32" else "bf16"
    return wide.pop() if wide in ({"fp16"}, {"bf16"}) else widest


def generation(target: kernrig.Target) -> int:
    """NVIDIA's, such as 90 for sm_90a, or 0 for AMD. The CPU back end with 32 lanes stands for sm_80."""
    if target.backend == "cuda":
        return int(target.arch.removeprefix("sm_").rstrip("af"))
    return 80 if target.backend == "cpu" and target.warp_size == 32 else 0


def _instruction(element: str, target: kernrig.Target) -> Instruction:
    if target.arch in _MFMA_ARCHS or (target.backend == "cpu" and target.warp_size == 64):
        return "mfma" if element in ("fp16", "bf16", "int8", "fp32") else "fma"
    if generation(target) >= 80:
        # NVIDIA's instructions would round fp32 to TF32.
        return "mma_sync" if element in ("fp16", "bf16", "int8") else "fma"
    return "fma"


@dataclass(frozen=True)
class Arithmetic:
    instruction: Instruction
    element: kernrig.DType  # of both operands in shared memory
    sum: kernrig.DType
    copied: tuple[str, ...]  # the operands that reach shared memory unchanged
    copies_directly: bool  # with cp.async, not through registers

    @classmethod
    def of(cls, problem: kernrig.Problem, target: kernrig.Target) -> "Arithmetic":
        element = kernrig.dtype(_element(problem))
        instruction = _instruction(element.name, target)
        total = kernrig.dtype("int32" if element.is_integer else "fp64" if element.size == 8 else "fp32")
        if instruction == "fma":
            element = total
        copied = tuple(name for name in "ab" if problem.tensors[name].dtype == element and _is_unchanged(problem, name))
        return cls(
            instruction, element, total, copied, len(copied) == 2 and element.size == 4 and generation(target) >= 80
        )

    @property
    def loop(self) -> Loop:
        return "direct" if self.copies_directly else "fma" if self.instruction == "fma" else "matrix"

    def defines(self, problem: kernrig.Problem) -> dict[str, int | str]:
        same = [name for name in "ab" if problem.tensors[name].dtype == self.element]
        total = "unsigned" if self.sum.is_integer else _C_TYPES[self.sum.name]
        is_wrapping = problem.tensors["c"].dtype.is_integer
        defines: dict[str, int | str] = {
            f"USE_{self.instruction.upper()}": 1,
            "COPIES_DIRECTLY": int(self.copies_directly),
            "ELEMENT_FORMAT": self.element.name,
            "ELEMENT_TYPE": f"{same[0]}_t" if same else _C_TYPES[self.element.name],
            "SUM_TYPE": total,
            "MATH_TYPE": "float" if self.sum.is_integer and not is_wrapping else total,
        }
        if self.element.name == "bf16":
            defines["NEEDS_BF16"] = 1
        for name in "ab":
            defines[f"{name.upper()}_COPIED"] = int(name in self.copied)
        return defines
