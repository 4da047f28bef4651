#!/bin/sh
# opencl conforms with no trip through the host, and runs the workloads. Where cuda is built, every
# kernel that those generate must also compile under NVRTC, which needs no card. Those of the
# workloads must not spill registers.
# shellcheck source-path=SCRIPTDIR source=../../support.sh
. "$SOURCE/tests/support.sh"
mkdir kernels
export IVYC_DUMP_KERNELS="$PWD/kernels" IVYC_STRICT=1

expect 0 ' passed, 0 failed' "$BUILD/ivyc" verify opencl
cp output report
tail -n 1 report | sed 's/^/ivyc verify opencl: /'
expect 0 '' grep -qx 'No slot fell back.' report

# A few cases of real sizes. All of them take half an hour on PoCL.
expect 0 ' passed, 0 failed' "$BUILD/ivyc" verify opencl --large --function cumprod/1/float32/nan \
    --function scaled_dot_product_attention/2/float32/infinity/values \
    --function layer_norm/2/float64/finite/values --function scatter_flat/3/float32/nan/values

mkdir workloads
bench() {
    expect 0 "$1" env IVYC_DUMP_KERNELS="$PWD/workloads" "$BUILD/bench/ivyc-bench" "$1" \
        --backend opencl --size "$2" --mode "${3:-compiled}" --calls 3
}
for workload in eos isoneutral tke; do
    bench $workload 4096 eager
    bench $workload 4096
done
bench mppi 1024
bench linearise 50
bench riccati 50
bench arm 100
bench wave 20
bench cnn 2

if [ -x "$BUILD/tests/backends/cuda/compile_kernels" ]; then
    for kernel in workloads/*; do rm -f "kernels/${kernel#*/}"; done
    expect 0 ' passed, 0 failed' "$BUILD/tests/backends/cuda/compile_kernels" kernels
    tail -n 1 output | sed 's/^/NVRTC: /'
    expect 0 ' passed, 0 failed' env NO_SPILLS=1 IVYC_CACHE_DIR="$PWD/fresh" \
        "$BUILD/tests/backends/cuda/compile_kernels" workloads
    tail -n 1 output | sed 's/^/NVRTC, with no spills: /'
else
    echo 'skipped: cuda is not built, so no kernel was given to NVRTC'
fi

finish
