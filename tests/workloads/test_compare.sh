#!/bin/sh
# bench/compare, against a made-up checkout whose peers answer with the reference results.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"

need_numpy

package=peers/benchmarks/turbulent_kinetic_energy
mkdir -p $package
cat >$package/__init__.py <<'END'
import json, os
from pathlib import Path
import numpy as np
from comparison.catalogue import WORKLOADS

def reference(side, names):
    data = Path(os.environ["SOURCE"], f"tests/workloads/ocean/tke.{side}.safetensors").read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header, body = json.loads(data[8:start]), data[start:]
    for entry in map(header.get, names.split()):
        values = np.frombuffer(body[slice(*entry["data_offsets"])], f"<{entry['dtype'][0].lower()}8")
        yield values.reshape(entry["shape"])

INPUTS = list(reference("in", WORKLOADS["tke"].inputs))
OUTPUTS = list(reference("out", WORKLOADS["tke"].outputs))

def generate_inputs(size):
    return INPUTS
END
cat >$package/tke_numpy.py <<'END'
import os
from . import INPUTS, OUTPUTS

def run(*inputs, device):
    assert len(os.sched_getaffinity(0)) == 1 and os.environ["IVYC_NUM_THREADS"] == "1"
    assert (inputs[-1] == INPUTS[-1]).all(), "an input was not restored"
    inputs[-1][...] = 0
    return OUTPUTS[0], OUTPUTS[1] * float(os.environ.get("SKEW", 1)), OUTPUTS[2]
END
cat >$package/tke_jax.py <<'END'
import os, time
from . import OUTPUTS

def run(*inputs, device):
    if os.environ.get("JAX_FAILS"):
        raise RuntimeError("out of memory")
    time.sleep(0.2)
    return OUTPUTS
END

compare() { "$PYTHON" -B "$SOURCE/bench/compare" --build "$BUILD" --pyhpc peers --size 360 "$@"; }
skewed() { (SKEW=$1 && export SKEW && compare tke --peer numpy); }
with_jax_failing() { (export JAX_FAILS=1 && compare tke); }

expect 0 'leaving out numba' compare tke
cp output table
expect 0 '' grep -E '^tke +360 compiled +[0-9.]+ +[0-9.]+ +[0-9.]+\* +[0-9.]+ numpy ' table
expect 1 'DISAGREES in dtke' skewed 1.001
expect 1 'DISAGREES in dtke' skewed nan
expect 1 'jax failed: out of memory' with_jax_failing
expect 1 'cannot load numba' compare tke --peer numba
expect 1 'is not a checkout' compare eos
expect 1 'give --build' compare tke --build absent
expect 2 "no workload 'ocean'" compare ocean
expect 2 '--cores must be from 1' compare tke --cores 0
expect 2 '--size must be at least' compare tke --size 1
expect 2 '--size means different things' compare tke matmul
expect 2 'eos needs --pyhpc' "$PYTHON" -B "$SOURCE/bench/compare" eos
finish
