#!/bin/sh
# The example backend is short, needs only the installed headers, and conforms.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
unset MAKEFLAGS MFLAGS

expect 0 '' "$MAKE" -C "$BUILD" install-ivycincludeHEADERS DESTDIR="$PWD" includedir=/include
cp "$SOURCE/examples/backend/mine.c" .
expect 0 '' test "$(wc -l <mine.c)" -lt 100
# shellcheck disable=SC2086 # each of these is a list of words
expect 0 '' $CC -std=c11 -Wall -Wextra -Wpedantic -Werror $USER_FLAGS -shared -fPIC -Iinclude \
    mine.c -o libivyc_mine.so

expect 0 ' passed, 0 failed' "$BUILD/ivyc" verify "$PWD/libivyc_mine.so"
expect 0 'general.matmul' grep declined output
expect 0 ' passed, 0 failed' env IVYC_BACKEND_PATH="$PWD" "$BUILD/ivyc" verify mine --function matmul

finish
