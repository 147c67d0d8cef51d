"""Everything that reaches into pytest-benchmark's private parts. tests/history/test_stock_plugin.py pins them.

Its options are ours too. In a project with cases it is kept from acting on them as it starts up, and gets them back
for the project's ordinary `benchmark` tests. Every pytest run imports this module, so it must stay light.
"""

import argparse
import re
import sys
import warnings
from collections.abc import Callable, Generator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytest

_ENDLESS_SECONDS = 0.5
_DEFAULT_STORAGE = "file://./.benchmarks"
_KEY = pytest.StashKey["StockPlugin"]()


class StockPlugin:
    """Register this while options are being added, so that it is there before they are parsed."""

    def __init__(self, parser: pytest.Parser, may_have_cases: Callable[[pytest.Config], bool]) -> None:
        self._parser = parser
        self._may_have_cases = may_have_cases
        self._hidden: dict[str, Any] = {}
        self._typed_checks: dict[tuple[str, type], Any] = {}  # the last of each kind
        self.taken_over = False
        self._session: Any = None
        self.has_own_tests = False

    @staticmethod
    def of(config: pytest.Config) -> "StockPlugin":
        return config.stash[_KEY]

    def option(self, name: str) -> Any:
        """The value of --benchmark-NAME as the user gave it, or None without pytest-benchmark."""
        name = f"benchmark_{name}"
        return self._hidden.get(name, self._config.getoption(name, None))

    def given(self, name: str) -> bool:
        """Whether --benchmark-NAME was given. Its defaults suit Python functions, not kernels."""
        flag = f"--benchmark-{name.replace('_', '-')}"
        action = self._action(flag)
        if action is None:
            return False
        typed = [*self._config.invocation_params.args, *self._config.getini("addopts")]
        changed = self.option(name) not in (None, action.default)
        return changed or any(str(argument).partition("=")[0] == flag for argument in typed)

    def thresholds(self) -> list[tuple[str, float, bool]]:
        """The statistic, the amount and whether that is a percentage, for each of --benchmark-compare-fail."""
        last_option = self.option("compare_fail") or ()  # all that pytest-benchmark keeps of a repeated option
        checks = [*self._typed_checks.values(), *last_option] if last_option else []
        found = ((each.field, each.threshold, type(each).__name__ == "PercentageRegressionCheck") for each in checks)
        return list(dict.fromkeys(found))

    def stand_down(self) -> None:
        """Leave saving and gating to kernrig, unless there are ordinary benchmarks to save and gate too."""
        if self._session and not self.has_own_tests:
            self._session.save = self._session.autosave = self._session.compare_fail = None
        if self._session:
            self._session.json = None

    def write_json(self, document: dict[str, Any]) -> None:
        """Write --benchmark-json, with the project's ordinary benchmarks added."""
        ordinary = [each.as_dict(include_data=True) for each in self._session.benchmarks if not each.has_error]
        self._session.json = self.option("json")  # a path, or an open file before 5.3
        if isinstance(self._session.json, Path):
            self._session.json.parent.mkdir(parents=True, exist_ok=True)
        self._session.save_json({**document, "benchmarks": ordinary + document["benchmarks"]})

    def describe_run(self, machine_info: dict[str, Any]) -> dict[str, Any]:
        """The head of a saved run, after the project's hooks have had their say."""
        if self._session is None:
            return {"machine_info": machine_info, "commit_info": {}}
        config, hook = self._config, self._config.hook
        commit_info = hook.pytest_benchmark_generate_commit_info(config=config)
        hook.pytest_benchmark_update_commit_info(config=config, commit_info=commit_info)
        hook.pytest_benchmark_update_machine_info(config=config, machine_info=machine_info)
        version = sys.modules["pytest_benchmark"].__version__
        return {"machine_info": machine_info, "commit_info": commit_info, "version": version}

    def amended(self, document: dict[str, Any]) -> dict[str, Any]:
        if self._session:
            self._config.hook.pytest_benchmark_update_json(config=self._config, benchmarks=[], output_json=document)
        return document

    def show(self, entries: Sequence[dict[str, Any]]) -> None:
        """Add entries, as saved runs have them, to the table and histograms."""
        rows = [{**entry, **entry["stats"], "path": None, "source": None} for entry in entries]
        group = self._config.hook.pytest_benchmark_group_stats
        groups = group(config=self._config, benchmarks=rows, group_by=self._session.group_by)
        self._session.groups = [*(self._session.groups or ()), *groups]

    def pytest_plugin_registered(self, plugin: object, plugin_name: str) -> None:
        if getattr(plugin, "__name__", None) == "pytest_benchmark.plugin":
            if action := self._action("--benchmark-compare-fail"):
                action.type = self._note_threshold
        elif plugin_name == "pytest-benchmark":  # its session, which has just read the options
            self._session = plugin
            vars(self._config.option).update(self._hidden)
            if "benchmark_storage" in self._hidden:
                self._session.storage.path = Path(_DEFAULT_STORAGE.removeprefix("file://")).resolve()

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        self._config = config
        config.stash[_KEY] = self
        if self.option("storage") is None:
            return
        self.taken_over = self._may_have_cases(config)
        if self.taken_over:
            if "://" in self.option("storage").removeprefix("file://"):
                raise pytest.UsageError("kernrig keeps its history in files: give --benchmark-storage a folder")
            if self.option("histogram") and not find_spec("pygal"):  # or it would crash after the whole run
                raise pytest.UsageError("--benchmark-histogram needs: pip install 'pytest-benchmark[histogram]'")
            for statistic, amount, is_percentage in self.thresholds():
                if amount >= _ENDLESS_SECONDS and not is_percentage:
                    limit = f"{statistic}:{amount:g}"
                    raise pytest.UsageError(f"the limit {limit} is in seconds, and no kernel nears it; write {limit}%")
            self._hide(compare=[], only=False, skip=False)
            if config.getoption("dist", "no") != "no" or hasattr(config, "workerinput"):
                self._hide(disable=True, enable=False)  # as it would itself, but without its warning
        if self.option("storage") == _DEFAULT_STORAGE and (self.taken_over or not self.option("compare")):
            self._hide(storage="file://.")  # it makes its folder on every run; saving makes it where it is needed

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if not (self.taken_over and self._session):
            return
        only, skip = self.option("only"), self.option("skip")
        for item in items:
            if "benchmark" in getattr(item, "fixturenames", ()):
                self.has_own_tests = True
                if skip and not only:
                    item.add_marker(pytest.mark.skip(reason="a benchmark, under --benchmark-skip"))
            elif only and not hasattr(item, "case_key"):
                item.add_marker(pytest.mark.skip(reason="no benchmark, under --benchmark-only"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        if self.has_own_tests:
            self._session.compare = self.option("compare")
            self._session.handle_loading()
            if self._hidden.get("benchmark_disable") is False:
                warnings.warn(pytest.PytestWarning("xdist disables the `benchmark` fixture"), stacklevel=1)
        return (yield)

    def _note_threshold(self, text: str) -> Any:
        check = _parse_threshold(text)
        self._typed_checks[check.field, type(check)] = check
        return check

    def _hide(self, **stand_ins: Any) -> None:
        for name, value in stand_ins.items():
            self._hidden[f"benchmark_{name}"] = self.option(name)
            setattr(self._config.option, f"benchmark_{name}", value)

    def _action(self, flag: str) -> argparse.Action | None:
        return self._parser.optparser._option_string_actions.get(flag)


def _parse_threshold(text: str) -> Any:
    """As pytest-benchmark's own parser, which takes only whole percentages."""
    from pytest_benchmark.utils import parse_compare_fail

    fractional = re.fullmatch(r"(min|max|mean|median|stddev|iqr):([0-9]*\.[0-9]+)%", text)
    if not fractional:
        return parse_compare_fail(text)
    check = parse_compare_fail(f"{fractional[1]}:0%")
    check.threshold = float(fractional[2])
    return check
