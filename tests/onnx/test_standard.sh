#!/bin/sh
# ONNX's own test cases, read in place. Each must pass, or be refused at load.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"

data=/usr/share/libonnx-testdata/data
if [ ! -d $data/node ]; then
    echo "Skipped: this needs $data (Debian: libonnx-testdata)"
    exit 77
fi

# With no compiler the plans are replayed, which saves minutes. ALL_COMPILED=1 builds their kernels.
if [ -z "${ALL_COMPILED:-}" ]; then export IVYC_CC=absent; fi
for backend in $BACKENDS; do
    expect 0 '' env IVYC_BACKEND="$backend" "$BUILD/tests/onnx/run_cases" $data/node/*
    mv output nodes
    cut -d ' ' -f 1 nodes | sort | uniq -c
    expect 0 '' test "$(grep -c ^passed nodes)" -ge 750
    expect 0 passed env IVYC_BACKEND="$backend" "$BUILD/tests/onnx/run_cases" $data/pytorch-*/* $data/simple/*
    mv output others
    expect 1 '' grep -v '^passed \|^refused [^ ]*: not supported: .' nodes others
done
finish
