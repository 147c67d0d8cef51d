"""Starting the worker. That takes longer than kernrig's other imports, so it comes first and must stay light."""

import pytest

from kernrig.backends.discovery import detect
from kernrig.session.project import Project
from kernrig.worker.child import Child
from kernrig.worker.settings import Settings

_CHILD = pytest.StashKey[Child]()


def _own_device(config: pytest.Config) -> tuple[int, bool]:
    """A device's number, and whether it is to be counted round however many the machine has."""
    slot = getattr(config, "workerinput", {}).get("kernrig_slot", 0)
    listed = config.option.rig_devices
    return (listed[slot % len(listed)], False) if isinstance(listed, list) else (slot, slot > 0)


def worker_settings(config: pytest.Config, project: Project) -> Settings:
    options = config.option
    backend = detect() if options.rig_backend == "auto" else options.rig_backend
    device, wraps_around = _own_device(config)
    return Settings(
        backend, project.ops, device, options.rig_warp_size, options.rig_timeout, options.rig_debug, wraps_around
    )


def launched_child(config: pytest.Config, project: Project) -> Child:
    if _CHILD not in config.stash:
        config.stash[_CHILD] = Child(worker_settings(config, project))
        config.add_cleanup(config.stash[_CHILD].close)
    return config.stash[_CHILD]
