#!/bin/sh
# A sample of the case list as exported code, with each compiler and no warning.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
mkdir temporary
verify() { TMPDIR=$PWD/temporary "$BUILD/ivyc" verify "$@"; }
strict='-Wall -Wextra -pedantic -Werror'

expect 0 ' passed, 0 failed' verify "${BACKENDS##* }" --exported="cc -std=c99 $strict" --every 67
if command -v clang >/dev/null; then
    expect 0 ' passed, 0 failed' verify --exported="clang -std=c99 $strict" --every 97
fi
if command -v c++ >/dev/null; then
    expect 0 ' passed, 0 failed' verify --exported="c++ -x c++ -std=c++11 $strict" --every 101
fi
expect 0 'Left out' verify --exported --function random_uniform

# It notices wrong code, and a compiler that fails.
cat >wrong.h <<'END'
#include <math.h>
#define exp expm1
END
expect 1 'FAIL exp/3/float64/dense/exported' \
    verify --exported="cc -include $PWD/wrong.h" --function exp/3/float64
expect 1 'cannot build the exported code' verify --exported=false --function exp/3
expect 2 'positive number' verify --exported --every 0
expect 0 '' rmdir temporary

finish
