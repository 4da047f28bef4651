"""Passes tensors between PyTorch and libivyc through DLPack. The trial runs this as a program:
sharing.py LIBRARY DEVICE. It exits with status 3 if PyTorch cannot run on that device."""

import ctypes
import importlib.util
import sys
from ctypes import c_char_p, c_int, c_void_p, py_object
from typing import Any

EXIT_NO_PEER = 3
UNTAKEN, TAKEN = b"dltensor", b"used_dltensor"  # a capsule keeps a pointer to its name


class Bridge:
    def __init__(self, torch: Any, library: str) -> None:
        self.torch, self.ivyc, python = torch, ctypes.PyDLL(library), ctypes.pythonapi
        for function, result, arguments in [
            (self.ivyc.ivyc_from_dlpack, c_void_p, [c_void_p]),
            (self.ivyc.ivyc_to_dlpack, c_void_p, [c_void_p]),
            (self.ivyc.ivyc_square, c_void_p, [c_void_p]),
            (self.ivyc.ivyc_free, None, [c_void_p]),
            (self.ivyc.ivyc_last_error, c_char_p, []),
            (python.PyCapsule_New, py_object, [c_void_p, c_char_p, c_void_p]),
            (python.PyCapsule_GetPointer, c_void_p, [py_object, c_char_p]),
            (python.PyCapsule_SetName, c_int, [py_object, c_char_p]),
        ]:
            function.restype = result
            function.argtypes = arguments  # type: ignore[assignment]

    def checked(self, pointer: int) -> int:
        if not pointer:
            sys.exit(self.ivyc.ivyc_last_error().decode())
        return pointer

    def take(self, tensor: Any) -> int:
        capsule = self.torch.utils.dlpack.to_dlpack(tensor)
        managed = ctypes.pythonapi.PyCapsule_GetPointer(capsule, UNTAKEN)
        handle = self.checked(self.ivyc.ivyc_from_dlpack(managed))
        ctypes.pythonapi.PyCapsule_SetName(capsule, TAKEN)
        return handle

    def give(self, handle: int) -> Any:
        """The handle is freed, so PyTorch alone keeps the memory."""
        managed = self.checked(self.ivyc.ivyc_to_dlpack(handle))
        self.ivyc.ivyc_free(handle)
        return self.torch.from_dlpack(ctypes.pythonapi.PyCapsule_New(managed, UNTAKEN, None))


def round_trip(bridge: Bridge, x: Any) -> None:
    handle = bridge.take(x)
    squares = bridge.give(bridge.checked(bridge.ivyc.ivyc_square(handle)))
    back = bridge.give(handle)
    if (back.data_ptr(), back.stride(), back.device) != (x.data_ptr(), x.stride(), x.device):
        sys.exit(f"a {x.dtype} tensor with strides {x.stride()} came back as a copy")
    if not squares.equal(x * x):
        sys.exit(f"the squares of a {x.dtype} tensor with strides {x.stride()} are wrong")


def main(library: str, device: str) -> int:
    if not importlib.util.find_spec("torch"):
        print("there is no PyTorch")
        return EXIT_NO_PEER
    torch = importlib.import_module("torch")
    if device != "cpu" and not torch.cuda.is_available():
        print("PyTorch finds no card")
        return EXIT_NO_PEER
    bridge, trips = Bridge(torch, library), 0
    side = 300 if device == "cpu" else 4096
    for dtype in (torch.float32, torch.float64, torch.bfloat16, torch.int64):
        for index in (..., (slice(1, None, 2), slice(3, -2))):
            # On a card, PyTorch is still at work on the product when libivyc takes it.
            whole = torch.randn(side, side, device=device)
            round_trip(bridge, (whole @ whole).to(dtype)[index])
            trips += 1
    print(f"{trips} round trips, with no copy")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
