"""Case files and their tests, as pytest nodes."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from kernrig.core.case import Case
from kernrig.core.errors import RigError
from kernrig.history.record import Record
from kernrig.planning.pairing import Pairing
from kernrig.session.trial import Trial, trials_of
from kernrig.spec.cases import load_cases

if TYPE_CHECKING:
    from kernrig.session.rig import Rig


class Failure(Exception):
    """A test's failure, in words that need no traceback."""


class CaseFile(pytest.File):
    def __init__(self, *, rig: "Rig", **keywords: Any) -> None:
        super().__init__(**keywords)
        self._rig = rig

    def collect(self) -> Iterator["CaseItem"]:
        rig = self._rig
        try:
            cases = load_cases(self.path, rig.catalog.ops)
            trials = [trial for case in cases for trial in self._trials(case)]
        except RigError as error:
            raise self.CollectError(str(error)) from None
        finally:
            rig.report_catalog_errors()
        for trial in trials:
            name = trial.name(with_arch=rig.compiles_only)
            # pytest splits an id that is given as text at its brackets, as it does those that --lf and --sw look for.
            item = CaseItem.from_parent(self, name=name, nodeid=f"{self.nodeid}::{name}", rig=rig, trial=trial)
            for mark in trial.case.marks:
                rig.register_mark(mark)
                item.add_marker(mark)
            yield item

    def _trials(self, case: Case) -> Iterator[Trial]:
        rig = self._rig
        kernels = rig.catalog.kernels_for(case)
        for target in rig.targets:
            rivals = [Pairing(case, kernel, target, rig.options.rig_debug) for kernel in kernels]
            if not rivals:
                yield Trial(case, target, None)
            for pairing in rivals:
                globs = rig.options.rig_kernel
                if not globs or any(fnmatchcase(pairing.kernel.name, glob) for glob in globs):
                    yield from trials_of(pairing, rivals, rig.wants_all_solutions)
        rig.kernel_names.update(kernel.name for kernel in kernels)


class CaseItem(pytest.Item):
    def __init__(self, *, rig: "Rig", trial: Trial, **keywords: Any) -> None:
        super().__init__(**keywords)
        self._rig, self.trial, self.case = rig, trial, trial.case
        self.record: Record | None = None  # set by the run, with the outcome that it expects
        self.unexpectedly_right: str | None = None  # the reason of an xfail that is not strict

    @property
    def case_key(self) -> str:
        """The same for all tests of one case."""
        return f"{self.nodeid.partition('::')[0]}::{self.case.name}[{'-'.join(self.case.labels)}]"

    def runtest(self) -> None:
        self._rig.runner.run(self)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, Failure | RigError):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.position.line - 1, self.name
