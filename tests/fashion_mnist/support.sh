#!/bin/sh
# What the tests of examples/fashion_mnist share. They train on parts of the real data.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"

real_data=/usr/share/datasets/fashion-mnist
if [ ! -d $real_data ] || [ "$PYTHON" = : ]; then
    echo "Skipped: this needs Python, and Debian's dataset-fashion-mnist"
    finish
    exit 77
fi

example=$BUILD/examples/fashion_mnist/fashion_mnist
# Other tests run beside these, and threads that wait for a core are slower than one.
export IVYC_NUM_THREADS=1

# number N: its four bytes, big-endian.
number() {
    for shift in 24 16 8 0; do printf %b "\\0$(printf %o $(($1 >> shift & 255)))"; done
}

# first_examples FOLDER PART COUNT: writes so many of a part's examples, not gzipped.
first_examples() {
    mkdir -p "$1"
    for kind in images-idx3 labels-idx1; do
        if [ $kind = images-idx3 ]; then
            header="2051 $3 28 28" skipped=16 bytes=$(($3 * 784))
        else
            header="2049 $3" skipped=8 bytes=$3
        fi
        {
            for field in $header; do number "$field"; done
            gzip -dc "$real_data/$2-$kind-ubyte.gz" | head -c $((skipped + bytes)) | tail -c "$bytes"
        } >"$1/$2-$kind-ubyte"
    done
}

# subset FOLDER TRAINING_COUNT TEST_COUNT
subset() { first_examples "$1" train "$2" && first_examples "$1" t10k "$3"; }

train() { "$example" "$@"; }

same_bits() {
    cmp "$1/checkpoint.safetensors" "$2/checkpoint.safetensors" &&
        cmp "$1/test_logits.npy" "$2/test_logits.npy"
}

within_rounding() { "$PYTHON" "$SOURCE/tests/fashion_mnist/compare_runs.py" "$1" "$2"; }
