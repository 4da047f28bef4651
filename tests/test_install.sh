#!/bin/sh
# A user's path: install, build a program elsewhere with pkg-config, and run it on each backend.
# shellcheck source-path=SCRIPTDIR source=support.sh
. "$SOURCE/tests/support.sh"
prefix=$PWD/prefix
unset MAKEFLAGS MFLAGS LD_LIBRARY_PATH PYTHONPATH

# Staged first, so that a folder given to configure and not overridden here is never written to.
expect 0 '' "$MAKE" -C "$BUILD" install DESTDIR="$PWD/stage" prefix="$prefix" \
    exec_prefix="$prefix" bindir="$prefix/bin" libdir="$prefix/lib" includedir="$prefix/include" \
    datadir="$prefix/share" pkgconfigdir="$prefix/lib/pkgconfig"
mv "stage$prefix" "$prefix"

# ivyc.pc and the command's run path hold the prefix that configure was given.
flags=$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig "$PKG_CONFIG" --cflags --libs ivyc \
    --define-variable=libdir="$prefix/lib" --define-variable=includedir="$prefix/include")
installed() { LD_LIBRARY_PATH=$prefix/lib "$prefix/bin/ivyc" "$@"; }

cp "$SOURCE/tests/user_program.c" fit.c
# shellcheck disable=SC2086 # each of these is a list of words
expect 0 '' $CC -std=c11 -Wall -Wextra -Wpedantic -Werror $USER_FLAGS fit.c $flags -o fit
for backend in $BACKENDS; do
    expect 0 "$backend: 3.0000 -2.0000" env IVYC_BACKEND="$backend" ./fit
    expect 0 "/prefix/lib/libivyc_$backend.so" installed backends
done
expect 0 "${BACKENDS##* }: 3.0000 -2.0000" ./fit
expect 1 '/prefix/lib/libivyc_absent.so' env IVYC_BACKEND=absent ./fit

if command -v c++ >/dev/null; then
    # shellcheck disable=SC2086 # as above
    expect 0 '' c++ -std=c++11 -O2 -Wall -Wextra -Werror $USER_FLAGS \
        "$SOURCE/tests/user_program.cc" $flags -o strided
    expect 0 '6 cells' ./strided
fi

if [ -f "$prefix/lib/pkgconfig/ivyc-mpi.pc" ]; then
    mpi_flags=$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig "$PKG_CONFIG" --cflags --libs ivyc-mpi)
    # shellcheck disable=SC2086 # as above
    expect 0 '' $CC -std=c11 $USER_FLAGS "$SOURCE/tests/mpi/ranks.c" $flags $mpi_flags -o ranks
fi

head -c 6000 "$prefix/lib/libivyc_ref.so" >libivyc_cut.so
expect 1 'cut short' env IVYC_BACKEND="$PWD/libivyc_cut.so" ./fit

expect 0 'Wrote 1 log' installed time --dim 10 --function add --out logs
expect 0 'add' "$prefix/bin/ivyc-analyse" logs --csv figures.csv
expect 0 '10,math,add,ref,' cat figures.csv
expect 1 '' grep -F "$SOURCE/runtime_analysis" "$prefix/bin/ivyc-analyse"

expect 0 '' test -z "$(find "$prefix" -name '*spin*' -o -name private.h)"
nm -D --defined-only "$prefix/lib/libivyc.so" >symbols
expect 0 ' ivyc_add' cat symbols
expect 1 '' grep -v ' ivyc_\| _' symbols

finish
