"""Many GPUs and machines, on pytest-xdist: a device for each worker, and each case on one worker."""

from itertools import count
from typing import Any

import pytest
from xdist.scheduler import LoadScheduling


class Controller:
    """The plugin of the process that hands out the tests."""

    def __init__(self) -> None:
        self._slots: dict[Any, tuple[str, int]] = {}  # of each live worker: its machine, and its place there
        self._channels: dict[Any, Any] = {}
        self._joined: set[int] = set()  # the tests that belong to the same case as the one before

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        machine = _machine(node.gateway.spec)
        self._slots[node] = next((machine, slot) for slot in count() if (machine, slot) not in self._slots.values())
        node.workerinput["kernrig_slot"] = self._slots[node][1]
        # xdist tells its controller only the tests' ids, in which a case's end cannot be told from a kernel's name.
        node.workerinput["kernrig_channel"] = self._channels[node] = node.gateway.newchannel()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._slots.pop(node, None)  # its replacement takes over its device

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        channel = self._channels.pop(node)
        try:
            self._joined.update(channel.receive(timeout=1))  # sent ahead of the ids, so it is there
        except channel.TimeoutError:
            raise pytest.UsageError(f"worker {node.gateway.id} does not have kernrig installed") from None

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        return CaseScheduling(config, log, self._joined) if config.getoption("dist") == "load" else None


class Worker:
    """The plugin of a process that runs tests for a controller."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        keys = [getattr(item, "case_key", None) for item in session.items]
        joined = [index for index in range(1, len(keys)) if keys[index] is not None and keys[index] == keys[index - 1]]
        session.config.workerinput["kernrig_channel"].send(joined)  # type: ignore[attr-defined]


class CaseScheduling(LoadScheduling):  # type: ignore[misc]
    """xdist's default, except that no batch ends inside a case, whose kernels share data and are timed together."""

    def __init__(self, config: pytest.Config, log: Any, joined: set[int]) -> None:
        super().__init__(config, log)
        self._joined = joined

    def _send_tests(self, node: Any, num: int) -> None:
        while 0 < num < len(self.pending) and self.pending[num] in self._joined:
            num += 1
        super()._send_tests(node, num)


def _machine(spec: Any) -> str:
    if spec.socket:
        return str(spec.socket).rpartition(":")[0]
    return str(spec.ssh or spec.vagrant_ssh or spec.via or "")
