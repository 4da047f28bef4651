"""The command line."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from . import CompareError, NoPeerError
from .catalogue import (
    CONTROL,
    FOR_CARDS,
    FOURIER,
    GROUPS,
    PEERS,
    PRETRAINED,
    ROTATIONS,
    WORKLOADS,
    Workload,
)
from .gradbench import compare_gradbench
from .machine import is_cuda, keep_freed_memory, share_card, share_cores

EXIT_NO_PEER = 3
FUNCTIONS, GRADBENCH = "functions", "gradbench"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="Times libivyc and its peers in turns, on the same inputs and hardware, and"
        " checks that their results agree. Run it with a Python that has the peers installed.",
        epilog=f"'{FUNCTIONS}', given alone, compares every function, at sizes that are DIMs."
        f" '{GRADBENCH}', given alone, compares with that suite's hand-written derivatives."
        f" 'control' stands for the workloads from linearise to {CONTROL[-1].name}. Their peers"
        " are JAX, JAX with a checkpointed scan (jax-ckpt), and CasADi's C, which $CC or cc builds."
        " 'rotations' stands for the conversions of rotations, and 'pretrained' for the last four,"
        " whose weights are downloaded from huggingface.co unless $HF_HOME has them."
        f" The exit status is {EXIT_NO_PEER} if a workload has no peer that can run.",
    )
    add = parser.add_argument
    add(
        "workloads",
        nargs="*",
        metavar="WORKLOAD",
        help=f"{', '.join(WORKLOADS)} (default: the first three with --pyhpc, else the others"
        f" before {FOR_CARDS[0].name})",
    )
    add("--pyhpc", type=Path, metavar="DIR", help="a checkout of pyhpc-benchmarks")
    add("--gradbench", type=Path, metavar="DIR", help="a checkout, with its manual tool built")
    add("--eval", metavar="E", action="append", help="for gradbench; may repeat (default: all)")
    add(
        "--backend",
        metavar="B",
        default=os.environ.get("IVYC_BACKEND") or None,
        help="libivyc's; with cuda or cuda:N the peers use that card, and otherwise the CPU",
    )
    add("--size", type=int, metavar="N", action="append", help="may repeat (default: several)")
    add("--cores", type=int, metavar="N", help="for each side (default: 1, or all with cuda)")
    add("--peer", choices=PEERS, action="append", help="may repeat (default: all that load)")
    add("--function", metavar="F", action="append", help="for functions; may repeat (default: all)")
    add("--seed", type=int, default=0, metavar="N", help="for functions; draws their shapes")
    add("--fast-math", action="store_true", help="for libivyc's workloads that are one function")
    add("--exported", action="store_true", help="time those as the C that ivyc_export writes")
    add("--random-weights", action="store_true", help="for resnet and minilm; downloads nothing")
    add("--json", type=Path, metavar="FILE", help="also write the rows there")
    build = Path(__file__).resolve().parents[2] / "build"
    add("--build", type=Path, metavar="DIR", default=build, help="libivyc's build folder")
    return parser


def read_arguments() -> argparse.Namespace:
    """The workloads are looked up, and the cores filled in."""
    parser = make_parser()
    arguments = parser.parse_intermixed_args()
    available = len(os.sched_getaffinity(0))
    if arguments.cores is None:
        arguments.cores = available if is_cuda(arguments.backend) else 1
    if not 1 <= arguments.cores <= available:
        parser.error(f"--cores must be from 1 to {available} on this machine")
    if arguments.workloads == [FUNCTIONS]:
        if arguments.size and min(arguments.size) < 1:
            parser.error("--size must be at least 1")
        return arguments
    if arguments.workloads == [GRADBENCH]:
        if not arguments.gradbench:
            parser.error(f"{GRADBENCH} needs --gradbench")
        return arguments
    named: list[Workload] = []
    for name in arguments.workloads:
        if name not in (*WORKLOADS, *GROUPS):
            parser.error(f"there is no workload '{name}'; choose from {', '.join(WORKLOADS)}")
        named += GROUPS.get(name) or [WORKLOADS[name]]
    arguments.workloads = named or [
        each
        for each in WORKLOADS.values()
        if bool(each.package) == bool(arguments.pyhpc)
        and each not in (*FOR_CARDS, *CONTROL, *ROTATIONS, FOURIER, *PRETRAINED)
    ]
    first = arguments.workloads[0]
    for workload in arguments.workloads:
        if workload.package and not arguments.pyhpc:
            parser.error(f"{workload.name} needs --pyhpc")
        if arguments.random_weights and workload.name not in ("resnet", "minilm"):
            parser.error(f"--random-weights does not apply to {workload.name}")
        if arguments.size and workload.family != first.family:
            parser.error(f"--size means different things to {first.name} and {workload.name}")
    if arguments.size and min(arguments.size) < first.family.smallest_size:
        parser.error(f"--size must be at least {first.family.smallest_size}")
    return arguments


def check_checkout(checkout: Path, workloads: list[Workload]) -> None:
    for workload in workloads:
        if workload.package and not (checkout / "benchmarks" / workload.package).is_dir():
            raise CompareError(
                f"{checkout} is not a checkout of github.com/dionhaefner/pyhpc-benchmarks"
            )


def built(arguments: argparse.Namespace, name: str) -> Path:
    program: Path = arguments.build.resolve() / "bench" / name
    if not program.is_file():
        raise CompareError(f"there is no {program}; build it, or give --build")
    return program


def prepared(arguments: argparse.Namespace, name: str, scratch: Path) -> Path:
    """A program that takes its backend from the environment."""
    program = built(arguments, name)
    share_cores(arguments.cores, scratch)
    if arguments.backend:
        os.environ["IVYC_BACKEND"] = arguments.backend
    return program


def run_functions(arguments: argparse.Namespace, scratch: Path) -> bool:
    program = prepared(arguments, "function-server", scratch)
    try:
        from .functions.command import Choice, compare_functions  # only now: it loads the peers
    except ModuleNotFoundError as error:
        raise NoPeerError(f"{sys.executable} has no module '{error.name}'") from error
    choice = Choice(arguments.function, arguments.size, arguments.seed)
    return compare_functions(program, choice, arguments.json, scratch)


def run(arguments: argparse.Namespace, scratch: Path) -> bool:
    if arguments.workloads == [FUNCTIONS]:
        return run_functions(arguments, scratch)
    if arguments.workloads == [GRADBENCH]:
        program = prepared(arguments, "ivyc-gradbench", scratch)
        return compare_gradbench(program, arguments.gradbench, arguments.eval, scratch)
    needs_onnx = any(each in PRETRAINED for each in arguments.workloads)
    program = built(arguments, "ivyc-bench-onnx" if needs_onnx else "ivyc-bench")
    check_checkout(arguments.pyhpc, arguments.workloads)
    backend, on_gpu = arguments.backend, is_cuda(arguments.backend)
    share_cores(arguments.cores, scratch)
    if arguments.pyhpc:
        keep_freed_memory()
    if on_gpu:
        share_card(backend)
        backend = "cuda"
    try:
        from . import case, peers, pretrained, pyhpc, table  # only now, since they load NumPy
    except ModuleNotFoundError as error:
        raise NoPeerError(f"{sys.executable} has no module '{error.name}'") from error
    if arguments.pyhpc:
        pyhpc.use_checkout(arguments.pyhpc)
    pretrained.Weights.are_random = arguments.random_weights
    cases = []
    for workload in arguments.workloads:
        names = peers.usable_peers(workload, arguments.peer, on_gpu)
        usual_sizes = workload.family.gpu_sizes if on_gpu else workload.family.cpu_sizes
        cases += [
            case.Case(workload, size, mode, rivals, on_gpu)
            for size in arguments.size or usual_sizes
            for mode, rivals in workload.family.contests(names).items()
        ]
    command = [str(program), *([f"--backend={backend}"] if backend else [])]
    if arguments.fast_math:
        command.append("--fast-math")
    if arguments.exported:
        command.append("--exported")
    return table.compare(cases, command, arguments.json)


def main() -> int:
    arguments = read_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="ivyc-compare-") as scratch:
            return 0 if run(arguments, Path(scratch)) else 1
    except (CompareError, OSError) as error:
        print(f"compare: {error}", file=sys.stderr)
        return EXIT_NO_PEER if isinstance(error, NoPeerError) else 1
