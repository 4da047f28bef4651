#!/bin/sh
# The dialect, the backend's own kernels and the disk cache, under NVRTC.
# shellcheck source-path=SCRIPTDIR source=../../support.sh
. "$SOURCE/tests/support.sh"
compile=$BUILD/tests/backends/cuda/compile_kernels
IVYC_CACHE_DIR=$PWD/cache
export IVYC_CACHE_DIR
entries() { find cache -name '*.ivyc' -printf '%f %i\n' | sort; }

# No other backend runs these kernels, so no dump of kernels holds them.
mkdir own
for type in float double; do
    {
        printf '#define %s\n' ON_DEVICE 'GROUP 256' 'HAS_FLOAT64 1' 'REAL 1'
        echo "typedef $type T; typedef double W;"
        cat "$SOURCE/backends/device/kernels/common.h" "$SOURCE/backends/cuda/kernels/matrices.h"
    } >"own/$type"
done
expect 0 '4 passed, 0 failed' "$compile" own
expect 1 '' grep PTX output

mkdir small
cat >small/dialect <<'END'
#define GROUP 256
static_assert(sizeof(i8) == 1 && (i8)-1 < 0 && sizeof(i16) == 2 && sizeof(i32) == 4 &&
              sizeof(i64) == 8 && (u8)-1 == 255 && (u64)-1 >> 63 == 1, "the integers");
static_assert(sizeof(pow(1.f, 1.f)) == 4 && sizeof(erfc(1.f)) == 4 && sizeof(erfc(1.)) == 8 &&
              sizeof(rint(1.f)) == 4 && sizeof(NAN) == 4, "type-generic math");
struct sizes { i64 count; };
KERNEL use_all(GLOBAL u32 *flag, GLOBAL u64 *x, PARAMETERS(struct sizes)) {
    SHARED u64 row[GROUP];
    row[LANE] = MULTIPLY_HIGH(x[THREAD], (u64)p.count);
    BARRIER();
    if (CLAIM(flag, 1)) x[GROUP_NUMBER] = LEADING_ZEROS(row[0]);
}
END
rm -r cache
expect 0 '2 passed, 0 failed' "$compile" small
entries >first
expect 0 '' test "$(wc -l <first)" -eq 2
expect 0 '2 passed, 0 failed' "$compile" small
expect 0 '' test "$(entries)" = "$(cat first)"
for entry in cache/*.ivyc; do echo damage >"$entry"; done
expect 0 '2 passed, 0 failed' "$compile" small
expect 1 '' grep -r '^damage' cache
expect 0 '2 passed, 0 failed' env IVYC_CACHE_DIR="$PWD/first/cache" "$compile" small

mkdir crowded
cat >crowded/sums <<'END'
#define GROUP 256
KERNEL keep_many(GLOBAL volatile float *x) {
    float kept[300];
    _Pragma("unroll") for (int i = 0; i < 300; i++) kept[i] = x[i];
    _Pragma("unroll") for (int i = 0; i < 300; i++) x[i] = kept[299 - i];
}
END
expect 1 'a kernel spills' env NO_SPILLS=1 "$compile" crowded 90
expect 1 'gave no report' env NO_SPILLS=1 "$compile" small

expect 0 'dialect for sm_990 is PTX' "$compile" small 990
expect 1 'an sm_20, is too old for NVRTC' "$compile" small 20
echo 'KERNEL broken(' >>small/dialect
expect 1 'NVRTC cannot compile a kernel' "$compile" small 90
mkdir empty
expect 1 'there are no kernels' "$compile" empty

finish
