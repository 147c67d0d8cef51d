"""One xdist worker for each GPU."""

import pytest

from kernrig.backends.discovery import detect, device_count


def ask_for_workers(config: pytest.Config) -> None:
    """Turn --rig-devices into xdist's -n, unless the user has chosen the workers."""
    options = config.option
    if hasattr(config, "workerinput") or getattr(options, "tx", None) or options.rig_debug or options.rig_compile:
        return
    if getattr(options, "numprocesses", None) not in (None, "auto", "logical"):
        return
    backend = detect() if options.rig_backend == "auto" else options.rig_backend
    count = device_count(backend) if options.rig_devices == "all" else len(options.rig_devices)
    if count > 1 and not hasattr(options, "numprocesses"):
        raise pytest.UsageError("--rig-devices needs the xdist plugin for more than one device")
    options.numprocesses = count if count > 1 else 0
