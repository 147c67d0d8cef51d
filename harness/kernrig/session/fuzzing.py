"""Drawing problems around a case, and shrinking one that fails."""

import random
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import yaml

from kernrig.core.errors import RigError, Unsupported
from kernrig.ops.base import Op
from kernrig.planning.pairing import Pairing
from kernrig.session.choices import Choices, smaller
from kernrig.session.lab import Lab, Order
from kernrig.session.trial import Trial
from kernrig.spec.cases import cases_from_text
from kernrig.worker.limits import CPU_BUDGET, cpu_work

_COMPILED_AHEAD = 32
_DRAWS_PER_PROBLEM = 100  # for kernels that refuse most problems
_SHRINK_LAUNCHES = 150  # a crash costs a new worker, so shrinking must end
_WORK_LIMITS = {True: CPU_BUDGET // 8, False: CPU_BUDGET * 16}  # by whether it is emulated


@dataclass(frozen=True)
class Outcome:
    checked: int
    failure: str | None


@dataclass(frozen=True)
class _Draft:
    """A generated case, and what generates it again."""

    choices: Sequence[int]
    only_group: int | None
    groups: int
    text: str


class Fuzzer:
    def __init__(self, lab: Lab, trial: Trial, ops: Mapping[str, Op]) -> None:
        assert trial.pairing is not None
        self._lab, self._trial, self._kernel, self._ops = lab, trial, trial.pairing.kernel, ops
        self._failures: dict[str, str | None] = {}  # by the text of each case that was run

    def _draft(self, source: random.Random | Sequence[int], only_group: int | None = None) -> _Draft:
        case, problem, choose = self._trial.case, self._trial.case.problem, Choices(source)
        offset = choose.pick((0, 0, 0, 0, 1, 3, 8))
        offset = choose.pick((offset, *({name: offset} for name in problem.tensors if offset)))
        entry = {"name": f"{case.name}-fuzzed", **self._ops[problem.op].vary(problem, choose)}
        groups = entry.get("groups", ())
        if groups and only_group is not None:
            entry["groups"] = [groups[min(only_group, len(groups) - 1)]]
        tolerance = case.tolerance
        rules: dict[str, Any] = {
            "close": {"rtol": tolerance.rtol, "atol": tolerance.atol},
            "ulp": {"ulp": tolerance.ulp},
        }
        optional = {
            "dtype": problem.as_json()["dtype"],
            "offset": offset,
            "seed": case.seed,
            "tolerance": tolerance.rule != "auto" and rules.get(tolerance.rule, tolerance.rule),
            "kernels": self._kernel.name,
            "solutions": dict(self._trial.pinned),
        }
        entry |= {key: value for key, value in optional.items() if value}
        document = {"op": problem.op, "cases": [entry]}
        text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110)
        return _Draft(choose.made, only_group, len(groups), text)

    def _order(self, draft: _Draft) -> Order | RigError | None:
        """None for a problem that is impossible, too large, refused, or expected to fail."""
        original, target = self._trial.case, self._trial.target
        try:
            (case,) = cases_from_text(draft.text, original.position.path, self._ops)
        except RigError:
            return None
        if cpu_work(case.problem) > _WORK_LIMITS[target.backend == "cpu"]:
            return None
        case = replace(case, position=original.position, xfail=original.xfail, variables=original.variables)
        pairing = Pairing(case, self._kernel, target)
        try:
            blueprint = pairing.best_blueprint(None)
            if Trial(case, target, pairing).expected_failure(blueprint.job.solution):
                return None
        except Unsupported:
            return None
        except RigError as error:
            return error
        return self._lab.order(blueprint, target)

    def _fails(self, draft: _Draft, order: Order | RigError) -> bool:
        try:
            if isinstance(order, RigError):
                raise order
            result, _ = self._lab.check(order.completed)
            self._failures[draft.text] = None if result.ok else result.message
        except RigError as error:
            self._failures[draft.text] = str(error)
        return self._failures[draft.text] is not None

    def _problems(self, count: int) -> Iterator[tuple[_Draft, Order | RigError]]:
        rng, seen = random.Random(f"{self._trial.case.seed} {self._trial.name(with_arch=False)}"), set()
        for _ in range(_DRAWS_PER_PROBLEM * count):
            draft = self._draft(rng)
            if draft.text not in seen and (order := self._order(draft)) is not None:
                yield draft, order
            seen.add(draft.text)

    def _simpler(self, draft: _Draft, place: int) -> Iterator[_Draft]:
        """With one choice made smaller; before the first, with one group alone."""
        if place < 0:
            groups = range(draft.groups) if draft.only_group is None and draft.groups > 1 else ()
            return (self._draft(draft.choices, group) for group in groups)
        before, after = draft.choices[:place], draft.choices[place + 1 :]
        return (self._draft([*before, value, *after], draft.only_group) for value in smaller(draft.choices[place]))

    def _still_fails(self, draft: _Draft) -> bool:
        if draft.text in self._failures:
            return self._failures[draft.text] is not None
        order = self._order(draft)
        return order is not None and self._fails(draft, order)

    def _shrunk(self, draft: _Draft) -> _Draft:
        limit, settled = len(self._failures) + _SHRINK_LAUNCHES, set()
        while draft.text not in settled:
            settled.add(draft.text)
            place = -1
            while place < len(draft.choices) and len(self._failures) < limit:
                draft = next(filter(self._still_fails, self._simpler(draft, place)), draft)
                place += 1
        return draft

    def run(self, count: int) -> Outcome:
        problems = islice(self._problems(count), count)
        waiting = deque(islice(problems, _COMPILED_AHEAD))
        while waiting:
            draft, order = waiting.popleft()
            if self._fails(draft, order):
                checked, text = len(self._failures), self._shrunk(draft).text
                return Outcome(
                    checked, f"generated problem {checked} failed; shrunk, it is:\n\n{text}\n{self._failures[text]}"
                )
            waiting.extend(islice(problems, 1))
        return Outcome(
            len(self._failures), None if self._failures else "fuzzing found no problem that the kernel accepts"
        )
