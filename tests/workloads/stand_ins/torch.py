"""As much of PyTorch as bench/compare uses, on NumPy. It has a card if FAKE_CARD is set, and
multiplies its results by SKEW."""

import os
from types import SimpleNamespace
from typing import Any

import numpy as np

contiguous_format, channels_last = object(), object()


class Tensor:
    def __init__(self, array: Any) -> None:
        self.array = array

    def permute(self, *axes: int) -> "Tensor":
        return Tensor(self.array.transpose(axes))

    def contiguous(self, memory_format: object) -> "Tensor":
        return self

    def cpu(self) -> "Tensor":
        return self

    detach = float = cpu

    def numpy(self) -> Any:
        return self.array * np.float32(os.environ.get("SKEW", 1))


def as_tensor(array: Any, device: str) -> Tensor:
    assert device == ("cuda" if cuda.is_available() else "cpu")
    return Tensor(array)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    assert not backends.cuda.matmul.allow_tf32
    return Tensor(a.array @ b.array)


def conv2d(images: Tensor, filters: Tensor, stride: int, padding: int) -> Tensor:
    assert not backends.cudnn.allow_tf32
    padded = np.pad(images.array, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, filters.array.shape[2:], (2, 3))
    sums = np.tensordot(windows[:, :, ::stride, ::stride], filters.array, ((1, 4, 5), (1, 2, 3)))
    return Tensor(sums.transpose(0, 3, 1, 2))


nn = SimpleNamespace(functional=SimpleNamespace(conv2d=conv2d))
cuda = SimpleNamespace(is_available=lambda: "FAKE_CARD" in os.environ, synchronize=lambda: None)
backends = SimpleNamespace(
    cuda=SimpleNamespace(matmul=SimpleNamespace(allow_tf32=True)),
    cudnn=SimpleNamespace(allow_tf32=True),
)
