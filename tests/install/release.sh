#!/bin/sh
# The tarball and a clone each give an installation that outlives its source and build trees, with
# gcc and with clang. The tarball passes "make distcheck" with no optional dependency.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
tarball=$1
unset MAKELEVEL MFLAGS LD_LIBRARY_PATH PYTHONPATH
MAKEFLAGS=-j$(getconf _NPROCESSORS_ONLN)
export MAKEFLAGS
bare='--enable-werror --without-openblas --without-cuda --without-opencl --without-mpi
    --without-jansson --without-libzip --without-dlpack --without-onnx'

# use_after_deleting TREE: installs what is built there, deletes it, and uses the installation.
use_after_deleting() {
    prefix=$PWD/$1-prefix
    expect 0 '' "$MAKE" -C "$1" install
    rm -rf "$1"
    flags=$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig "$PKG_CONFIG" --cflags --libs ivyc)
    # shellcheck disable=SC2086 # a list of words
    expect 0 '' cc "$SOURCE/tests/install/user_program.c" $flags -o fit
    expect 0 'ref: 3.0000 -2.0000' ./fit
    expect 0 'Wrote 1 log' "$prefix/bin/ivyc" time --dim 10 --function add --out "$1-logs"
    expect 0 'add' "$prefix/bin/ivyc-analyse" "$1-logs"
}

# configure_in TREE COMPILER
configure_in() {
    # shellcheck disable=SC2086 # a list of words
    expect 0 'backend openblas:  no' env -C "$1" ./configure --prefix="$PWD/$1-prefix" CC="$2" \
        CFLAGS=-O0 $bare
}

mkdir unpacked
tar -xf "$tarball" -C unpacked --strip-components=1
configure_in unpacked gcc
# shellcheck disable=SC2086,SC2116 # this puts the list on one line
expect 0 'ready for distribution' "$MAKE" -C unpacked distcheck TEST_SET=all \
    DISTCHECK_CONFIGURE_FLAGS="$(echo $bare) CFLAGS=-O1"
grep '^# ' output
use_after_deleting unpacked

expect 0 '' git clone -q "$SOURCE" cloned
expect 0 '' env -C cloned autoreconf -i
configure_in cloned clang
expect 0 '' "$MAKE" -C cloned
expect 0 '' test -z "$(git -C cloned status --porcelain)"
git -C cloned status --porcelain
use_after_deleting cloned

finish
