"""PyTorch's side of matmul, stream and the convolutions, with TF32 off."""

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

Step = Callable[[], list[Any]]


def make_inputs(workload: Workload, size: int) -> Arrays:
    """Laid out as libivyc takes them."""
    shapes: list[tuple[int, ...]] = [(size,) if workload.name == "stream" else (size, size)] * 2
    if workload.name.startswith("conv2d"):
        channels = [FIRST_CHANNELS << stage for stage in range(STAGES)]
        shapes = [(size, FIRST_SIDE >> s, FIRST_SIDE >> s, channels[s]) for s in range(STAGES)]
        shapes += [(3, 3, channels[i // 2], channels[(i + 1) // 2]) for i in range(LAYERS)]
        shapes += [shapes[(i + 1) // 2] for i in range(LAYERS)]  # cotangents, if it takes them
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
    """A call is a list of steps, each giving some outputs."""

    def __init__(self, workload: Workload, name: str, inputs: Arrays, on_gpu: bool) -> None:
        self._torch = torch = load_peer(workload, name)
        self._on_gpu = on_gpu
        self._outputs = [] if name == "copying" else workload.outputs.split()
        device = "cuda" if on_gpu else "cpu"
        tensors = [torch.as_tensor(array, device=device) for array in inputs.values()]
        if workload.is_narrow:
            tensors = [tensor.bfloat16() for tensor in tensors]
        self._steps: list[Step]
        if name == "copying":
            source = torch.cat(tensors)[: 3 * len(tensors[0]) // 2]
            target = torch.empty_like(source)
            self._steps = [lambda: [target.copy_(source)]]
        elif workload.name == "stream":
            self._steps = [lambda: [torch.add(*tensors, alpha=2)]]
        elif workload.name.startswith("matmul"):
            self._steps = [lambda: [torch.matmul(*tensors)]]
        else:
            self._steps = [
                self._faster_layer(
                    tensors[i // 2], *tensors[STAGES + i :: LAYERS], stride=1 + i % 2
                )
                for i in range(LAYERS)
            ]

    def warm_up(self) -> Arrays:
        results = (result for step in self._steps for result in step())
        return {name: x.detach().float().cpu().numpy() for name, x in zip(self._outputs, results)}

    def time_call(self) -> float:
        return self._time(self._steps)

    def _layer(self, operands: list[Any], stride: int) -> list[Any]:
        """With a third operand, the cotangent, it gives both gradients too. Results are views in
        libivyc's order of axes."""
        y = self._torch.nn.functional.conv2d(*operands[:2], stride=stride, padding=1)
        if len(operands) == 2:
            return [y.permute(0, 2, 3, 1)]
        dx, dw = self._torch.autograd.grad(y, operands[:2], operands[2])
        return [y.permute(0, 2, 3, 1), dx.permute(0, 2, 3, 1), dw.permute(2, 3, 1, 0)]

    def _faster_layer(self, images: Any, filters: Any, *cotangent: Any, stride: int) -> Step:
        """The layer in whichever memory format suits it. Converting to that is never timed."""
        given = [images.permute(0, 3, 1, 2), filters.permute(3, 2, 0, 1)]
        given += [each.permute(0, 3, 1, 2) for each in cotangent]
        steps: list[Step] = []
        for layout in (self._torch.contiguous_format, self._torch.channels_last):
            operands = [each.contiguous(memory_format=layout).detach() for each in given]
            for operand in operands[:2]:
                operand.requires_grad = bool(cotangent)
            steps.append(functools.partial(self._layer, operands, stride))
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
