"""What a peer must offer, and which peers can run here."""

import importlib
import sys
from types import ModuleType
from typing import Optional, Protocol

from . import CompareError, NoPeerError, cnn, one_call, pretrained, products, pyhpc, steps
from .arrays import Arrays
from .catalogue import CONTROL, FOURIER, GPU_PEERS, PRETRAINED, ROTATIONS, Workload
from .control import sides as control


class Peer(Protocol):
    def warm_up(self) -> Arrays:
        """Compiles, and gives results that last until the next call."""

    def time_call(self) -> float:
        """The seconds of one call, with the wait for the device."""


def note(text: str) -> None:
    print(f"compare: {text}", file=sys.stderr)


def source_of(workload: Workload) -> ModuleType:
    """The module with the workload's make_inputs, load_peer and Peer, and its peer_peaks if it is
    weighed."""
    if workload in CONTROL:
        return control
    if workload in (*ROTATIONS, FOURIER):
        return one_call
    if workload in PRETRAINED:
        return pretrained
    if workload.name.startswith("cnn"):
        return cnn
    if workload.family.stepwise:
        return steps
    return pyhpc if workload.package else products


def sees_card(peer: str) -> bool:
    if peer in ("pytorch", "copying"):
        return bool(importlib.import_module("torch").cuda.is_available())
    try:
        return bool(importlib.import_module("jax").devices())
    except (RuntimeError, AssertionError) as error:  # the second where it has no CUDA plugin
        note(f"jax: {error!r}")
        return False


def obstacle(workload: Workload, peer: str, on_gpu: bool) -> Optional[str]:
    """Why the peer cannot run the workload, if it cannot."""
    if peer not in workload.family.peers:
        return f"it has no {workload.name}"
    if on_gpu and peer not in GPU_PEERS:
        return "it does not run on a GPU"
    try:
        source_of(workload).load_peer(workload, peer)
    except ImportError as error:
        return str(error)
    return "it finds no CUDA card" if on_gpu and not sees_card(peer) else None


def usable_peers(workload: Workload, asked_for: Optional[list[str]], on_gpu: bool) -> list[str]:
    """In the family's order. One that cannot run is an error only if it was asked for."""
    usual = [peer for peer in workload.family.peers if not on_gpu or peer in GPU_PEERS]
    obstacles = {peer: obstacle(workload, peer, on_gpu) for peer in asked_for or usual}
    for peer, reason in obstacles.items():
        if reason and asked_for:
            raise CompareError(f"{sys.executable} cannot load {peer}: {reason}")
        if reason:
            note(f"leaving out {peer}: {reason}")
    usable = [peer for peer in usual if peer in obstacles and not obstacles[peer]]
    if not usable:
        raise NoPeerError(f"{sys.executable} can run none of the peers of {workload.name}")
    return usable
