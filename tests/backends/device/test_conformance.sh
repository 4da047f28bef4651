#!/bin/sh
# opencl conforms with no trip through the host, and runs the workloads. Where cuda is built, every
# kernel that those generate must also compile under NVRTC, which needs no card.
# shellcheck source-path=SCRIPTDIR source=../../support.sh
. "$SOURCE/tests/support.sh"
mkdir kernels
export IVYC_DUMP_KERNELS="$PWD/kernels" IVYC_STRICT=1

expect 0 ' passed, 0 failed' "$BUILD/ivyc" verify opencl
cp output report
tail -n 1 report | sed 's/^/ivyc verify opencl: /'
expect 0 '' grep -qx 'No slot fell back.' report
for workload in eos isoneutral tke; do
    for mode in eager compiled; do
        expect 0 "$workload" "$BUILD/bench/ivyc-bench" "$workload" --backend opencl --size 4096 \
            --mode "$mode" --calls 3
    done
done

if [ -x "$BUILD/tests/backends/cuda/compile_kernels" ]; then
    expect 0 ' passed, 0 failed' "$BUILD/tests/backends/cuda/compile_kernels" kernels
    tail -n 1 output | sed 's/^/NVRTC: /'
else
    echo 'skipped: cuda is not built, so no kernel was given to NVRTC'
fi

finish
