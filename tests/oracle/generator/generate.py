"""Writes tests/oracle/expected/ with NumPy, SciPy and PyTorch, and never calls libivyc.

    make regenerate-oracle PYTHON=a/python/that/has/them

The input is the output of list_cases. tests/oracle/expected.h gives the format of the files.
"""

import struct
import sys
import warnings
from collections import defaultdict
from pathlib import Path

import callbacks
import draws
import elementwise
import fourier
import general
import geometry
import image
import layers
import linalg
import numpy as np
import torch
import training
from arguments import CARRIED, TYPES, Arguments, fixed_fractions

FIRST_WEIGHT_SERIES = 1000
MODULES = callbacks, draws, elementwise, fourier, general, geometry, image, layers, linalg, training
DEFINITIONS = {name: each for module in MODULES for name, each in module.DEFINITIONS.items()}


def results_of(name, a):
    results = (DEFINITIONS.get(name) or elementwise.namesake(name))(a)
    return results if isinstance(results, (list, tuple)) else [results]


def is_float_tensor(x):
    return torch.is_tensor(x) and x.is_floating_point()


def gradients(name, a):
    """By each float operand that is not a variable, of a weighted sum of the float results."""
    xs = {i: x for i, x in enumerate(a.x) if is_float_tensor(x) and i not in a.variables}
    for x in xs.values():
        x.requires_grad_()
    terms = []
    for place, y in enumerate(results_of(name, a)):
        if is_float_tensor(y):
            weights = 0.5 + fixed_fractions(FIRST_WEIGHT_SERIES + place, np.arange(y.numel()))
            terms.append(y.reshape(-1) @ torch.tensor(weights).to(y.dtype))
    if not terms:
        return {}
    if sum(terms).requires_grad:
        sum(terms).backward()
    return {i: torch.zeros_like(x) if x.grad is None else x.grad for i, x in xs.items()}


def entry(role, place, x, case_type):
    if not torch.is_tensor(x):
        role, x = "s", torch.tensor(np.array(x))
    dtype = str(x.dtype).removeprefix("torch.")
    if x.is_floating_point():
        # One NaN, so that the files do not depend on the machine's.
        x = torch.where(x.isnan(), torch.nan, x.detach())
    values = (x.view(torch.int16) if dtype == "bfloat16" else x).numpy()
    if dtype == "int64" and case_type in CARRIED:
        dtype, values = case_type, values.astype(case_type)
    code = TYPES.index(dtype) + 1
    head = struct.pack(f"<cBBB{x.ndim}H", role.encode(), place, code, x.ndim, *x.shape)
    return head + values.tobytes()


def record(name, dtype, case, has_gradient):
    a = Arguments(case, dtype)
    entries = [("r", place, y) for place, y in enumerate(results_of(name, a))]
    entries += [("v", place, a.x[place]) for place in a.variables]
    if has_gradient and dtype == "float64":
        entries += [("g", *pair) for pair in gradients(name, Arguments(case, dtype)).items()]
    body = b"".join(entry(*each, a.dtype) for each in entries)
    return f"{name} {dtype} {case}\0".encode() + struct.pack("<I", len(body)) + body


def main():
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    rows = [line.rstrip("\n").split("\t") for line in sys.stdin]
    if not rows:
        sys.exit("generate.py: no cases on standard input")
    rows += [["runs", name, "float32 float64", "0", case] for name, case in training.RUNS.items()]
    files, failures = defaultdict(list), []
    for module, name, dtypes, has_gradient, cases in rows:
        for dtype in dtypes.split():
            for case in cases.split("|"):
                try:
                    files[module].append(record(name, dtype, case, has_gradient == "1"))
                except Exception as error:
                    failures.append(f"{name} {dtype} {case}: {error!r}")
    if failures:
        sys.exit("\n".join(["No definition gives a value for:", *failures]))
    for module, records in files.items():
        (Path(__file__).parent.parent / "expected" / f"{module}.bin").write_bytes(b"".join(records))
    count = sum(map(len, files.values()))
    print(f"{count} records, from NumPy {np.__version__} and PyTorch {torch.__version__}")


if __name__ == "__main__":
    main()
