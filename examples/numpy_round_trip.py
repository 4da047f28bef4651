#!/usr/bin/env python3
"""Passes arrays from NumPy to libivyc and back through DLPack, with no copy.

Usage: numpy_round_trip.py [PATH-TO-libivyc.so]
"""

import ctypes
import sys
import weakref
from ctypes import c_bool, c_char_p, c_int, c_void_p, py_object
from typing import Any

import numpy as np

# PyDLL keeps the interpreter's lock during a call, and so while a deleter runs.
ivyc = ctypes.PyDLL(sys.argv[1] if len(sys.argv) > 1 else "libivyc.so")
python = ctypes.pythonapi
for function, result, arguments in [
    (ivyc.ivyc_from_dlpack, c_void_p, [c_void_p]),
    (ivyc.ivyc_to_dlpack, c_void_p, [c_void_p]),
    (ivyc.ivyc_from_dlpack_versioned, c_void_p, [c_void_p]),
    (ivyc.ivyc_to_dlpack_versioned, c_void_p, [c_void_p, c_bool]),
    (ivyc.ivyc_contiguous, c_void_p, [c_void_p]),
    (ivyc.ivyc_square, c_void_p, [c_void_p]),
    (ivyc.ivyc_free, None, [c_void_p]),
    (ivyc.ivyc_last_error, c_char_p, []),
    (python.PyCapsule_New, py_object, [c_void_p, c_char_p, c_void_p]),
    (python.PyCapsule_IsValid, c_int, [py_object, c_char_p]),
    (python.PyCapsule_GetPointer, c_void_p, [py_object, c_char_p]),
    (python.PyCapsule_SetName, c_int, [py_object, c_char_p]),
]:
    function.restype = result
    function.argtypes = arguments  # type: ignore[assignment]

# A capsule keeps a pointer to its name, which gives its tensor's form and whether it was taken.
PLAIN, VERSIONED = b"dltensor", b"dltensor_versioned"
TAKEN = {PLAIN: b"used_dltensor", VERSIONED: b"used_dltensor_versioned"}


def checked(pointer: int | None) -> int:
    if not pointer:
        raise RuntimeError(ivyc.ivyc_last_error().decode())
    return pointer


def to_ivyc(array: Any) -> int:
    """A handle to any object that has __dlpack__."""
    try:
        capsule = array.__dlpack__(max_version=(1, 0))
    except TypeError:  # a library from before DLPack 1.0
        capsule = array.__dlpack__()
    name = VERSIONED if python.PyCapsule_IsValid(capsule, VERSIONED) else PLAIN
    take = ivyc.ivyc_from_dlpack_versioned if name == VERSIONED else ivyc.ivyc_from_dlpack
    tensor = checked(take(python.PyCapsule_GetPointer(capsule, name)))
    python.PyCapsule_SetName(capsule, TAKEN[name])
    return tensor


class Export:
    """Offers a tensor on the host to any library's from_dlpack, for as long as its handle lasts.

    For PyTorch and JAX, which do not take every stride, give it the result of ivyc_contiguous.
    """

    def __init__(self, tensor: int) -> None:
        self.tensor = tensor

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if stream is not None or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("the tensor can only be given on the host")
        if max_version and max_version[0] >= 1:
            managed = checked(ivyc.ivyc_to_dlpack_versioned(self.tensor, bool(copy)))
            return python.PyCapsule_New(managed, VERSIONED, None)
        if not copy:
            return python.PyCapsule_New(checked(ivyc.ivyc_to_dlpack(self.tensor)), PLAIN, None)
        # Only the versioned call makes a copy, so the copy changes form by way of a handle.
        managed = checked(ivyc.ivyc_to_dlpack_versioned(self.tensor, True))
        copied = checked(ivyc.ivyc_from_dlpack_versioned(managed))
        capsule = Export(copied).__dlpack__()
        ivyc.ivyc_free(copied)
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


def share_both_ways() -> None:
    whole = np.arange(24, dtype=np.float32)
    view, owner = whole.reshape(4, 6)[::-1, 1::2], weakref.ref(whole)

    x = to_ivyc(view)
    back = np.from_dlpack(Export(x))
    assert (back.ctypes.data, back.strides) == (view.ctypes.data, view.strides)

    y = checked(ivyc.ivyc_square(x))
    squares = np.from_dlpack(Export(y))
    assert np.shares_memory(squares, np.from_dlpack(Export(y)))
    ivyc.ivyc_free(y)  # NumPy's array keeps the memory
    assert np.array_equal(squares, view * view)

    packed = checked(ivyc.ivyc_contiguous(x))
    assert np.from_dlpack(Export(packed)).flags.c_contiguous
    ivyc.ivyc_free(packed)

    del whole, view, back
    assert owner() is not None  # and x keeps NumPy's
    ivyc.ivyc_free(x)
    assert owner() is None
    print(squares, "no copy either way", sep="\n")


def share_read_only_and_copy() -> None:
    frozen = np.frombuffer(bytes([1, 2, 3]), np.uint8)  # read-only, as a mapped file often is
    x = to_ivyc(frozen)
    shared, own = np.from_dlpack(Export(x)), np.from_dlpack(Export(x), copy=True)
    ivyc.ivyc_free(x)
    assert np.shares_memory(shared, frozen)
    assert not shared.flags.writeable
    assert not np.shares_memory(own, frozen)
    assert own.tolist() == [1, 2, 3]
    print("a read-only array stays so, and copy=True copies")


if __name__ == "__main__":
    share_both_ways()
    if np.lib.NumpyVersion(np.__version__) >= "2.1.0":  # the first with DLPack 1.0
        share_read_only_and_copy()
