#!/bin/sh
# The example learns, survives kills, and computes the same on every backend.
# shellcheck source=tests/fashion_mnist/support.sh
. "${SOURCE:?run this through make check}/tests/fashion_mnist/support.sh"

accuracy_is_over() {
    awk -v least="$2" '/accuracy/ { last = $NF + 0 } END { exit !(last > least) }' "$1"
}

# ref takes too long for these.
if [ "${BACKENDS##* }" != ref ]; then
    subset tenth 6400 1000
    expect 0 'epoch 1/1  batch  100/100' train --data tenth --out learnt --epochs 1 --save-every 50
    cp output progress
    cat progress
    expect 0 '' accuracy_is_over progress 77
    expect 0 '' grep -q test/accuracy learnt/events.out.*

    subset small 1000 100
    options='--data small --epochs 2 --batch 32'
    # kill_at TEXT: trains until a line of progress has the text. What is left takes far longer than
    # the kill does.
    kill_at() {
        rm -f lines && mkfifo lines
        # shellcheck disable=SC2086
        "$example" $options --out broken --save-every 3 >lines &
        { grep -qF "$1" && kill -9 $!; } <lines
        wait $!
    }
    # shellcheck disable=SC2086
    {
        expect 0 'epoch 2/2  test' train $options --out unbroken
        expect 137 '' kill_at 'epoch 1/2  batch    6/31'
        expect 137 '' kill_at 'epoch 2/2  batch'
        expect 0 'Resuming from step' train $options --out broken
        expect 0 '' same_bits broken unbroken
        expect 0 'epoch 2/2  test' train $options --out broken
        expect 0 '' same_bits broken unbroken
    }
fi

# The plugin with device memory stands for opencl, whose kernels take PoCL half a minute to compile.
subset tiny 12 4
train_on() { IVYC_BACKEND=$1 "$example" --data tiny --out "on_${1##*/}" --epochs 1 --batch 4; }
for backend in $BACKENDS "$BUILD/tests/plugins/.libs/libivyc_device.so"; do
    expect 0 'test accuracy' train_on "$backend"
    expect 0 '' within_rounding "on_${backend##*/}" on_ref
done

finish
