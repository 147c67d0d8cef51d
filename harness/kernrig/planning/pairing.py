"""One kernel facing one case on one target: whether it can run, with which solutions, from which program."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from kernrig.core.case import Case
from kernrig.core.errors import RigError, Unsupported, suggestion
from kernrig.core.expressions import Expression, holds
from kernrig.core.formulas import C_FUNCTIONS
from kernrig.core.job import Job
from kernrig.core.kernel import Kernel
from kernrig.core.planner import Plan, Planner, Solution, Workspace
from kernrig.core.problem import Problem
from kernrig.core.program import Program
from kernrig.core.storage import joined_view
from kernrig.core.target import Target
from kernrig.core.user_code import load_name, reported
from kernrig.planning.arguments import whole_numbers
from kernrig.planning.scope import manifest_scope

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")


@dataclass(frozen=True)
class Blueprint:
    """A job, and the program that must be compiled to complete it."""

    job: Job
    program: Program | None


def make_planner(kernel: Kernel, problem: Problem, target: Target) -> Planner:
    if kernel.plan is None:
        return Planner(problem, target)
    position = kernel.position_of("plan")
    found = load_name(kernel.plan, position)
    if not (isinstance(found, type) and issubclass(found, Planner)):
        raise RigError(f"{kernel.plan.name} must be a subclass of kernrig.Planner", position)
    with reported(kernel.plan.name, position):
        return found(problem, target)


def evaluate_sizes(expression: Expression, scope: Mapping[str, Any], most: int) -> tuple[int, ...]:
    value = expression(scope)
    try:
        return whole_numbers(value, most)
    except RigError as error:
        raise RigError(f"in '{expression.text}': {error.message}", expression.position) from None


def _in_c(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(map(_in_c, value))
    return str(int(value) if isinstance(value, bool) else value)


def _with_tensors_respelt(kernel: Kernel, problem: Problem) -> Kernel:
    """A manifest may write A for the tensor a, as its expressions may write M for m."""
    written = (*kernel.reads, *kernel.zeroed, *kernel.storage, *[each.value.text for each in kernel.args])
    taken = (problem.tensors, problem.fields, kernel.solutions[0], kernel.workspace)
    meant = {
        name: name.lower()
        for name in written
        if not name.islower() and name.lower() in problem.tensors and not any(name in names for names in taken)
    }
    if not meant:
        return kernel
    values = ((each, meant.get(each.value.text, each.value.text)) for each in kernel.args)
    return replace(
        kernel,
        args=tuple(replace(each, value=replace(each.value, text=text)) for each, text in values),
        reads=tuple(meant.get(name, name) for name in kernel.reads),
        zeroed=tuple(meant.get(name, name) for name in kernel.zeroed),
        storage={meant.get(name, name): form for name, form in kernel.storage.items()},
    )


class Pairing:
    def __init__(self, case: Case, kernel: Kernel, target: Target, debug: bool = False) -> None:
        self.case, self.target, self._debug = case, target, debug
        self.kernel = _with_tensors_respelt(kernel, case.problem)

    @property
    def absence(self) -> str | None:
        """Why this cannot run here, whatever the problem."""
        kernel, target = self.kernel, self.target
        if self.case.backends and target.backend not in self.case.backends:
            return f"the case is for {', '.join(self.case.backends)}, not {target.backend}"
        if target.backend not in kernel.backends:
            return f"{kernel.name} runs on {', '.join(kernel.backends)}, not {target.backend}"
        names = (target.arch, target.arch.removesuffix("a")) if target.backend == "cuda" else (target.arch,)
        if (
            target.backend != "cpu"
            and kernel.arch
            and not any(fnmatchcase(n, glob) for n in names for glob in kernel.arch)
        ):
            return f"{kernel.name} runs on {', '.join(kernel.arch)}, not {target.arch}"
        return None

    @cached_property
    def scope(self) -> dict[str, Any]:
        return manifest_scope(self.case.problem, self.kernel, self.target)

    @cached_property
    def _planner(self) -> Planner:
        return make_planner(self.kernel, self.case.problem, self.target)

    @property
    def pins(self) -> Solution:
        return {} if isinstance(self.case.solutions, str) else self.case.solutions

    def candidates(self) -> list[Solution]:
        """The solutions that the manifest and the case allow. Raises Unsupported if there are none."""
        kernel, tensors = self.kernel, self.case.problem.tensors
        found = list(kernel.solutions)
        for name, value in self.pins.items():
            if name not in found[0]:
                raise Unsupported(f"it has no parameter '{name}'; {suggestion(name, found[0])}")
            offered = dict.fromkeys(str(each[name]) for each in found)
            if not (found := [each for each in found if each[name] == value]):
                raise Unsupported(f"it has no solution with {name} = {value}; there are {', '.join(offered)}")
        for key, condition in (("supports", kernel.supports), ("where", kernel.where)):
            if condition is None:
                continue
            if condition.names & found[0].keys():
                found = [each for each in found if holds(condition(self.scope | dict(each)))]
            elif not holds(condition(self.scope)):
                found = []
            if not found:
                raise Unsupported(f"`{key}: {condition.text}` does not hold")
        for name, storage in kernel.storage.items():
            self._require_known("storage", name, tensors)
            joined_view(tensors[name], storage)
        return found

    def all_blueprints(self) -> list[Blueprint]:
        """One for each solution that the planner accepts. Raises Unsupported if there are none."""
        found, reasons = [], []
        for solution in self.candidates():
            try:
                found.append(self.blueprint(solution))
            except Unsupported as refusal:
                reasons.append(str(refusal))
        if not found:
            raise Unsupported("; ".join(dict.fromkeys(reasons)))
        return found

    def best_blueprint(self, tuned: Solution | None) -> Blueprint:
        """The tuned solution, else the planner's choice, else the first. Raises Unsupported."""
        remaining = self.candidates()
        while True:
            with reported("choose", self.kernel.position_of("plan")):
                chosen = tuned if tuned is not None and tuned in remaining else self._planner.choose(remaining)
            if chosen not in remaining:
                raise RigError(f"choose returned {chosen!r}, which it was not offered", self.kernel.position_of("plan"))
            try:
                return self.blueprint(chosen)
            except Unsupported:
                remaining.remove(chosen)
                if not remaining:
                    raise

    def _require_known(self, key: str, name: str, known: Mapping[str, Any]) -> None:
        if name not in known:
            message = f"{key}: '{name}' is not one that {self.kernel.name} can list here; {suggestion(name, known)}"
            raise RigError(message, self.kernel.position_of(key))

    def blueprint(self, solution: Solution) -> Blueprint:
        kernel, scope = self.kernel, self.scope | dict(solution)
        with reported("plan", kernel.position_of("plan")):
            plan = self._planner.plan(solution)
        if not isinstance(plan, Plan):
            raise RigError(f"plan must return a kernrig.Plan, not {plan!r:.60}", kernel.position_of("plan"))
        workspace = {
            name: Workspace(request.dtype, evaluate_sizes(request.size, scope, most=1)[0])
            for name, request in kernel.workspace.items()
        } | dict(plan.workspace)
        for name in workspace.keys() & self.case.problem.tensors.keys():
            raise RigError(f"workspace '{name}' has the name of a tensor; rename it", kernel.position_of("workspace"))
        outputs = {tensor.name: tensor for tensor in self.case.problem.outputs}
        for name in kernel.reads:
            self._require_known("reads", name, outputs)
        for name in kernel.zeroed:
            self._require_known("zeroed", name, outputs | workspace)
            if name in workspace:
                workspace[name] = replace(workspace[name], zeroed=True)
            elif outputs[name].is_input:
                raise Unsupported(f"it needs {name} zeroed, which is an input of this problem")
        program = self._program(solution, plan, scope) if kernel.source else None
        return Blueprint(Job(self.case, kernel, solution, workspace, program.entries if program else ()), program)

    def _program(self, solution: Solution, plan: Plan, scope: Mapping[str, Any]) -> Program:
        kernel, problem = self.kernel, self.case.problem
        assert kernel.source is not None
        templates = plan.entries or (kernel.entry,)
        if not all(templates):
            raise RigError("give `entry`, or return entries from the planner's plan()", kernel.position)
        values = {**solution, **{name: value(scope) for name, value in kernel.defines.items()}, **plan.defines}
        named = {word for template in templates for word in _IDENTIFIER.findall(template)} & values.keys()
        # These become template arguments. As macros too they would clobber the template's own parameter names.
        entries = tuple(
            _IDENTIFIER.sub(lambda word: _in_c(values[word[0]]) if word[0] in named else word[0], template)
            for template in templates
        )
        defines = [(name, _in_c(value)) for name, value in values.items() if name not in named]
        for name, formula in problem.formulas.items():
            defines += [formula.macro(name.upper()), (f"{name.upper()}_IS_IDENTITY", _in_c(formula.is_identity))]
        types = [(f"{name}_t", tensor.dtype) for name, tensor in problem.tensors.items()]
        return Program(
            kernel.source,
            entries,
            (*types, ("acc_t", problem.acc)),
            tuple(defines),
            "" if all(formula.is_identity for formula in problem.formulas.values()) else C_FUNCTIONS,
            kernel.options,
            kernel.include_dirs,
            kernel.compiler,
            kernel.host,
            self._debug,
        )
