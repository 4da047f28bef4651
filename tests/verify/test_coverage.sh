#!/bin/sh
# Each public function is exported, and each tensor function is verified and timed.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"

# The functions that these headers declare, without their prefix.
declared() {
    cat "$@" | grep -v '^#' | tr '\n' ' ' | grep -o 'IVYC_API[^;(]*(' |
        sed -n 's/.*[ *]ivyc_\([a-z0-9_]*\)($/\1/p' | sort -u
}

# Fails, and names them, if the first sorted list has lines that the second lacks.
all_among() { ! comm -23 "$1" "$2" | grep .; }

sed 's/#.*//' <<'END' | tr -s ' ' '\n' | grep . | sort >exempt
# Accessors read a handle or a constant, and reach no backend.
shape dim size get_num_dims get_dtype get_device get_backend dtype_name dtype_size none
compiled_traces compiled_kernels compiled_fallback compiled_source version
# Scopes, the pool and the thread's settings compute nothing.
scope_begin scope_end scope_clear escape keep free compiled_free pool_bytes pool_trim
set_pool_limit set_backend synchronize get_random_state set_random_state find_backends
compiled_set_eager compiled_set_fast_math compiled_set_name set_default_float get_default_float
# Nor do errors and the timing log.
last_status last_error clear_error fail time_start time_flush time_stop region_begin region_end
END
# Files and printing reach a backend only by a transfer, and their time is the disk's.
# Training and batches are composed from the functions that are verified.
for header in files training data; do
    declared "$SOURCE/include/ivyc/$header.h" | sort -u -o exempt - exempt
done

# Exchanging memory computes nothing, and nor does writing C.
declared "$SOURCE/include/ivyc/interop.h" "$SOURCE/include/ivyc/export.h" | sort -u -o exempt - exempt

# ivyc_backend_open is a plugin's to define, and libivyc-mpi and libivyc-onnx stand apart.
declared "$SOURCE"/include/ivyc/*.h | grep -vx 'backend_open\|mpi_.*\|onnx_.*' >public
comm -23 public exempt >tensor_functions
expect 0 '' grep -qx add tensor_functions
expect 0 '' all_among exempt public

"$BUILD/ivyc" verify --list | sed 's|/.*||' | sort -u >verified
expect 0 '' all_among tensor_functions verified
expect 0 '' all_among verified tensor_functions

expect 0 'Wrote' "$BUILD/ivyc" time --dim 16 --backend ref --out logs
find logs -name '*.txt' | sed 's|.*/||; s|\.txt$||' | sort -u >timed
expect 0 '' all_among tensor_functions timed

# Names that start with an underscore are the toolchain's.
nm -D --defined-only "$BUILD/.libs/libivyc.so" | sed 's/.* //; s/@.*//; /^_\|^IVYC_/d; s/^ivyc_//' | sort >exported
declared "$SOURCE/include/private/tools.h" | sort - public >promised
expect 0 '' all_among promised exported
expect 0 '' all_among exported promised

finish
