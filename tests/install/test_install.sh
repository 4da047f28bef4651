#!/bin/sh
# A user's path: install, build a program elsewhere with pkg-config, and run it on each backend.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
prefix=$PWD/prefix
unset MAKEFLAGS MFLAGS LD_LIBRARY_PATH PYTHONPATH

# Staged first, so that a folder given to configure and not overridden here is never written to.
staged() {
    "$MAKE" -C "$BUILD" "$1" DESTDIR="$PWD/stage" prefix="$prefix" exec_prefix="$prefix" \
        bindir="$prefix/bin" libdir="$prefix/lib" includedir="$prefix/include" \
        datarootdir="$prefix/share" datadir="$prefix/share" mandir="$prefix/share/man" \
        docdir="$prefix/share/doc/libivyc" pkgconfigdir="$prefix/lib/pkgconfig"
}
expect 0 '' staged install
mv "stage$prefix" "$prefix"

# ivyc.pc and the command's run path hold the prefix that configure was given.
flags=$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig "$PKG_CONFIG" --cflags --libs ivyc \
    --define-variable=libdir="$prefix/lib" --define-variable=includedir="$prefix/include")
installed() { LD_LIBRARY_PATH=$prefix/lib "$prefix/bin/ivyc" "$@"; }

cp "$SOURCE/tests/install/user_program.c" fit.c
# shellcheck disable=SC2086 # each of these is a list of words
expect 0 '' $CC -std=c11 -Wall -Wextra -Wpedantic -Werror $USER_FLAGS fit.c $flags -o fit
for backend in $BACKENDS; do
    expect 0 "$backend: 3.0000 -2.0000" env IVYC_BACKEND="$backend" ./fit
    expect 0 "/prefix/lib/libivyc_$backend.so" installed backends
done
expect 0 "${BACKENDS##* }: 3.0000 -2.0000" ./fit
expect 1 '/prefix/lib/libivyc_absent.so' env IVYC_BACKEND=absent ./fit

# Overriding a default is quiet, and the warning stays on for the user's own code.
cat >options.c <<'END'
#include <ivyc/ivyc.h>
const ivyc_conv_options *grouped = IVYC_CONV(.groups = 2);
ivyc_ints own = {.count = 1, .SECOND = 0};
END
overriding() {
    # shellcheck disable=SC2086 # as above
    $CC -std=c11 -Wextra -Wpedantic -Werror -I"$prefix/include" -DSECOND="$1" -c options.c
}
expect 0 '' overriding values
expect 1 'options.c:3' overriding count

if command -v c++ >/dev/null; then
    # shellcheck disable=SC2086 # as above
    expect 0 '' c++ -std=c++11 -O2 -Wall -Wextra -Werror $USER_FLAGS \
        "$SOURCE/tests/install/user_program.cc" $flags -o strided
    expect 0 '6 cells' ./strided
fi

if command -v cmake >/dev/null; then
    mkdir moved
    sed "s|^prefix=.*|prefix=$prefix|; s|^libdir=.*|libdir=$prefix/lib|
        s|^includedir=.*|includedir=$prefix/include|" "$prefix/lib/pkgconfig/ivyc.pc" >moved/ivyc.pc
    expect 0 '' env PKG_CONFIG_PATH="$PWD/moved" CFLAGS="$USER_FLAGS" \
        cmake -S "$SOURCE/tests/install" -B by-cmake
    expect 0 '' cmake --build by-cmake
    expect 0 ': 3.0000 -2.0000' by-cmake/fit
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

expect 0 '' test -z "$(find "$prefix" -name '*spin*' -o -name private)"
nm -D --defined-only "$prefix/lib/libivyc.so" >symbols
expect 0 ' ivyc_add@@IVYC_0.1' cat symbols
expect 1 '' grep -v ' ivyc_.*@@IVYC_\| A IVYC_' symbols
expect 0 'soname: [libivyc.so.0]' readelf -d "$prefix/lib/libivyc.so"

# Each option in a command's help is in its man page.
installed --help >ivyc.help
"$prefix/bin/ivyc-analyse" --help >ivyc-analyse.help
"$prefix/bin/ivyc-analyse" compare --help >>ivyc-analyse.help
for command in ivyc ivyc-analyse; do
    sed 's/\\-/-/g' "$prefix/share/man/man1/$command.1" >page
    grep -o -e '--[a-z][a-z-]*' "$command.help" | sort -u >options
    expect 0 '--version' cat options
    while read -r option; do expect 0 "$option" cat page; done <options
done
expect 0 'MIT License' cat "$prefix/share/doc/libivyc/LICENSE"

mv "$prefix" "stage$prefix"
expect 0 '' staged uninstall
expect 0 '' test -z "$(find stage ! -type d)"

finish
