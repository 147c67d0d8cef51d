"""Finding the vendors' compilers and headers, without loading them."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kernrig.backends.extras import install_command
from kernrig.core.errors import RigError


@dataclass(frozen=True)
class NvrtcFiles:
    library: Path
    builtins: Path
    include_dirs: tuple[Path, ...]

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.builtins.name)))


def _from_environment(*variables: str) -> list[Path]:
    return [Path(each) for name in variables for each in os.environ.get(name, "").split(os.pathsep) if each]


def _cuda_toolkits() -> list[Path]:
    on_path = [Path(nvcc).resolve().parents[1]] if (nvcc := shutil.which("nvcc")) else []
    roots = [*_from_environment("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"), *on_path, Path("/usr/local/cuda")]
    return [each for root in roots for each in (root, *root.glob("targets/*-linux"))]


def _nvrtc_candidates() -> Iterator[tuple[Path, list[Path]]]:
    """Folders that may hold the library, each with those that may hold its headers."""
    sites = [Path(each) for each in sys.path]
    wheels = [site / "nvidia" for site in sites]
    cuda13 = [(each / "cu13/lib", [wheel / "cu13/include" for wheel in wheels]) for each in wheels]
    parts = [wheel / f"cuda_{part}/include" for wheel in wheels for part in ("runtime", "nvcc", "cccl")]
    cuda12 = [(each / "cuda_nvrtc/lib", parts) for each in wheels]
    # Where both are installed, CuPy's version is the one that the driver is known to load.
    prefers_12 = any(any(site.glob("cupy_cuda12x-*")) for site in sites)
    yield from cuda12 + cuda13 if prefers_12 else cuda13 + cuda12
    for root in _cuda_toolkits():
        yield from ((root / name, []) for name in ("lib64", "lib"))
    yield from ((each, [Path("/usr/include")]) for each in Path("/usr/lib").glob("*-linux-gnu"))


@cache
def nvrtc_files() -> NvrtcFiles:
    for folder, headers in _nvrtc_candidates():
        library = min(folder.glob("libnvrtc.so.*"), default=None)
        builtins = min(folder.glob("libnvrtc-builtins.so.*.*"), default=None)
        if library and builtins:
            # A toolkit supplies what the wheels lack, such as crt/mma.h and cuda/std.
            toolkits = [root / "include" for root in _cuda_toolkits() if (root / "include/cuda_fp16.h").exists()]
            roots = [*headers, *toolkits]
            found = (each.resolve() for root in roots for each in (root, root / "cccl") if each.is_dir())
            return NvrtcFiles(library, builtins, tuple(dict.fromkeys(found)))
    raise RigError(f"NVRTC, which compiles for CUDA, is not installed; run: {install_command('nvrtc')}")


def _rocm_roots() -> list[Path]:
    return [*_from_environment("ROCM_PATH"), Path("/opt/rocm")]


def hiprtc_library() -> Path:
    if chosen := os.environ.get("KERNRIG_HIPRTC"):
        if not Path(chosen).is_file():
            raise RigError(f"KERNRIG_HIPRTC is '{chosen}', which is no file; set it to the path of libhiprtc.so")
        return Path(chosen).absolute()
    folders = [root / "lib" for root in (*_rocm_roots(), *_from_environment("CONDA_PREFIX"))]
    folders += [*_from_environment("LD_LIBRARY_PATH"), Path("/usr/local/lib"), Path("/usr/lib64")]
    for folder in (*folders, *Path("/usr/lib").glob("*-linux-gnu")):
        if library := min(folder.glob("libhiprtc.so*"), default=None):
            return library
    raise RigError(
        "hipRTC, which compiles for HIP, is not installed; install ROCm, or run: "
        "micromamba create -p ~/hip -c conda-forge hip-runtime-amd && export KERNRIG_HIPRTC=~/hip/lib/libhiprtc.so"
    )


def offline_compiler(name: str) -> Path:
    roots = _cuda_toolkits() if name == "nvcc" else _rocm_roots()
    found = shutil.which(name) or shutil.which(name, path=os.pathsep.join(str(root / "bin") for root in roots))
    if not found:
        remedy = "conda install -c conda-forge cuda-nvcc" if name == "nvcc" else "sudo apt install hipcc"
        raise RigError(f"a kernel with the `compiler` key needs {name} on PATH; run: {remedy}")
    return Path(found)
