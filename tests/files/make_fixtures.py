"""Writes fixtures/ with NumPy, PyTorch and safetensors. The suites need only its output."""

import json
import zipfile
from pathlib import Path
from unittest import mock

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


def write_npz():
    arrays = {name: sample(name) for name in TYPES}
    arrays["layer/0/café.npy"] = np.asfortranarray(sample(">i4"))
    arrays["rank 0"] = np.array(0.1)
    arrays["empty"] = np.zeros((2, 0, 3), "<f4")
    arrays["strings"] = np.array(["ab"])
    np.savez(FOLDER / "stored.npz", **arrays)
    np.savez_compressed(FOLDER / "compressed.npz", **arrays)
    # With no room below the limit, every size and offset goes in the fields of zip64.
    with mock.patch("zipfile.ZIP64_LIMIT", 0):
        np.savez_compressed(FOLDER / "zip64.npz", **arrays)
    np.savez(FOLDER / "none.npz")
    for name, method in (("small", zipfile.ZIP_STORED), ("small_deflated", zipfile.ZIP_DEFLATED)):
        write_zip(name, ["x.npy"], method)
    write_zip("bzip2", ["x.npy"], zipfile.ZIP_BZIP2)
    write_zip("other_members", ["notes.txt", "__MACOSX/._x.npy", "x.npy"])
    write_zip("no_arrays", ["archive/data.pkl"])
    write_zip("twice", ["x.npy", "x.npy"])
    write_zip("shorter", ["x.npy"], zipfile.ZIP_DEFLATED, lambda data: data[:-1])
    write_zip("longer", ["x.npy"], zipfile.ZIP_DEFLATED, lambda data: data + bytes(1000))


def write_zip(name, members, method=zipfile.ZIP_STORED, change=bytes):
    data = change((FOLDER / "uint8.npy").read_bytes())
    with zipfile.ZipFile(FOLDER / f"{name}.npz", "w") as archive:
        for member in members:
            archive.writestr(zipfile.ZipInfo(member), data, method)


def write_shards():
    """The index has the form that Hugging Face's save_pretrained gives it."""
    shards = {
        "model-00001-of-00002.safetensors": {"b.weight": "float32", "z.steps": "int64"},
        "model-00002-of-00002.safetensors": {"a.weight": "float16"},
    }
    for shard, types in shards.items():
        tensors = {name: torch.from_numpy(sample(dtype)) for name, dtype in types.items()}
        save_file(tensors, FOLDER / shard, metadata={"format": "pt"})
    weight_map = {name: shard for shard, types in shards.items() for name in types}
    index = {"metadata": {"total_size": 84}, "weight_map": weight_map}
    (FOLDER / "model.safetensors.index.json").write_text(json.dumps(index, indent=2) + "\n")


def write_safetensors():
    tensors = {name: torch.from_numpy(sample(name)) for name in TYPES}
    tensors["bfloat16"] = tensors["float32"].to(torch.bfloat16)
    tensors["rank 0"] = torch.tensor(0.1, dtype=torch.float64)
    tensors["empty"] = torch.zeros(2, 0, 3)
    tensors["complex"] = torch.zeros(2, dtype=torch.complex64)
    tensors["float8"] = torch.zeros(3).to(torch.float8_e4m3fn)
    save_file(tensors, FOLDER / "all.safetensors", metadata={"note": "café"})
    save_file({"x": tensors["uint8"]}, FOLDER / "nul.safetensors", metadata={"note": "a\0b"})


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_plain_arrays()
    write_refused_arrays()
    write_safetensors()
    write_npz()
    write_shards()
