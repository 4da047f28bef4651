"""Fails unless two runs' checkpoints agree: integers exactly, and floats within rounding."""

import json
import math
import struct
import sys
from pathlib import Path

# Relative to a whole tensor's norm. Errors are usually near 1e-6, but reach 1e-3 where rounding
# tips a ReLU or a maximum the other way.
TOLERANCE = 1e-2


def read_checkpoint(folder: str) -> dict:
    data = Path(folder, "checkpoint.safetensors").read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    tensors = {}
    for name, entry in json.loads(data[8:start]).items():
        code = {"F32": "f", "F64": "d", "I32": "i", "I64": "q"}[entry["dtype"]]
        layout = f"<{math.prod(entry['shape'])}{code}"
        tensors[name] = struct.unpack_from(layout, data, start + entry["data_offsets"][0])
    return tensors


def error(got: tuple, want: tuple) -> float:
    if got == want:
        return 0
    relative = math.dist(got, want) / math.hypot(*want) if isinstance(want[0], float) else math.inf
    return math.inf if math.isnan(relative) else relative


first, second = map(read_checkpoint, sys.argv[1:])
worst, name = max((error(first[name], second[name]), name) for name in first.keys() | second.keys())
print(f"the largest error is {worst:.1e}, in {name}")
sys.exit(worst > TOLERANCE)
