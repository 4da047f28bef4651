#!/bin/sh
# The manual's links lead somewhere, and each of its complete programs prints what its page says, on
# every CPU backend. manual.py says how a page marks a program and its output.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
if [ "$PYTHON" = : ]; then
    finish
    exit 77
fi
manual() { "$PYTHON" "$SOURCE/tests/docs/manual.py" "$@"; }

expect 0 '' manual links "$SOURCE/README.md" "$SOURCE"/docs/*.md
expect 0 '' manual programs "$SOURCE/README.md" "$SOURCE"/docs/*.md
expect 0 '' ls README-*.c tutorial-*.c gradients-*.c

for program in *.c; do
    name=${program%.c}
    # shellcheck disable=SC2086 # each of these is a list of words
    expect 0 '' $CC -std=c11 -Wall -Wextra -Wno-unused-parameter -Wpedantic -Werror $USER_FLAGS \
        -I"$SOURCE/include" "$program" -L"$BUILD/.libs" -livyc -o "$name"
    for backend in $BACKENDS; do
        expect 0 '' env LD_LIBRARY_PATH="$BUILD/.libs" IVYC_BACKEND="$backend" "./$name"
        cp output "$name.$backend"
        expect 0 '' diff "$name.txt" "$name.$backend"
    done
done

# The checks themselves notice a faulty page.
cat >faulty.md <<'END'
# A heading
[right](#a-heading), [wrong](faulty.md#another), [gone](gone.md)
```c
int main(void) {}
```
END
expect 1 'faulty.md#another leads to no heading' manual links faulty.md
expect 1 'gone.md leads to no file' manual links faulty.md
expect 1 'line 4 is not followed by its output' manual programs faulty.md

finish
