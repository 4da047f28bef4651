#!/bin/sh
# The AVX-512 loops, and the kernels that are generated for them, conform when emulated.
# shellcheck source-path=SCRIPTDIR source=../../support.sh
. "$SOURCE/tests/support.sh"
export IVYC_BACKEND_PATH="$BUILD/tests/verify/avx512/.libs"
export IVYC_CC="$SOURCE/tests/verify/avx512/cc"

if [ ! -f "$IVYC_BACKEND_PATH/libivyc_openblas.so" ]; then
    echo 'Skipped: this needs make check-all, OpenBLAS, x86-64 and SIMDe (Debian: libsimde-dev)'
    exit 77
fi
expect 0 'avx512 loops' "$BUILD/ivyc" backends
expect 0 ' passed, 0 failed' "$BUILD/ivyc" verify openblas

finish
