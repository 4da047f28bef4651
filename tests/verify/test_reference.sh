#!/bin/sh
# docs/reference.md is what the headers say. To renew it, run docs/make_reference.py.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
if [ "$PYTHON" = : ]; then
    finish
    exit 77
fi

expect 0 '' "$PYTHON" "$SOURCE/docs/make_reference.py" --check

mkdir docs
cp -R "$SOURCE/include" .
cp "$SOURCE/docs/make_reference.py" docs
chmod -R u+w include
expect 0 '' "$PYTHON" docs/make_reference.py
printf '\n/* Twice * x. */\nIVYC_API int ivyc_twice(int x);\n' >>include/ivyc/math.h
expect 1 'is stale' "$PYTHON" docs/make_reference.py --check
expect 0 '' "$PYTHON" docs/make_reference.py
expect 0 'Twice \* x.' grep -F 'int ivyc_twice(int x)' docs/reference.md
printf 'IVYC_API int ivyc_thrice(int x);\n' >>include/ivyc/math.h
expect 1 'math.h: no comment on int ivyc_thrice(int x)' "$PYTHON" docs/make_reference.py

finish
