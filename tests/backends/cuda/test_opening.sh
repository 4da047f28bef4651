#!/bin/sh
# What choosing cuda says when the option is bad, or the driver or the card is missing.
# shellcheck source-path=SCRIPTDIR source=../../support.sh
. "$SOURCE/tests/support.sh"

# choose NAME [VARIABLE=VALUE...]: with whatever libcuda.so.1 is in the folder `driver`.
choose() {
    name=$1
    shift
    env LD_LIBRARY_PATH="$PWD/driver${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$@" \
        "$BUILD/ivyc" verify "$name"
}
mkdir driver

# An empty file ends the search, even on a machine that has a driver.
: >driver/libcuda.so.1
expect 1 'there is no NVIDIA driver: ' choose cuda
for option in 0 12 tf32 1,tf32 tf32,1; do
    expect 1 'there is no NVIDIA driver: ' choose "cuda:$option"
done
for option in fast TF32 tf tf320 -1 +1 1x ' 1' 9999999999; do
    expect 1 "cuda has no option '$option'" choose "cuda:$option"
    expect 1 "cuda has no option '$option'" choose "cuda:tf32,$option"
done
expect 1 "cuda has no option ''" choose cuda:1,
expect 1 "cuda has no option ''" choose cuda:,tf32
expect 1 'cuda:0,1 names more than one card' choose cuda:0,1

if [ -f "$CUDA_STUBS/libcuda.so" ]; then
    ln -sf "$CUDA_STUBS/libcuda.so" driver/libcuda.so.1
    expect 1 "there is no NVIDIA driver: libcuda.so.1 is only the toolkit's stub" choose cuda
fi

ln -sf "$BUILD/tests/plugins/.libs/libivyc_stranger.so" driver/libcuda.so.1
expect 1 'the NVIDIA driver is too old: it lacks cu' choose cuda

ln -sf "$BUILD/tests/backends/cuda/.libs/libfailing_driver.so" driver/libcuda.so.1
expect 1 'the NVIDIA driver is too old: it runs CUDA 11.8' choose cuda DRIVER_VERSION=11080
expect 1 'there is no NVIDIA card' choose cuda DRIVER_INIT=100
expect 1 'there is no NVIDIA card' choose cuda DRIVER_CARDS=0
expect 1 'cuInit failed: an unknown error (803)' choose cuda DRIVER_INIT=803
expect 1 'out of memory in cuInit' choose cuda DRIVER_INIT=2
expect 1 'there is no card 2: the NVIDIA driver finds 2' choose cuda:2 DRIVER_CARDS=2
expect 1 'cuDeviceGet failed' choose cuda:1,tf32 DRIVER_CARDS=2

finish
