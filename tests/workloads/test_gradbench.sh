#!/bin/sh
# ivyc-gradbench's protocol, and each of its functions against plain Python.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"
tool=$BUILD/bench/ivyc-gradbench

echo '{"id": 0' >unfinished
expect 1 'bad message' "$tool" <unfinished
echo '{"kind": "start"}' >nameless
expect 1 'it has no id' "$tool" <nameless
expect 2 Usage "$tool" --help

if [ "$PYTHON" = : ]; then
    echo 'Skipped: the rest needs Python'
    finish && exit 77
    exit 1
fi
expect 0 OK "$PYTHON" "$SOURCE/tests/workloads/gradbench/check.py" "$tool"
finish
