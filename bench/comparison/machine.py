"""The cores, card and environment that all sides share. The libraries read them as they load."""

import ctypes
import os
from pathlib import Path
from typing import Optional

from . import CompareError

THREAD_SETTINGS = (
    "IVYC_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def is_cuda(backend: Optional[str]) -> bool:
    return backend is not None and backend.partition(":")[0] == "cuda"


def share_cores(count: int, scratch: Path) -> None:
    """Sets up this process, and so its children."""
    cores = sorted(os.sched_getaffinity(0))[:count]
    os.sched_setaffinity(0, cores)
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, str(count)))
    os.environ.update(
        JAX_ENABLE_X64="1",
        JAX_PLATFORMS="cpu",
        XLA_FLAGS=f"--xla_cpu_multi_thread_eigen={'true' if count > 1 else 'false'}",
        NUMBA_CACHE_DIR=str(scratch),  # rather than the user's checkout
        IVYC_CACHE_DIR=str(scratch / "kernels"),  # so that compile times are cold
    )
    if count > 1:
        # Idle threads spin for up to 0.2 s, into the next side's turn. This makes it about 2 ms.
        os.environ.update(KMP_BLOCKTIME="2", OPENBLAS_THREAD_TIMEOUT="22")
    # These would hold some sides' BLAS to another CPU's kernels.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    print(f"Every side runs on core{'s' * (count > 1)} {', '.join(map(str, cores))}.")


def keep_freed_memory() -> None:
    """Has malloc keep what is freed, here and in children, so that no side pays for page faults."""
    most = 2**31 - 1
    for name, option in (("MALLOC_TRIM_THRESHOLD_", -1), ("MALLOC_MMAP_THRESHOLD_", -3)):
        os.environ[name] = str(most)
        ctypes.CDLL(None).mallopt(option, most)


def share_card(backend: str) -> None:
    """Hides every card but the one that `cuda` or `cuda:N` means, which so becomes the first."""
    number = backend.partition(":")[2] or "0"
    if not number.isdecimal():
        raise CompareError(f"'{backend}' must be cuda, or cuda:N with a card's number")
    card = number
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        visible = os.environ["CUDA_VISIBLE_DEVICES"].split(",")
        if int(number) >= len(visible):
            raise CompareError(f"CUDA_VISIBLE_DEVICES has no card {number}")
        card = visible[int(number)]
    os.environ.update(
        CUDA_VISIBLE_DEVICES=card, JAX_PLATFORMS="cuda", XLA_PYTHON_CLIENT_PREALLOCATE="false"
    )
    del os.environ["XLA_FLAGS"]
    print(f"Every side runs on card {card}.")
