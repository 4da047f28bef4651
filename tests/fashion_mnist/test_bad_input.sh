#!/bin/sh
# The example says what is wrong with its files and options.
# shellcheck source=tests/fashion_mnist/support.sh
. "${SOURCE:?run this through make check}/tests/fashion_mnist/support.sh"
export IVYC_BACKEND=ref
images=train-images-idx3-ubyte labels=train-labels-idx1-ubyte
subset good 4 2

# refused FILE TEXT: the data are refused with that text when FILE holds what is in `contents`.
refused() {
    rm -rf bad && cp -r good bad && mv contents "bad/$1"
    expect 1 "$2" train --data bad
}
numbers() { for each; do number "$each"; done; }

: >contents
refused $images "$images: it is cut short"
head -c 3000 good/$images >contents
refused $images "$images: it is cut short"
cat good/$images good/$labels >contents
refused $images 'longer than its header says'
cp good/$labels contents
refused $images 'not an IDX file of images'
numbers 2051 4 28 32 >contents
refused $images 'not 28x28'
numbers 2051 0 28 28 >contents
refused $images 'no examples'
numbers 2051 4294967295 28 28 >contents
refused $images "$images: it"
numbers 2049 4 10 >contents
refused $labels 'a label above 9'
cp good/t10k-labels-idx1-ubyte contents
refused $labels '4 images and 2 labels'

gzip -c good/$images >zipped
head -c -4 zipped >contents
refused $images.gz "$images.gz: it is cut short"
{ head -c -8 zipped && number 0 && tail -c 4 zipped; } >contents
refused $images.gz 'compressed data are damaged'

expect 1 'name the folder with --data' train --data absent
expect 1 '4 examples do not fill one batch' train --data good
expect 1 'cannot write in zipped' train --data good --batch 4 --out zipped
expect 2 "--epochs is '0'" train --epochs 0
expect 2 "--batch is '4x'" train --batch 4x
expect 2 'not an option' train good
expect 0 Usage train --help

expect 0 'test accuracy' train --data good --out plain --batch 4 --epochs 1
gzip good/*
expect 0 'test accuracy' train --data good --out gzipped --batch 4 --epochs 1
expect 0 '' same_bits plain gzipped

# stopped_at POSITION: gives the folder `stopped` a checkpoint from there in the second epoch.
stopped_at() {
    mkdir -p stopped
    "$PYTHON" - "$1" <<'END'
import json, pathlib, sys
data = bytearray(pathlib.Path("plain/checkpoint.safetensors").read_bytes())
start = 8 + int.from_bytes(data[:8], "little")
first, last = json.loads(data[8:start])["data.position"]["data_offsets"]
data[start + first : start + last] = int(sys.argv[1]).to_bytes(8, "little")
pathlib.Path("stopped/checkpoint.safetensors").write_bytes(data)
END
}
stopped_at 1
expect 0 'epoch 2/2  test' train --data good --out stopped --batch 3 --epochs 2
stopped_at 5
expect 1 'stopped/checkpoint.safetensors: its place' train --data good --out stopped --batch 4

head -c 9999 gzipped/checkpoint.safetensors >plain/checkpoint.safetensors
expect 1 plain/checkpoint.safetensors train --data good --out plain --batch 4

finish
