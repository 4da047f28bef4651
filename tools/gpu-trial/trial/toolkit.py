"""Finds the CUDA toolkit, and the NVIDIA libraries that came as Python packages."""

import os
import shutil
import sys
from pathlib import Path
from typing import Optional

USUAL_PATH = "/usr/local/bin:/usr/bin:/bin"
CONTAINER_DRIVER = Path("/usr/local/nvidia/lib64")
SEARCHED = (("-I", "include"), ("-L", "lib64"), ("-L", "lib"))


def toolkit_folder() -> Path:
    named = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")
    if named:
        return Path(named)
    nvcc = shutil.which("nvcc")
    return Path(nvcc).resolve().parents[1] if nvcc else Path("/usr/local/cuda")


def in_packages(pattern: str) -> list[Path]:
    """Matches under the `nvidia` folders of this Python's packages."""
    return [path for entry in sys.path for path in sorted(Path(entry, "nvidia").glob(pattern))]


def program_path() -> str:
    toolkit = toolkit_folder()
    folders = (os.environ.get("PATH") or USUAL_PATH, toolkit / "bin", toolkit / "compute-sanitizer")
    return ":".join(map(str, folders))


def library_path(own: Path) -> str:
    """Packages come first: PyTorch and JAX need theirs, and libivyc is then timed on the same."""
    inherited = [Path(entry) for entry in os.environ.get("LD_LIBRARY_PATH", "").split(":") if entry]
    folders = [own, *in_packages("*/lib"), *inherited, toolkit_folder() / "lib64", CONTAINER_DRIVER]
    return ":".join(str(folder) for folder in folders if folder.is_dir())


def sanitizer() -> Optional[str]:
    return shutil.which("compute-sanitizer", path=program_path())


def cuda_compiler_options() -> list[str]:
    """cuDNN comes first, since the toolkit's folder may hold another."""
    cudnn = [header.parents[1] for header in in_packages("*/include/cudnn.h")]
    folders = [*cudnn[:1], toolkit_folder()]
    return [f"{option}{folder}/{part}" for folder in folders for option, part in SEARCHED]
