"""The commands that install optional packages."""

import shlex
import sys
from importlib.metadata import requires


def pip_command(*packages: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])


def install_command(extra: str) -> str:
    """It names the packages themselves, since an index's `kernrig[extra]` may be someone else's project."""
    requirements = (each.partition(";") for each in requires("kernrig") or ())
    packages = [package.strip() for package, _, marker in requirements if f"'{extra}'" in marker.replace('"', "'")]
    return pip_command(*packages)
