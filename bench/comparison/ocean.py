"""Compares the ocean kernels, and prints a row for each size."""

import sys
from pathlib import Path
from typing import Optional

from . import CompareError, pyhpc
from .arrays import Reference, load_safetensors, save_safetensors
from .catalogue import PEERS, Kernel
from .runner import serving
from .turns import HOPELESS_RATIO, Side, take_turns

# Random inputs are ill-conditioned: the peers differ among themselves by up to 5e-7.
TOLERANCE = 1e-5


def note(text: str) -> None:
    print(f"compare: {text}", file=sys.stderr)


def usable_peers(kernels: list[Kernel], asked_for: Optional[list[str]]) -> list[str]:
    """In the order of PEERS. One that cannot load is an error only if it was asked for."""
    usable = []
    for peer in (peer for peer in PEERS if not asked_for or peer in asked_for):
        try:
            for kernel in kernels:
                pyhpc.load_peer(kernel, peer)
            usable.append(peer)
        except ImportError as error:
            if asked_for:
                raise CompareError(f"{sys.executable} cannot load {peer}: {error}") from error
            note(f"leaving out {peer}: {error}")
    if not usable:
        raise CompareError(f"{sys.executable} can load none of the peers")
    return usable


def warm_peers(
    kernel: Kernel, size: int, names: list[str], inputs_file: Path
) -> tuple[list[Side], Reference]:
    """The peers, ready to be timed on the inputs saved in the file, and the first one's results."""
    inputs = pyhpc.make_inputs(kernel, size)
    save_safetensors(inputs_file, inputs)
    peers = [pyhpc.Peer(kernel, name, inputs) for name in names]
    reference = Reference(peers[0].warm_up())
    for name, peer in zip(names[1:], peers[1:]):
        error, array = reference.worst_error(peer.warm_up())
        if error > TOLERANCE:
            note(f"{kernel.name} at {size}: {name}'s {array} is {error:.1e} from {names[0]}'s")
    return [Side(name, peer.time_call) for name, peer in zip(names, peers)], reference


def compare_case(kernel: Kernel, size: int, names: list[str], program: Path, scratch: Path) -> bool:
    """Prints one row, and tells whether libivyc's results agree with the first peer's."""
    inputs_file, outputs_file = scratch / "in.safetensors", scratch / "out.safetensors"
    peers, reference = warm_peers(kernel, size, names, inputs_file)
    with serving(program, kernel.name, inputs_file, outputs_file) as runner:
        error, array = reference.worst_error(load_safetensors(outputs_file))
        # Left there, they would be written to disk during the timing.
        inputs_file.unlink()
        outputs_file.unlink()
        ours = Side("libivyc", runner.time_call)
        take_turns(ours, peers)

    fastest = min(peers, key=lambda peer: peer.median)
    times = "".join(f"{1e3 * s.median:10.3f}{'*' if s.retired else ' '}" for s in (ours, *peers))
    compile_ms = 1e3 * max(0, runner.first_call_seconds - ours.median)
    verdict = "" if error <= TOLERANCE else f"  DISAGREES in {array}"
    print(
        f"{kernel.name:10} {size:8}{times}{fastest.median / ours.median:6.2f} {fastest.name:8}"
        f"{len(ours.seconds):5} {compile_ms:8.0f} {error:8.1e}{verdict}",
        flush=True,
    )
    return error <= TOLERANCE


def compare(
    kernels: list[Kernel],
    sizes: list[int],
    asked_for: Optional[list[str]],
    checkout: Path,
    program: Path,
    scratch: Path,
) -> bool:
    """Whether every result agreed."""
    pyhpc.use_checkout(checkout)
    names = usable_peers(kernels, asked_for)
    sides = "".join(f"{name:>10} " for name in ("libivyc", *names))
    print(f"{'workload':10} {'size':>8}{sides} ratio {'fastest':8}calls  compile    error")
    agreed = [
        compare_case(kernel, size, names, program, scratch) for kernel in kernels for size in sizes
    ]
    print(
        "\nTimes are medians in ms. The ratio is the fastest peer's time over libivyc's.\n"
        f"Calls, compile time and error are libivyc's; it must be within {TOLERANCE:g} of"
        f" {names[0]}.\n"
        f"* Timed for one turn, being over {HOPELESS_RATIO:g} times slower than the best peer."
    )
    return all(agreed)
