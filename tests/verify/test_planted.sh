#!/bin/sh
# ivyc verify catches each planted fault, in host and in device memory.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
export IVYC_BACKEND_PATH="$BUILD/tests/verify/.libs"
verify() { "$BUILD/ivyc" verify "$@"; }

# catches FAULT FUNCTION TEXT: the function passes without the fault, and fails with it.
catches() {
    expect 0 ' passed, 0 failed' verify "planted:${memory}none" --function "$2"
    expect 1 "$3" verify "planted:$memory$1" --function "$2"
}

for memory in '' device-; do
    catches past neg 'general.elementwise wrote outside output 0, of 67 elements, at offset 67'
    catches before neg 'wrote outside output 0, of 67 elements, at offset -1'
    catches short neg 'left output 0, of 67 elements, unwritten at offset 66'
    catches gap set_slice 'general.copy wrote outside output 0, of 2 elements, at offset -1'
    catches last-bit neg 'FAIL neg/3/float32/dense/values (x[67]): result 0: element 66 is'
    catches last-bit neg 'FAIL neg/3/float32/dense/compiled'
    catches inexact cos 'FAIL cos/3/float32/strided/values (x[67]): result 0: element 33 is'
    catches gradient sin 'FAIL sin/3/float32/dense/gradients (x[67]): gradient 0: element 33 is'
    catches input neg 'argument 0 after the call: element 0 is 7'
    catches update gradient_descent_update 'argument 1 after the call: element 66 is'
    catches update gradient_descent_update 'gradients.descend declined, which an update may not'
    catches any-index gather_nd 'the backend does not refuse these arguments'
    catches declines-late neg 'declined after writing'
done

expect 0 ' passed, 0 failed' verify planted:last-bit --function cos/3
expect 0 '' grep -q '^  general.elementwise  *declined [0-9]* of [0-9]* calls$' output
expect 1 'wrote outside' env IVYC_TIME=logs "$BUILD/ivyc" verify planted:past --function neg/1

expect 0 "the vendor's library refused 1 of 1 calls" \
    verify planted:refused --function neg/3/float32/dense/values
expect 1 'libplant refuses elementwise' \
    env IVYC_STRICT=2 "$BUILD/ivyc" verify planted:refused --function neg/3/float32/dense/values

# A failure's name repeats that check alone.
expect 1 '0 passed, 1 failed' verify planted:past --function neg/3/float32/shifted/values

# One missing term of one product, and a NaN that is dropped far along a line.
expect 0 ' 0 failed' verify planted:large --function matmul --function cumprod
expect 1 'in C r = A (B r): element' verify planted:large --large --function matmul/2/float32/finite
expect 0 '2 passed, 0 failed' verify planted:large --large --function cumprod/1/float32/finite
expect 1 'result 0: element 500000' verify planted:large --function cumprod/1/float32/nan --large
expect 2 "no function or check 'neg' to verify with --large" verify ref --large --function neg
expect 2 'no checks of exported code' verify --large --exported

# After a crash, the run goes on with the next function.
expect 1 'FAIL neg/1/float32/dense/values (x[]): the process crashed (Killed) in general.elementw' \
    verify planted:crash --function neg/1/float32 --function sqrt/1/float64/dense/values
expect 0 '1 passed, 1 failed' tail -n 1 output
expect 1 'exited with status 0' verify planted:exit --function neg
expect 1 'FAIL loading the backend: the process crashed' verify planted:crash-at-load

# When ref fails too, that is no agreement.
mkdir hollow
cp "$BUILD/tests/plugins/.libs/libivyc_device.so" hollow/libivyc_ref.so
expect 1 'ref fails: ' env IVYC_BACKEND_PATH="$PWD/hollow" IVYC_STRICT=1 \
    "$BUILD/ivyc" verify ref --function neg/1/float32

finish
