#!/bin/sh
# What the shell tests share. `make check` gives them SOURCE, BUILD and BACKENDS. They run in an
# empty folder of their own, and end by calling finish.
: "${SOURCE:?run this through make check}" "${BUILD:?}" "${BACKENDS:?}"
set -u
LC_ALL=C
export LC_ALL

scratch=$(mktemp -d) || exit 99
trap 'cd / && rm -rf "$scratch"' EXIT
trap 'exit 99' HUP INT TERM
cd "$scratch" || exit 99

passed=0
failed=0

# A request for more memory than exists only draws a warning, and gives NULL as it should.
has_sanitizer_report() {
    grep -v 'WARNING: .*Sanitizer failed to allocate' "$1" | grep -q 'Sanitizer\|runtime error:'
}

# expect STATUS TEXT COMMAND...: the command exits with that status and, unless TEXT is empty,
# prints it. Its output stays in the file `output`.
expect() {
    status=$1 text=$2
    shift 2
    "$@" >output.new 2>&1
    found=$?
    mv output.new output
    if [ "$found" -eq "$status" ] && { [ -z "$text" ] || grep -qF -e "$text" output; } &&
        ! has_sanitizer_report output; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAILED: $*: expected status $status and '$text', but got status $found and:"
        sed 's/^/    /' output
    fi
}

finish() {
    echo "$passed passed, $failed failed"
    [ "$failed" -eq 0 ]
}

# Points PYTHON at one that has NumPy, or skips the test.
need_numpy() {
    for PYTHON in "$PYTHON" "$BUILD/lint/bin/python"; do # the second is where .ci/run installs it
        if [ "$PYTHON" != : ] && "$PYTHON" -c 'import numpy' 2>/dev/null; then return; fi
    done
    echo 'Skipped: this needs Python with NumPy'
    finish
    exit 77
}
