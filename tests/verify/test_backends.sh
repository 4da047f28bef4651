#!/bin/sh
# The default backend conforms, and ivyc verify reads its options.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
export IVYC_BACKEND_PATH="$BUILD/tests/plugins/.libs"
verify() { "$BUILD/ivyc" verify "$@"; }

expect 0 ' passed, 0 failed' verify "${BACKENDS##* }"

expect 0 '1 passed, 0 failed' verify ref --function add/3/int32/dense/compiled
expect 0 '2 passed, 0 failed' verify ref --function sin/1/float64/strided
expect 0 'x[67] x[67]' verify --list --function add
mv output listed
expect 1 '' grep -v '^add/' listed
expect 2 'needs a backend' verify
expect 2 "also given 'more'" verify ref more
expect 2 "no function or check 'ad'" verify ref --function ad
expect 2 "no function or check 'add/99'" verify ref --function add/99
expect 2 '--function needs a value' verify ref --function
expect 2 "no option '--fast'" verify ref --fast
expect 2 "no option '--list=1'" verify ref --list=1
expect 2 "no option '-x'" verify ref -xy
expect 1 "there is no backend 'absent'" verify absent

finish
