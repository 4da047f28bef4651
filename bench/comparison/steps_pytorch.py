"""minimise, regression and ordering in eager PyTorch."""

import importlib
import math
from collections.abc import Callable
from typing import Any

from .arrays import Arrays
from .catalogue import ADAM_STEPS, BURN_IN_BATCHES, EPOCHS

torch = importlib.import_module("torch")


def minimise(inputs: Arrays, device: str) -> Callable[[], list[Any]]:
    def degrees(x: Any) -> Any:
        return 720 * torch.sigmoid(x) - 360

    def solve(start: float) -> Any:
        x = torch.tensor(start, device=device, requires_grad=True)
        adam = torch.optim.Adam([x], lr=0.05)
        for _ in range(ADAM_STEPS):
            adam.zero_grad()
            loss = 1e10 * torch.square(0.7 - torch.cos(degrees(x) * (math.pi / 180)))
            loss.backward()
            adam.step()
        return degrees(x).item()

    starts = inputs["starts"].tolist()
    return lambda: [[solve(start) for start in starts]]


def regression(inputs: Arrays, device: str) -> Callable[[], list[Any]]:
    batches = list(zip(*(torch.as_tensor(inputs[name], device=device) for name in "xy")))
    w = torch.zeros(1, 3, device=device, requires_grad=True)
    b = torch.zeros(1, device=device, requires_grad=True)
    sgd = torch.optim.SGD([w, b], lr=0.1)
    functional = torch.nn.functional

    def train(some: list[Any]) -> None:
        for x, y in some:
            sgd.zero_grad()
            functional.mse_loss(functional.linear(x, w, b), y).backward()
            sgd.step()

    def call() -> list[Any]:
        for _ in range(EPOCHS):
            train(batches)
        return [w.tolist(), b.tolist()]

    train(batches[:BURN_IN_BATCHES])
    return call


def ordering(inputs: Arrays, device: str) -> Callable[[], list[Any]]:
    def call() -> list[Any]:
        x, y = torch.zeros((), device=device), torch.ones((), device=device)
        for _ in range(int(inputs["steps"])):
            x += y
            y /= 2
        return [x.item()]

    return call
