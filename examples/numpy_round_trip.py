#!/usr/bin/env python3
"""Passes arrays from NumPy to libivyc and back through DLPack, with no copy.

Usage: numpy_round_trip.py [PATH-TO-libivyc.so]
"""

import ctypes
import sys
import weakref
from ctypes import c_char_p, c_int, c_void_p, py_object
from typing import Any

import numpy as np

# PyDLL keeps the interpreter's lock during a call, and so while a deleter runs.
ivyc = ctypes.PyDLL(sys.argv[1] if len(sys.argv) > 1 else "libivyc.so")
python = ctypes.pythonapi
for function, result, arguments in [
    (ivyc.ivyc_from_dlpack, c_void_p, [c_void_p]),
    (ivyc.ivyc_to_dlpack, c_void_p, [c_void_p]),
    (ivyc.ivyc_square, c_void_p, [c_void_p]),
    (ivyc.ivyc_free, None, [c_void_p]),
    (ivyc.ivyc_last_error, c_char_p, []),
    (python.PyCapsule_New, py_object, [c_void_p, c_char_p, c_void_p]),
    (python.PyCapsule_GetPointer, c_void_p, [py_object, c_char_p]),
    (python.PyCapsule_SetName, c_int, [py_object, c_char_p]),
]:
    function.restype = result
    function.argtypes = arguments  # type: ignore[assignment]

# A capsule keeps a pointer to its name, which says whether its tensor has been taken.
FRESH, TAKEN = b"dltensor", b"used_dltensor"


def checked(pointer: int | None) -> int:
    if not pointer:
        raise RuntimeError(ivyc.ivyc_last_error().decode())
    return pointer


def to_ivyc(array: Any) -> int:
    """A handle to any object that has __dlpack__."""
    capsule = array.__dlpack__()
    tensor = checked(ivyc.ivyc_from_dlpack(python.PyCapsule_GetPointer(capsule, FRESH)))
    python.PyCapsule_SetName(capsule, TAKEN)
    return tensor


class Export:
    """A tensor on the host, for exactly one call of any library's from_dlpack."""

    def __init__(self, tensor: int) -> None:
        self.managed = checked(ivyc.ivyc_to_dlpack(tensor))
        self.address = c_void_p.from_address(self.managed).value  # its first member is `data`

    def __dlpack__(self, **_options: Any) -> Any:
        return python.PyCapsule_New(self.managed, FRESH, None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


def main() -> None:
    whole = np.arange(24, dtype=np.float32)
    view, owner = whole.reshape(4, 6)[::-1, 1::2], weakref.ref(whole)

    x = to_ivyc(view)
    back = np.from_dlpack(Export(x))
    assert (back.ctypes.data, back.strides) == (view.ctypes.data, view.strides)

    y = checked(ivyc.ivyc_square(x))
    export = Export(y)
    squares = np.from_dlpack(export)
    assert squares.ctypes.data == export.address
    ivyc.ivyc_free(y)  # NumPy's array keeps the memory
    assert np.array_equal(squares, view * view)

    del whole, view, back
    assert owner() is not None  # and x keeps NumPy's
    ivyc.ivyc_free(x)
    assert owner() is None
    print(squares, "no copy either way", sep="\n")


if __name__ == "__main__":
    main()
