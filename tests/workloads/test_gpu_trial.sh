#!/bin/sh
# The packed folder of the GPU trial: that it runs alone, and passes nothing that did not run.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"
unset MAKEFLAGS MFLAGS

if [ "$PYTHON" = : ]; then
    echo 'Skipped: this needs Python'
    finish
    exit 77
fi
interpreter=$("$PYTHON" -c 'import sys; print(sys.executable)')

pack() { sh "$SOURCE/tools/gpu-trial/pack" --build "$BUILD" "$@"; }
mkdir taken
expect 1 'is not an earlier pack' pack taken
expect 1 'is not a checkout' pack --pyhpc taken packed
expect 1 'is not a finished build' pack --build taken packed
expect 0 Packed pack packed
mv packed 'the kit'
kit="$PWD/the kit"
expect 0 '' test "$(du -sk "$kit" | cut -f1)" -lt 62500
expect 0 libivyc/configure tar -tzf "$kit/sources.tar.gz"
expect 0 'the kit/lib/libivyc.so' \
    env -i LD_LIBRARY_PATH="$kit/lib" ldd "$kit/bin/ivyc" "$kit/bench/ivyc-bench" "$kit/lib/"*_ref.so
cp output needed
expect 1 '' grep -F -e "$BUILD" -e 'not found' -e openblas needed
expect 1 '' sh -c 'grep -e jansson -e libzip -e libcrypto needed | grep -v "the kit"'

# CUDA sees no card even if there is one.
finding=
trial() {
    env -i PATH="$SOURCE/tests/workloads/stand_ins:/usr/bin:/bin" CUDA_VISIBLE_DEVICES=-1 \
        FINDING="$finding" "$interpreter" "$kit/run" logs --function add --function gather_nd "$@"
}
row() { expect 0 '' grep -E "^$1" logs/summary.txt; }

expect 0 '2 of 2 stages passed; 23 left out' trial --backend ref --stage verify
row 'verify +passed .* [1-9][0-9]+ checks passed, 0 failed'
expect 0 ' passed, 0 failed' cat logs/verify.log
expect 1 '1 of 4 stages' trial --backend ref --stage eos --stage goals --stage memcheck
row 'eos +skipped .* pyhpc-benchmarks was not packed'
row 'memcheck +skipped .* only for cuda'
expect 1 'cannot list the checks' trial --backend ref --stage verify --function absent
if env -i python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null; then
    env -i "$kit/run" logs --backend ref --stage matmul >/dev/null
    row 'matmul +(passed|skipped)'
fi

expect 0 '2 of 2 stages' trial --backend ref --stage large --function cumprod
row 'large +passed .* 7 checks passed, 0 failed'
expect 1 '2 of 4 stages' trial --backend ref --stage transforms --stage tf32 --stage halves
row 'transforms +passed'
row 'tf32 +skipped .* only for cuda'
row 'halves +skipped .* no case'
expect 1 'give --stage memcheck' trial --backend ref --stage verify --stage memcheck --seconds 40

# Nothing here may use make.
mkdir no-make
printf '#!/bin/sh\nexit 1\n' >no-make/make && chmod +x no-make/make
expect 0 '' env PATH="$PWD/no-make:$PATH" CFLAGS=-O0 sh "$kit/rebuild" rebuilt ref
expect 0 ' passed, 0 failed' \
    env LD_LIBRARY_PATH="$PWD/rebuilt/lib" rebuilt/bin/ivyc verify ref --function add

if [ -f "$kit/lib/libivyc_cuda.so" ]; then
    expect 1 '0 of 25 stages passed' trial
    row 'setup +failed .*(driver|card)'
    row 'verify +skipped .* cuda did not load'
fi
expect 1 '0 of 25 stages passed' trial --backend absent

# ref, under the other name, with a stand-in for compute-sanitizer.
cp "$kit/lib/libivyc_ref.so" "$kit/lib/libivyc_cuda.so"
expect 0 '4 of 4 stages passed' trial --stage memcheck --stage racecheck --stage initcheck
expect 1 'no ratio for matmul' trial --stage goals
expect 1 'of 13 stages' trial --goals --backend absent
finding='Invalid __global__ write of size 4 bytes'
expect 1 "first: $finding" trial --stage memcheck
row 'memcheck +failed'
finding=silence
expect 1 'no clean summary' trial --stage memcheck
finding='Error: Device not supported'
expect 1 'does not support this device' trial --stage memcheck
finding=hang
expect 1 'did not finish' trial --stage memcheck --seconds 4
row 'memcheck +timed out'
finish
