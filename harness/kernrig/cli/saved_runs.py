"""How commands find saved runs."""

import argparse
from collections.abc import Collection
from pathlib import Path

from kernrig.cli.settings import added_options, project_config
from kernrig.core.errors import RigError
from kernrig.history.store import DeviceFolder, device_folders, folder_name
from kernrig.session.project import FOLDERS, find_project


def add_location_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--results", type=Path, metavar="DIR", help="where runs are saved (default: the project's)")
    parser.add_argument("--device", metavar="NAME", help="a device model, or a part of its name")


def chosen_folders(arguments: argparse.Namespace) -> list[DeviceFolder]:
    """The device folders that hold runs, as narrowed by --device."""
    results = arguments.results or _project_results()
    folders = [folder for folder in device_folders(results) if folder.runs(with_rejected=True)]
    if not folders:
        raise RigError(f"no saved runs in {results}; record one with `pytest --benchmark-autosave`")
    chosen = chosen_devices([folder.path.name for folder in folders], arguments.device)
    return [folder for folder in folders if folder.path.name in chosen]


def chosen_devices(devices: Collection[str], given: str | None) -> list[str]:
    if not given:
        return list(devices)
    wanted = folder_name(given).lower()
    exact = [device for device in devices if wanted == folder_name(device).lower()]
    chosen = exact or [device for device in devices if wanted in folder_name(device).lower()]
    if not chosen:
        raise RigError(f"no runs on '{given}'; choose from {', '.join(devices)}")
    return chosen


def _project_results() -> Path:
    config = project_config()
    if storage := list(added_options(config, "--benchmark-storage")):
        return config.rootpath / "=".join(storage[-1]).partition("=")[2].removeprefix("file://")
    if project := find_project(config):
        return project.results
    if moved := config.getini("kernrig_results"):
        return Path(config.rootpath, moved)
    here = config.rootpath  # which, with no ini file, may be anywhere inside the project
    roots = [here, *(folder.parent for folder in (here, *here.parents) if folder.name in FOLDERS)]
    return next((root for root in roots if (root / "results").is_dir()), here) / "results"
