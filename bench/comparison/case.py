"""Compares one workload at one size, in one mode."""

import functools
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Union

from . import CompareError
from .arrays import Arrays, Reference, load_arrays, save_arrays
from .catalogue import PRETRAINED, Workload
from .control.drawn import OwnNoise
from .memory import Peaks
from .peers import Peer, note, source_of
from .pretrained import model_file
from .runner import Runner, serving
from .turns import Side, fastest_of, take_turns

Judge = Union[Reference, OwnNoise]


@dataclass
class Outcome:
    ours: Side
    peers: list[Side]  # without those that failed
    compile_seconds: float
    error: float  # of libivyc's results, from the first peer's
    worst_array: str
    peaks: Optional[Peaks]


@dataclass
class Case:
    workload: Workload
    size: int
    mode: str
    peer_names: list[str]
    on_gpu: bool

    def measure(self, runner_command: list[str]) -> Outcome:
        with tempfile.TemporaryDirectory(prefix="ivyc-compare-") as scratch:
            inputs_folder, outputs_folder = Path(scratch, "in"), Path(scratch, "out")
            inputs_folder.mkdir()
            outputs_folder.mkdir()
            inputs = source_of(self.workload).make_inputs(self.workload, self.size)
            save_arrays(inputs_folder, inputs)
            if self.workload in PRETRAINED:
                model = model_file(self.workload)
                (inputs_folder / model.name).symlink_to(model)
            peers, reference = self._warm_peers(inputs)
            command = [*runner_command, self.workload.name, f"--mode={self.mode}"]
            with serving(command, inputs_folder, outputs_folder) as runner:
                error, array = reference.worst_error(load_arrays(outputs_folder))
                # Left there, they would be written to disk during the timing.
                for file in Path(scratch).glob("*/*.npy"):
                    file.unlink()
                burst = functools.partial(runner.time_call, self.workload.family.burst_seconds)
                ours = Side("libivyc", burst)
                take_turns(ours, peers)
                peaks = self._peaks(runner, fastest_of(peers), inputs)
        extra = max(0, runner.first_call_seconds - ours.median)
        return Outcome(ours, peers, extra if self.mode == "compiled" else 0, error, array, peaks)

    def _peaks(self, runner: Runner, peer: Side, inputs: Arrays) -> Optional[Peaks]:
        """Only on the host."""
        if self.on_gpu or not self.workload.weighed:
            return None
        peer_peaks = source_of(self.workload).peer_peaks(self.workload, peer.name, inputs)
        return Peaks(runner.peak_bytes(), *peer_peaks)

    def _warm_peers(self, inputs: Arrays) -> tuple[list[Side], Judge]:
        """The peers that work, ready to be timed, and what results are held to: the first one's,
        unless the workload draws."""
        title = f"{self.workload.name} at {self.size}"
        sides: list[Side] = []
        reference: Optional[Judge] = OwnNoise(inputs) if self.workload.draws else None
        for name in self.peer_names:
            try:
                peer: Peer = source_of(self.workload).Peer(self.workload, name, inputs, self.on_gpu)
                results = peer.warm_up()
            except RuntimeError as failure:  # how JAX and PyTorch report their devices' troubles
                note(f"{title}: {name} failed: {failure}")
                continue
            first_call = getattr(peer, "first_call_seconds", None)
            sides.append(Side(name, peer.time_call, first_call_seconds=first_call))
            if not results:
                continue
            if reference is None:
                reference = Reference(results)
                continue
            error, array = reference.worst_error(results)
            if error > self.workload.family.tolerance:
                judge = "numpy" if self.workload.draws else sides[0].name
                note(f"{title}: {name}'s {array} is {error:.1e} from {judge}'s")
        if reference is None or not sides:
            raise CompareError(f"{title}: every peer failed")
        return sides, reference
