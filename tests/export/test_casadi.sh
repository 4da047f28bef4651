#!/bin/sh
# CasADi loads an exported function, and gets NumPy's results from it.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
strict='-Wall -Wextra -pedantic -Werror'

# shellcheck disable=SC2086 # each of these is a list of words
{
    expect 0 '' $CC -std=c11 $USER_FLAGS -I"$SOURCE/include" "$SOURCE/tests/export/casadi_model.c" \
        -L"$BUILD/.libs" -livyc -o export_model
    expect 0 '' env LD_LIBRARY_PATH="$BUILD/.libs" ./export_model
    expect 0 '' cc -std=c99 -O2 $strict -shared -fPIC model.c -o model.so -lm
    # acados counts in ints.
    expect 0 '' cc -std=c99 $strict -Dcasadi_int=int -c model.c
}

if [ "$PYTHON" = : ] || ! "$PYTHON" -c 'import casadi' 2>/dev/null; then
    echo 'Skipped: this needs Python with CasADi'
    finish && exit 77
    exit 1
fi
expect 0 'all agree' "$PYTHON" "$SOURCE/tests/export/check_casadi.py"

finish
