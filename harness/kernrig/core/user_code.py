"""Loading users' Python files, and reporting their exceptions without our frames."""

import builtins
import hashlib
import sys
import traceback
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import machinery
from pathlib import Path
from types import ModuleType
from typing import Any

from kernrig.core.errors import Position, RigError, Unsupported, suggestion
from kernrig.core.kernel import PythonName

_HARNESS = Path(__file__).parents[1]
_PREFIX = "kernrig_user_"
_folders: set[str] = set()  # those of users that we have put on sys.path


def _package(name: str, folder: Path) -> str:
    if name not in sys.modules:
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [str(folder)]
    return name


@cache
def _is_neighbour(name: str, folder: Path) -> bool:
    """Whether the folder has a module of this name, and nothing that is installed does."""
    if name in sys.stdlib_module_names or not machinery.PathFinder.find_spec(name, [str(folder)]):
        return False
    return not machinery.PathFinder.find_spec(name, [each for each in sys.path if each not in _folders])


def _keep_imports_in_folder(module: ModuleType) -> None:
    """Take `import tiles` as `from . import tiles`, since another kernel's folder may have a tiles.py too."""
    folder = Path(str(module.__file__)).parent

    def import_(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> ModuleType:
        level = level or int(_is_neighbour(name.partition(".")[0], folder))
        return __import__(name, vars(module), locals, fromlist, level)

    vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_}


class _FreshLoader(machinery.SourceFileLoader):
    """Ties a bytecode file to the source's content, since its time misses an edit made within the same second."""

    def path_stats(self, path: str) -> dict[str, int]:
        source = self.get_data(path)
        return {"mtime": zlib.crc32(source), "size": len(source)}


class _FreshFinder:
    """For users' modules in subfolders and in the folders around."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> machinery.ModuleSpec | None:
        spec = machinery.PathFinder.find_spec(name, path) if name.startswith(_PREFIX) else None
        if spec and type(spec.loader) is machinery.SourceFileLoader:
            spec.loader = _FreshLoader(name, str(spec.origin))
        return spec


class _NeighbourLoader(_FreshLoader):
    def exec_module(self, module: ModuleType) -> None:
        if module.__name__.startswith(_PREFIX):
            _keep_imports_in_folder(module)
        super().exec_module(module)


def _add_folder(folder: str) -> None:
    extensions = machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES
    sys.path_importer_cache[folder] = machinery.FileFinder(folder, extensions, (_NeighbourLoader, [".py"]))
    if _FreshFinder not in sys.meta_path:
        sys.meta_path.insert(0, _FreshFinder)
    if folder not in sys.path:  # for imports by a name that is only known at run time
        sys.path.append(folder)
        _folders.add(folder)


@cache
def load_module(file: Path) -> ModuleType:
    """Run a file as a module of its folder, so that it can import its neighbours."""
    folder = file.parent
    root = _package(f"{_PREFIX}{hashlib.sha256(bytes(folder.parent)).hexdigest()[:8]}", folder.parent)
    package = _package(f"{root}.{folder.name.replace('.', '_')}", folder)
    module = ModuleType(f"{package}.{file.stem}")
    module.__file__, module.__package__ = str(file), package
    sys.modules[module.__name__] = module
    _add_folder(str(folder))
    _keep_imports_in_folder(module)
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def load_name(name: PythonName, position: Position) -> Any:
    with reported(f"loading {name.file.name}", position):
        module = load_module(name.file)
    if not hasattr(module, name.name):
        defined = [key for key, value in vars(module).items() if callable(value)]
        raise RigError(f"{name.file.name} has no '{name.name}'; {suggestion(name.name, defined)}", position)
    return getattr(module, name.name)


def _is_users(frame: traceback.FrameSummary) -> bool:
    path = Path(frame.filename)
    is_library = path.is_relative_to(_HARNESS) or "site-packages" in path.parts
    return path.is_absolute() and path.name != "contextlib.py" and not is_library


@contextmanager
def reported(doing: str, position: Position | None) -> Iterator[None]:
    """Turn an exception in users' code into a RigError that shows their frames only."""
    try:
        yield
    except (RigError, Unsupported, KeyboardInterrupt):
        raise
    except BaseException as error:  # such as SystemExit, or pytest's Skipped
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame)]
        lines = [*traceback.format_list(frames), *traceback.format_exception_only(error)]
        raise RigError(f"{doing} raised an exception\n{''.join(lines).rstrip()}", position) from error
