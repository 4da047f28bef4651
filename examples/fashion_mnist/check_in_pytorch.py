#!/usr/bin/env python3
"""Loads a finished run's weights into PyTorch, and compares the logits of the test images with
libivyc's. It needs: pip install torch safetensors numpy."""

import argparse
import gzip
import sys
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import torch  # type: ignore[import-not-found]
from safetensors.torch import load_file  # type: ignore[import-not-found]

TOLERANCE = 1e-4


def load_model(checkpoint: Path) -> Any:
    nn = torch.nn
    layers = OrderedDict(
        conv1=nn.Conv2d(1, 16, 3, padding=1),
        relu1=nn.ReLU(),
        pool1=nn.MaxPool2d(2),
        conv2=nn.Conv2d(16, 32, 3, padding=1),
        relu2=nn.ReLU(),
        pool2=nn.MaxPool2d(2),
        flatten=nn.Flatten(),
        hidden=nn.Linear(32 * 7 * 7, 128),
        relu3=nn.ReLU(),
        output=nn.Linear(128, 10),
    )
    model, saved = nn.Sequential(layers), load_file(checkpoint)
    weights = {name: saved[name] for name in model.state_dict()}
    # libivyc has its channels last: in the filters, and in the features that it flattens.
    for name in ("conv1.weight", "conv2.weight"):
        weights[name] = weights[name].permute(3, 2, 0, 1)
    by_cell = weights["hidden.weight"].reshape(128, 7, 7, 32)
    weights["hidden.weight"] = by_cell.permute(0, 3, 1, 2).flatten(1)
    model.load_state_dict(weights)
    return model


def read_idx(path: Path, header_bytes: int) -> Any:
    zipped = path.with_suffix(".gz")
    data = gzip.decompress(zipped.read_bytes()) if zipped.exists() else path.read_bytes()
    return torch.tensor(np.frombuffer(data, np.uint8, offset=header_bytes))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--out", type=Path, default="fashion_mnist_run")
    folders = parser.parse_args()
    images = read_idx(folders.data / "t10k-images-idx3-ubyte", 16).reshape(-1, 1, 28, 28)
    labels = read_idx(folders.data / "t10k-labels-idx1-ubyte", 8)
    model = load_model(folders.out / "checkpoint.safetensors")
    with torch.no_grad():
        logits = torch.cat([model(some / 255) for some in images.split(250)])
    ours = torch.from_numpy(np.load(folders.out / "test_logits.npy"))
    difference = (logits - ours).abs().max().item()
    accuracy = (logits.argmax(1) == labels).double().mean().item()
    print(f"PyTorch's test accuracy is {accuracy:.2%}; the logits differ by up to {difference:.1e}")
    return 0 if difference <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
