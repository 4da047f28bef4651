#!/bin/sh
# The Python tests of ivyc-analyse, with a last line that counts them.
report=$(PYTHONPATH="${SOURCE:?run this through make check}/runtime_analysis" \
    "$PYTHON" -B -m unittest discover -s "$SOURCE/tests/analyse" 2>&1)
status=$?
printf '%s\n' "$report" | awk -v status=$status '
    { print }
    /^Ran [0-9]+ test/ { ran = $2 }
    /^(FAIL|ERROR): / && !seen[$2 $3]++ { failed++ }
    END {
        if (!failed && (status || !ran)) failed = 1
        print (ran > failed ? ran - failed : 0), "passed,", failed + 0, "failed"
        exit failed > 0
    }'
