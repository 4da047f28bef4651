"""Writes fixtures/ with NumPy, PyTorch and safetensors. The suites need only its output."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

FOLDER = Path(__file__).parent / "fixtures"
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
TYPES = ["bool", *INTEGERS, "float16", "float32", "float64"]


def sample(dtype):
    """What sample() in samples.h gives."""
    return np.array([[0, 1, 2], [3, 100, 127]]).astype(dtype)


def save(name, array, version=None):
    with open(FOLDER / f"{name}.npy", "wb") as file:
        np.lib.format.write_array(file, array, version, allow_pickle=True)


def write_plain_arrays():
    for name in TYPES:
        save(name, sample(np.dtype(name).newbyteorder("<")))
    for name in ("int16", "float32", "float64"):
        save(f"big_endian_{name}", sample(np.dtype(name).newbyteorder(">")))
    for major in (2, 3):
        save(f"version_{major}", sample("<f4"), (major, 0))
    save("fortran", np.asfortranarray(np.arange(24, dtype=">i4").reshape(2, 3, 4)))
    save("rank_0", np.array(0.1, "<f8"))
    save("vector", np.arange(3, dtype="<i8"))
    save("empty", np.zeros((2, 0, 3), "<f4"))


def write_refused_arrays():
    save("object", np.array([None], object))
    save("bytes", np.array([b"ab"]))
    save("unicode", np.array(["ab"]))
    save("complex", np.array([1j], "<c8"))
    save("long_double", np.zeros(1, np.longdouble))
    save("date", np.zeros(1, "<M8[s]"))
    save("structured", np.zeros(1, [("a", "<i4"), ("b", "<f4")]))
    np.savez(FOLDER / "zipped.npz", a=np.zeros(1))


def write_safetensors():
    tensors = {name: torch.from_numpy(sample(name)) for name in TYPES}
    tensors["bfloat16"] = tensors["float32"].to(torch.bfloat16)
    tensors["rank 0"] = torch.tensor(0.1, dtype=torch.float64)
    tensors["empty"] = torch.zeros(2, 0, 3)
    tensors["complex"] = torch.zeros(2, dtype=torch.complex64)
    tensors["float8"] = torch.zeros(3).to(torch.float8_e4m3fn)
    save_file(tensors, FOLDER / "all.safetensors", metadata={"note": "café"})


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_plain_arrays()
    write_refused_arrays()
    write_safetensors()
