#!/bin/sh
# bench/compare on mppi, with the noise given and drawn, against a JAX that is made of NumPy.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"

need_numpy

mkdir jax
cat >jax/numpy.py <<'END'
from numpy import asarray, concatenate, cross, einsum, square
END
cat >jax/__init__.py <<'END'
import os
from types import SimpleNamespace
import numpy as np

class Array(np.ndarray):
    def block_until_ready(self):
        pass

def jit(function):
    return lambda *arguments: [result.view(Array) for result in function(*arguments)]

def vmap(function):
    return lambda batch: np.array([function(example) for example in batch])

def scan(body, carried, xs):
    for x in xs:
        carried, _ = body(carried, x)
    return carried, None

def softmax(x):
    weights = np.exp(x - x.max())
    return float(os.environ.get("WEIGHTS", 1)) * weights / weights.sum()

def normal(key, shape):
    return np.random.default_rng(key).normal(0, float(os.environ.get("SPREAD", 1)), shape)

config = SimpleNamespace(update=lambda name, value: None)
lax, nn = SimpleNamespace(scan=scan), SimpleNamespace(softmax=softmax)
random = SimpleNamespace(PRNGKey=int, normal=normal)
END
echo 'raise ImportError("not here")' >casadi.py
# With no compiler libivyc replays, which is quicker at this size.
export IVYC_CC=false

# compare VARIABLE=VALUE ARGUMENT...
compare() {
    setting=$1
    shift
    env PYTHONPATH="$PWD" "$setting" \
        "$PYTHON" -B "$SOURCE/bench/compare" --build "$BUILD" --size 2 "$@"
}

expect 0 'leaving out casadi: not here' compare WEIGHTS=1 mppi mppi-drawn --json rows.json
cp output table
expect 0 2 grep -c '^mppi.* jax compiles in [0-9]*$' table
expect 1 '' grep -q "jax's" table
expect 0 2 grep -c '"agrees": true' rows.json
expect 1 'DISAGREES in thrusts' compare WEIGHTS=1.000001 mppi
expect 0 "jax's noise is inf from numpy's" compare SPREAD=2 mppi-drawn
expect 1 'it has no wave' compare WEIGHTS=1 wave --peer casadi
expect 2 '--size means different things' compare WEIGHTS=1 control
finish
