"""The command line, and the cores and environment that all sides share."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from . import CompareError
from .catalogue import KERNELS, PEERS, SIZES

SMALLEST_SIZE = 65  # below it the grid has one level
THREAD_SETTINGS = (
    "IVYC_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Times libivyc and its peers in turns, on the same inputs and cores, and checks"
        " that their results agree. Run it with a Python that has the peers installed."
    )
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(KERNELS)} (default: all)")
    add("--pyhpc", type=Path, metavar="DIR", required=True, help="a checkout of pyhpc-benchmarks")
    add("--size", type=int, metavar="N", action="append", help="may repeat (default: six sizes)")
    add("--cores", type=int, metavar="N", default=1, help="for each side (default: 1)")
    add("--peer", choices=PEERS, action="append", help="may repeat (default: all that load)")
    build = Path(__file__).resolve().parents[2] / "build"
    add("--build", type=Path, metavar="DIR", default=build, help="libivyc's build folder")
    arguments = parser.parse_intermixed_args()

    for name in arguments.workloads:
        if name not in KERNELS:
            parser.error(f"there is no workload '{name}'; choose from {', '.join(KERNELS)}")
    if min(arguments.size or SIZES) < SMALLEST_SIZE:
        parser.error(f"--size must be at least {SMALLEST_SIZE}")
    available = len(os.sched_getaffinity(0))
    if not 1 <= arguments.cores <= available:
        parser.error(f"--cores must be from 1 to {available} on this machine")
    return arguments


def share_machine(count: int, scratch: Path) -> None:
    """Sets up this process, and so its children. The libraries read it all as they load."""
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
    # These would hold some sides' BLAS to another CPU's kernels.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    print(f"Every side runs on core{'s' * (count > 1)} {', '.join(map(str, cores))}.\n")


def run(arguments: argparse.Namespace, scratch: Path) -> bool:
    kernels = [KERNELS[name] for name in arguments.workloads or KERNELS]
    program = arguments.build.resolve() / "bench/ivyc-bench"
    if not program.is_file():
        raise CompareError(f"there is no {program}; build it, or give --build")
    if not all((arguments.pyhpc / "benchmarks" / kernel.package).is_dir() for kernel in kernels):
        raise CompareError(
            f"{arguments.pyhpc} is not a checkout of github.com/dionhaefner/pyhpc-benchmarks"
        )
    share_machine(arguments.cores, scratch)
    try:
        from . import ocean  # only now, since it loads NumPy
    except ModuleNotFoundError as error:
        raise CompareError(f"{sys.executable} has no module '{error.name}'") from error
    sizes = arguments.size or list(SIZES)
    return ocean.compare(kernels, sizes, arguments.peer, arguments.pyhpc, program, scratch)


def main() -> int:
    arguments = read_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="ivyc-compare-") as scratch:
            return 0 if run(arguments, Path(scratch)) else 1
    except (CompareError, OSError) as error:
        print(f"compare: {error}", file=sys.stderr)
        return 1
