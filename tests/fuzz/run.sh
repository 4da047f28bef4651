#!/bin/sh
# Runs each fuzzer that is named: for FUZZ_SECONDS from a new seed, or else briefly from a fixed
# one. An input that fails is left beside its fuzzer; it belongs in tests/fuzz/inputs.
: "${SOURCE:?run this through make fuzz}" "${BUILD:?}"
export IVYC_BACKEND_PATH="$BUILD/.libs"
# Each save waits for the disk, unless it is in memory.
scratch=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM

length='-seed=1 -runs=80000'
if [ -n "${FUZZ_SECONDS:-}" ]; then length=-max_total_time=$FUZZ_SECONDS; fi
passed=0
failed=0
for fuzzer; do
    name=${fuzzer##*fuzz_}
    mkdir "$scratch/$name"
    # shellcheck disable=SC2086
    if TMPDIR=$scratch "$fuzzer" $length -max_len=2200 -timeout=60 -reload=0 -use_value_profile=1 \
        -dict="$SOURCE/tests/fuzz/words" -artifact_prefix="$fuzzer-" \
        "$scratch/$name" "$SOURCE/tests/fuzz/inputs/$name" >"$fuzzer.out" 2>&1; then
        passed=$((passed + 1))
        echo "$name: $(grep DONE "$fuzzer.out")"
    else
        failed=$((failed + 1))
        tail -n 60 "$fuzzer.out"
    fi
done
echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ]
