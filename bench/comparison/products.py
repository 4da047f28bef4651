"""PyTorch's side of matmul and conv2d, in float32 with TF32 off."""

import functools
import importlib
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import Arrays
from .catalogue import Workload

STAGES, LAYERS, FIRST_SIDE, FIRST_CHANNELS = 4, 7, 56, 64
FORMAT_TRIALS = 5

Step = Callable[[], Any]


def make_inputs(workload: Workload, size: int) -> Arrays:
    """Laid out as libivyc takes them."""
    shapes: list[tuple[int, ...]] = [(size, size)] * 2
    if workload.name == "conv2d":
        channels = [FIRST_CHANNELS << stage for stage in range(STAGES)]
        shapes = [(size, FIRST_SIDE >> s, FIRST_SIDE >> s, channels[s]) for s in range(STAGES)]
        shapes += [(3, 3, channels[i // 2], channels[(i + 1) // 2]) for i in range(LAYERS)]
    random = np.random.default_rng(17)
    arrays = (random.standard_normal(shape, np.float32) for shape in shapes)
    return dict(zip(workload.inputs.split(), arrays))


def load_peer(workload: Workload, peer: str) -> Any:
    """Raises ImportError where PyTorch is not installed."""
    torch = importlib.import_module("torch")
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    return torch


class Peer:
    """A call is a list of steps, each giving one output."""

    def __init__(self, workload: Workload, name: str, inputs: Arrays, on_gpu: bool) -> None:
        self._torch = torch = load_peer(workload, name)
        self._on_gpu = on_gpu
        self._outputs = workload.outputs.split()
        device = "cuda" if on_gpu else "cpu"
        tensors = [torch.as_tensor(array, device=device) for array in inputs.values()]
        self._steps: list[Step]
        if workload.name == "matmul":
            self._steps = [functools.partial(torch.matmul, *tensors)]
        else:
            self._steps = [
                self._faster_convolution(tensors[i // 2], tensors[STAGES + i], stride=1 + i % 2)
                for i in range(LAYERS)
            ]

    def warm_up(self) -> Arrays:
        results = (step().cpu().numpy() for step in self._steps)
        channels_last = (np.moveaxis(result, 1, -1) for result in results)  # a matrix stays as is
        return dict(zip(self._outputs, channels_last))

    def time_call(self) -> float:
        return self._time(self._steps)

    def _faster_convolution(self, images: Any, filters: Any, stride: int) -> Step:
        """The layer in whichever memory format suits it. Converting to that is never timed."""
        steps = [
            functools.partial(
                self._torch.nn.functional.conv2d,
                images.permute(0, 3, 1, 2).contiguous(memory_format=layout),
                filters.permute(3, 2, 0, 1).contiguous(memory_format=layout),
                stride=stride,
                padding=1,
            )
            for layout in (self._torch.contiguous_format, self._torch.channels_last)
        ]
        return min(steps, key=lambda step: min(self._time([step]) for _ in range(FORMAT_TRIALS)))

    def _time(self, steps: list[Step]) -> float:
        self._wait()
        start = time.perf_counter()
        results = [step() for step in steps]
        self._wait()
        seconds = time.perf_counter() - start
        del results  # off the clock, as libivyc's are
        return seconds

    def _wait(self) -> None:
        if self._on_gpu:
            self._torch.cuda.synchronize()
