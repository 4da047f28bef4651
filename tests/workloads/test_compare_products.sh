#!/bin/sh
# bench/compare on matmul and conv2d, against a PyTorch that is made of NumPy.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"

need_numpy

# compare VARIABLE=VALUE ARGUMENT...
compare() {
    setting=$1
    shift
    env -u CUDA_VISIBLE_DEVICES PYTHONPATH="$SOURCE/tests/workloads/stand_ins" "$setting" \
        "$PYTHON" -B "$SOURCE/bench/compare" --build "$BUILD" "$@"
}

expect 0 pytorch compare SKEW=1 matmul --size 33 --backend ref --json rows.json
expect 0 '"agrees": true' cat rows.json
if [ "${BACKENDS##* }" != ref ]; then # which takes seconds for each call
    expect 0 pytorch compare SKEW=1 conv2d --size 1
fi
expect 1 'DISAGREES in c' compare SKEW=1.001 matmul --size 33
expect 1 'it has no matmul' compare SKEW=1 matmul --peer jax

expect 3 'leaving out pytorch: it finds no CUDA card' compare SKEW=1 matmul --backend cuda
expect 3 'runs on card 5' compare CUDA_VISIBLE_DEVICES=3,5 matmul --backend cuda:1
expect 1 'has no card 2' compare CUDA_VISIBLE_DEVICES=3,5 matmul --backend cuda:2
expect 1 "a card's number" compare SKEW=1 matmul --backend cuda:first

# ref, under the other name.
cp "$BUILD/.libs/libivyc_ref.so" libivyc_cuda.so
export IVYC_BACKEND_PATH="$PWD"
expect 0 'runs on card 0' compare FAKE_CARD=1 matmul --size 33 --backend cuda
finish
