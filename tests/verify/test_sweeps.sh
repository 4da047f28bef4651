#!/bin/sh
# ref and the device plugin conform with every case compiled, and so do the narrower loops of
# openblas. test_backends.sh has the widest loops that this CPU runs.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
export IVYC_BACKEND_PATH="$BUILD/tests/plugins/.libs"
verify() { "$BUILD/ivyc" verify "$@"; }

expect 0 ' passed, 0 failed' verify ref --all-compiled
expect 0 ' passed, 0 failed' verify device --all-compiled
expect 0 '' grep -q '^  general.copy  *empty$' output
case $BACKENDS in *openblas*)
    levels=
    if grep -qw avx2 /proc/cpuinfo; then levels=baseline; fi
    if grep -qw avx512f /proc/cpuinfo; then levels="$levels avx2"; fi
    for level in $levels; do
        expect 0 ' passed, 0 failed' env IVYC_CPU="$level" "$BUILD/ivyc" verify openblas
    done
    # A sample of the real sizes. ref takes six minutes over them all.
    expect 0 ' passed, 0 failed' verify openblas --large --every 17
    ;;
esac

finish
