#!/bin/sh
# The commands write the same under a locale with a decimal comma.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"

abroad() { env LOCPATH="$scratch/locales" LC_ALL=comma "$@"; }

expect 0 '' sh "$SOURCE/tests/threads/make_locales.sh" locales
expect 0 '1,5' abroad printf %g 1.5

# The case of leaky_relu has a fraction for the command to read.
expect 0 'Wrote 1 log' abroad "$BUILD/ivyc" time --dim 1000 --function leaky_relu --backend ref --out logs
expect 0 '' grep -rqE '^tb0: [0-9]+\.[0-9]{9}$' logs
expect 1 '' grep -r , logs

if [ "$PYTHON" != : ]; then
    mkdir home away
    expect 0 'overhead' "$BUILD/ivyc-analyse" logs --csv home/csv --html home/html --trace home/trace
    cp output home/tables
    expect 0 'overhead' abroad "$BUILD/ivyc-analyse" logs --csv away/csv --html away/html --trace away/trace
    sed 's|away/|home/|' output >away/tables
    expect 0 '' diff -r home away
fi

finish
