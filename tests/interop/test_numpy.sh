#!/bin/sh
# The example's round trip with NumPy. A sanitizer's runtime cannot be loaded into Python.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
"$PYTHON" -c 'import numpy; numpy.from_dlpack' || exit 77
case $USER_FLAGS in *-fsanitize*) exit 77 ;; esac

for backend in $BACKENDS; do
    expect 0 'no copy either way' env IVYC_BACKEND="$backend" \
        "$PYTHON" "$SOURCE/examples/numpy_round_trip.py" "$BUILD/.libs/libivyc.so"
done

finish
