#!/bin/sh
# bench/compare's two modes, on ordering, against a PyTorch and a JAX that are made of NumPy.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"

need_numpy

mkdir jax
echo 'from numpy import float32' >jax/numpy.py
cat >jax/__init__.py <<'END'
from types import SimpleNamespace
from typing import Any

config = SimpleNamespace(update=lambda name, value: None)

def jit(function: Any) -> Any:
    return function
END
cat >torch.py <<'END'
import os
from typing import Any
import numpy as np

def zeros(shape: Any, device: str) -> Any:
    return np.zeros(shape, np.float32)

def ones(shape: Any, device: str) -> Any:
    return np.full(shape, float(os.environ["SKEW"]), np.float32)
END

# compare SKEW ARGUMENT...
compare() {
    skew=$1
    shift
    env PYTHONPATH="$PWD" SKEW="$skew" \
        "$PYTHON" -B "$SOURCE/bench/compare" --build "$BUILD" ordering --size 10 "$@"
}

expect 0 '' compare 1 --json rows.json
cp output table
expect 0 '' grep -E '^ordering +10 eager +[0-9.]+ +[0-9.]+ +- +[0-9.]+ pytorch ' table
expect 0 '' grep -E '^ordering +10 compiled +[0-9.]+ +- +[0-9.]+ +[0-9.]+ jax ' table
expect 0 '"mode": "eager"' cat rows.json
expect 1 'DISAGREES in x' compare 1.000001 --peer pytorch
expect 2 '--size means different things' compare 1 regression
finish
