#!/bin/sh
# IVYC_TIME, on a program that knows nothing of it.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
fit=$BUILD/examples/fit

expect 0 '' "$fit"
mv output untimed
expect 0 '' env IVYC_TIME='my logs' "$fit"
mv output timed
expect 0 '' cmp timed untimed
expect 0 'finished: 1' sh -c 'cat "my logs"/runs/*/run.txt'
expect 0 'part.trace.calls: 1' sh -c 'cat "my logs"/runs/*/*/general/call.txt'
expect 0 'call' "$BUILD/ivyc-analyse" 'my logs'

# Ranks of one job start in the same second.
for rank in 0 1 2 3; do OMPI_COMM_WORLD_RANK=$rank IVYC_TIME=ranks "$fit" >/dev/null & done
wait
expect 0 '' test "$(sed -n 's/^rank: //p' ranks/runs/*/run.txt | sort | xargs)" = '0 1 2 3'
expect 0 '' test "$(grep -h '^calls' ranks/runs/*/*/general/call.txt | uniq -c | wc -l)" = 1

: >file
expect 0 'libivyc: warning' env IVYC_TIME=file/logs "$fit"
mv output warned
expect 0 '' test "$(grep -c warning warned)" = 1
expect 0 '' sh -c 'grep -v warning warned | cmp - untimed'

# A profile's paths are the sweep's.
expect 0 'Wrote' env IVYC_TIME=both "$BUILD/ivyc" time --dim 16 --backend ref --out swept
modules() { find "$1" -name '*.txt' ! -name run.txt | awk -F/ '{ print $(NF-1) "/" $NF }' | sort -u; }
modules both >profiled
modules swept >listed
expect 0 '' test "$(wc -l <profiled)" -gt 150
expect 1 '' sh -c 'comm -23 profiled listed | grep -v "set_backend\|^files/"'

finish
