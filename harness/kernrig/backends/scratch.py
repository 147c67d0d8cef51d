"""Temporary folders. A worker is ended by a signal, so it makes them inside one that its parent removes."""

import os
from tempfile import TemporaryDirectory

PARENT_VARIABLE = "_KERNRIG_SCRATCH"  # not TMPDIR, which also places the device lock and libraries' caches


def scratch_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="kernrig-", dir=os.environ.get(PARENT_VARIABLE), ignore_cleanup_errors=True)
