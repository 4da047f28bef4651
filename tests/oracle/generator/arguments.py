"""The notation of tools/cases/arguments.h and the values of operands.c, restated."""

import math
import re

import numpy as np
import torch
from scipy.spatial.transform import Rotation

# In the order of ivyc_dtype, which starts at 1.
TYPES = ["bool", "uint8", "int32", "int64", "float32", "float64", "float16", "bfloat16"]
TYPES += ["int8", "int16", "uint16", "uint32", "uint64"]
# PyTorch can do little with these, so their bits travel as int64.
CARRIED = ("uint16", "uint32", "uint64")

EDGES = [0, -0.0, 1, -1, 2, -2, 0.5, -0.5, 2.5, 3, 100, -100, 2.0**-70]
EDGES += [math.inf, -math.inf, math.nan]


def fixed_fractions(series, indices):
    bits = np.asarray(indices, np.uint64) + np.uint64((series << 40) + 1)
    for _ in range(3):
        bits = bits * np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(29)
    return (bits >> np.uint64(40)) * 2.0**-24


def cast(values, dtype):
    """A NumPy array as a tensor of that type, by the rules of ivyc_cast."""
    if dtype == "bool":
        return torch.tensor(values != 0)
    if "float" in dtype:
        return torch.tensor(values.astype(np.float64)).to(getattr(torch, dtype))
    if values.dtype.kind == "f":
        # NumPy and PyTorch leave NaN and overflow undefined; here they give 0 and saturate.
        limits = np.iinfo(dtype)
        whole = [
            0 if math.isnan(v) else int(min(max(v, limits.min), limits.max))
            for v in values.ravel().tolist()
        ]
        values = np.array(whole, dtype).reshape(values.shape)
    return torch.tensor(values.astype(dtype).astype("int64" if dtype in CARRIED else dtype))


def matrix_values(kind, shape, place):
    rows, columns = shape[-2:]
    index = np.arange(math.prod(shape))
    if index.size == 0:
        return np.zeros(0)
    column, row = index % columns, index // columns % rows
    if kind == "p":
        index = index + np.maximum(column - row, 0) * (columns - 1)
    value = (2 * fixed_fractions(place, index) - 1) / math.sqrt(max(rows, columns))
    large = row == (column if kind == "p" else (column + 1) % min(rows, columns))
    return np.where(large, value / 4 + 2 + column, value).astype(np.float32)


def rotation_values(shape, place):
    rows, columns = shape[-2:]
    index = np.arange(math.prod(shape)).reshape(-1, rows, columns)
    q = 2 * fixed_fractions(place + 100, index[:, :1, 0] + np.arange(4)) - 1
    values = 4 * fixed_fractions(place, index) - 2
    values[:, :3, :3] = Rotation.from_quat(q).as_matrix()
    values[:, 3:] = np.eye(4)[3, :columns]
    return values


def operand(kind, shape, bounds, place, dtype):
    dtype = {"i": "int64", "b": "bool", "q": "int8", "f": "float32"}.get(kind, dtype)
    count = math.prod(shape)
    fraction = fixed_fractions(place, np.arange(count))
    floating, unsigned = "float" in dtype, dtype.startswith("u")
    if kind == "a" and count:
        fraction = (np.arange(count) % shape[-1] + fraction / 2) / shape[-1]
    if kind == "r":
        values = rotation_values(shape, place)
    elif kind == "e":
        values = np.resize(EDGES, count)
    elif kind in "wp":
        values = matrix_values(kind, shape, place)
    elif dtype == "bool":
        values = fraction < 0.6
    elif kind == "t":
        values = np.floor(4 * fraction) - (not unsigned)
    else:
        reach = 2 if floating else 8
        low, high = bounds or (0 if unsigned else -reach, reach)
        values = low + fraction * (high - low)
        values = values.astype(np.float32) if floating else np.floor(values)
    return cast(values.reshape(shape), dtype)


def integers(text):
    return tuple(int(word) for word in text.split(",") if word)


class Arguments:
    """One case. `x` holds tensors, Python numbers for scalars, and None for IVYC_NONE. `n` holds
    the numbers and `lists` the lists (None for all axes), padded with their defaults."""

    def __init__(self, text, dtype):
        self.dtype = dtype
        self.torch_dtype = getattr(torch, "int64" if dtype in CARRIED else dtype)
        self.x, self.n, self.lists, self.variables, self.text = [], [], [], [], ""
        for item in re.findall(r"'[^']*'|\S+", text):
            self._take(item)
        self.num_numbers = len(self.n)
        self.n += [0] * 8
        self.lists += [()] * 6

    def _take(self, item):
        if tensor := re.fullmatch(r"(?:(\d+)\*)?(\w)\[(.*)\](?::(.*):(.*))?", item):
            copies, kind, shape, low, high = tensor.groups()
            bounds = low and (float(low), float(high))
            for _ in range(int(copies or 1)):
                if kind == "v":
                    self.variables.append(len(self.x))
                self.x.append(operand(kind, integers(shape), bounds, len(self.x), self.dtype))
        elif item == "none":
            self.x.append(None)
        elif item[:2] in ("s:", "n:"):
            self.x.append((float if item[0] == "s" else int)(item[2:]))
        elif item == "all" or item[0] == "(":
            self.lists.append(None if item == "all" else integers(item[1:-1]))
        elif item[0] == "'":
            self.text = item[1:-1]
        else:
            self.n.append(int(item) if item.lstrip("-").isdigit() else float(item))
