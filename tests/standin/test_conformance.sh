#!/bin/sh
# The cuda backend's host code conforms on the stand-in for NVIDIA's libraries. This is not a run on
# a card. The kernels that it builds on the way must compile under the real NVRTC.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
mkdir kernels
export IVYC_DUMP_KERNELS="$PWD/kernels" IVYC_STRICT=1

on_standin() {
    "$BUILD/libtool" --mode=execute env LD_PRELOAD="$BUILD/tests/standin/.libs/libcuda.so.1" \
        ASAN_OPTIONS="verify_asan_link_order=0:${ASAN_OPTIONS:-}" "$@"
}

expect 0 'stand-in 0 (not a GPU)' on_standin "$BUILD/ivyc" backends
for function in matmul einsum linear svd qr eigh cholesky solve det conv1d conv2d conv3d \
    conv1d_transpose conv2d_transpose conv3d_transpose depthwise_conv2d avg_pool to_backend call \
    gather_nd fft irfft; do
    set -- "$@" --function "$function"
done
expect 0 ' passed, 0 failed' on_standin "$BUILD/ivyc" verify cuda "$@"
tail -n 1 output | sed 's/^/ivyc verify cuda, on the stand-in and not a card: /'
expect 1 'there is no NVIDIA card' on_standin STANDIN_CARDS=0 "$BUILD/ivyc" verify cuda

# The test of opencl gives NVRTC the kernels that the two backends share.
mkdir own
grep -l deliver_matrices kernels/* | xargs cp -t own
expect 0 '4 passed, 0 failed' "$BUILD/tests/backends/cuda/compile_kernels" own 80 90

finish
