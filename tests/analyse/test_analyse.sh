#!/bin/sh
# The Python tests of ivyc-analyse, with a last line that counts them.
# The linters' environment has matplotlib, without which the plots are skipped.
if [ -x "$BUILD/lint/bin/python" ]; then PYTHON=$BUILD/lint/bin/python; fi
report=$(PYTHONPATH="${SOURCE:?run this through make check}/runtime_analysis" \
    "$PYTHON" -B -m unittest discover -s "$SOURCE/tests/analyse" 2>&1)
status=$?
printf '%s\n' "$report" | awk -v status=$status '
    { print }
    /^Ran [0-9]+ test/ { ran = $2 }
    match($0, /skipped=[0-9]+/) { skipped = substr($0, RSTART + 8, RLENGTH - 8) }
    /^(FAIL|ERROR): / && !seen[$2 $3]++ { failed++ }
    END {
        if (!failed && (status || !ran)) failed = 1
        ran -= skipped
        print (ran > failed ? ran - failed : 0), "passed,", failed + 0, "failed"
        exit failed > 0
    }'
