"""PyTorch's side of cnn: a step of AdamW on the network of examples/fashion_mnist/model.c."""

import math
import os
import time
from contextlib import nullcontext
from typing import Any

import numpy as np

from .arrays import Arrays
from .catalogue import Workload
from .memory import in_fresh_process, peak_bytes
from .products import FORMAT_TRIALS, load_peer

WEIGHT_SHAPES = {
    "conv1": (3, 3, 1, 16),
    "conv2": (3, 3, 16, 32),
    "hidden": (128, 7 * 7 * 32),
    "output": (10, 128),
}
LAYOUTS = ("contiguous_format", "channels_last")
STEPS_FOR_PEAK = 10


def make_inputs(workload: Workload, size: int) -> Arrays:
    """Laid out as libivyc takes them."""
    random = np.random.default_rng(17)
    inputs: Arrays = {
        "images": random.integers(0, 256, (size, 28, 28), np.uint8),
        "labels": random.integers(0, 10, size, np.uint8),
        "dropout": ((random.random((size, 128)) >= 0.25) / 0.75).astype(np.float32),
    }
    for layer, shape in WEIGHT_SHAPES.items():
        units = shape[0] if len(shape) == 2 else shape[-1]
        deviation = math.sqrt(2 * units / math.prod(shape))
        inputs[f"{layer}.weight"] = random.normal(0, deviation, shape).astype(np.float32)
        inputs[f"{layer}.bias"] = np.zeros(units, np.float32)
    return inputs


class Trainer:
    """The network in one memory format, with weights ordered so that flattening copies nothing."""

    def __init__(self, torch: Any, inputs: Arrays, layout: str, device: str, narrow: bool) -> None:
        self._autocast = torch.autocast(device, torch.bfloat16) if narrow else nullcontext()
        self._torch, self._on_gpu, self.layout = torch, device == "cuda", layout
        given = {name: torch.tensor(array, device=device) for name, array in inputs.items()}
        self._images, self._dropout = given.pop("images"), given.pop("dropout")
        self._labels = given.pop("labels").long()
        for name in ("conv1.weight", "conv2.weight"):
            given[name] = (
                given[name].permute(3, 2, 0, 1).clone(memory_format=getattr(torch, layout))
            )
        if layout != "channels_last":
            by_cell = given["hidden.weight"].reshape(-1, 7, 7, 32)
            given["hidden.weight"] = by_cell.permute(0, 3, 1, 2).flatten(1)
        self._weights = {name: weight.requires_grad_() for name, weight in given.items()}
        self._optimiser = torch.optim.AdamW(
            self._weights.values(), lr=1e-3, weight_decay=0.05, fused=True
        )

    def logits(self, dropout: Any) -> Any:
        functional = self._torch.nn.functional
        x = self._images.unsqueeze(1) / 255
        for name in ("conv1", "conv2"):
            x = functional.max_pool2d(functional.conv2d(x, *self._layer(name), padding=1), 2).relu()
        if self.layout == "channels_last":
            x = x.permute(0, 2, 3, 1)
        x = functional.linear(x.flatten(1), *self._layer("hidden")).relu()
        return functional.linear(x * dropout, *self._layer("output"))

    def step(self) -> Any:
        self._optimiser.zero_grad()
        with self._autocast:
            loss = self._torch.nn.functional.cross_entropy(self.logits(self._dropout), self._labels)
        loss.backward()
        self._optimiser.step()
        if self._on_gpu:
            self._torch.cuda.synchronize()
        return loss

    def time_step(self) -> float:
        start = time.perf_counter()
        self.step()
        return time.perf_counter() - start

    def _layer(self, name: str) -> tuple[Any, Any]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def faster_layout(torch: Any, inputs: Arrays, device: str, narrow: bool) -> str:
    def best_time(layout: str) -> float:
        trainer = Trainer(torch, inputs, layout, device, narrow)
        return min(trainer.time_step() for _ in range(FORMAT_TRIALS))

    return min(LAYOUTS, key=best_time)


class Peer:
    def __init__(self, workload: Workload, name: str, inputs: Arrays, on_gpu: bool) -> None:
        torch, device = load_peer(workload, name), "cuda" if on_gpu else "cpu"
        layout = faster_layout(torch, inputs, device, workload.is_narrow)
        self._trainer = Trainer(torch, inputs, layout, device, workload.is_narrow)

    def warm_up(self) -> Arrays:
        results = {"loss": self._trainer.step(), "logits": self._trainer.logits(1)}
        return {name: result.detach().cpu().numpy() for name, result in results.items()}

    def time_call(self) -> float:
        return self._trainer.time_step()


def train_for_peak(workload: Workload, inputs: Arrays, layout: str) -> tuple[int, int]:
    torch = load_peer(workload, "pytorch")
    torch.optim.AdamW([torch.zeros(1)])  # the first optimiser imports much more of PyTorch
    imports = peak_bytes(os.getpid())
    trainer = Trainer(torch, inputs, layout, "cpu", narrow=False)
    for _ in range(STEPS_FOR_PEAK):
        trainer.step()
    return peak_bytes(os.getpid()), imports


def peer_peaks(workload: Workload, name: str, inputs: Arrays) -> tuple[int, int]:
    """A fresh process's peak after some steps on the CPU, and after its imports alone."""
    layout = faster_layout(load_peer(workload, name), inputs, "cpu", narrow=False)
    return in_fresh_process(train_for_peak, workload, inputs, layout)
