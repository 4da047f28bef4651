#!/bin/sh
# NumPy reads the .npz files that libivyc saves. A sanitizer's runtime cannot be loaded into Python.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
"$PYTHON" -c 'import numpy' || exit 77
case $USER_FLAGS in *-fsanitize*) exit 77 ;; esac

cat >resave.py <<'END'
import ctypes, sys, zipfile
import numpy as np

ivyc = ctypes.CDLL(sys.argv[1])
ivyc.ivyc_load_npz.restype = ctypes.c_void_p
random = np.random.default_rng(1)
arrays = {
    f"layer/{code}/é": random.uniform(0, 100, random.integers(0, 30, rank)).astype(code).T
    for code in "? i1 u1 <i2 >u2 i4 u4 i8 u8 f2 >f4 f8".split()
    for rank in [random.integers(0, 4)]
}
np.savez("theirs.npz", **arrays)
names = [name.encode() for name in arrays]
tensors = [ivyc.ivyc_load_npz(b"theirs.npz", name) for name in names]
lists = (ctypes.c_char_p * len(names))(*names), (ctypes.c_void_p * len(names))(*tensors)
for save, method in [
    (ivyc.ivyc_save_npz, zipfile.ZIP_STORED),
    (ivyc.ivyc_save_npz_compressed, zipfile.ZIP_DEFLATED),
]:
    assert save(b"ours.npz", *lists, len(names)) == 0
    with np.load("ours.npz") as ours:
        assert ours.files == list(arrays)
        assert {member.compress_type for member in ours.zip.infolist()} == {method}
        for name, array in arrays.items():
            assert ours[name].dtype == array.dtype.newbyteorder("<"), name
            assert np.array_equal(ours[name], array), name
print("NumPy agrees")
END
expect 0 'NumPy agrees' env IVYC_BACKEND=ref "$PYTHON" resave.py "$BUILD/.libs/libivyc.so"

finish
