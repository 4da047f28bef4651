#!/bin/sh
# Two processes train as one does with twice the batch.
# shellcheck source=tests/fashion_mnist/support.sh
. "${SOURCE:?run this through make check}/tests/fashion_mnist/support.sh"
# shellcheck source=tests/mpi/support.sh
. "$SOURCE/tests/mpi/support.sh"

subset data 40 8
alone() { train --data data --batch 8 "$@"; }
together() { timeout 120 "$MPIRUN" -n 2 "${example}_mpi" --data data --batch 4 "$@"; }

expect 0 'epoch 1/1  test' alone --out one --epochs 1
expect 0 'epoch 1/1  test' together --out two --epochs 1
expect 0 '' within_rounding two one
cat output

# Only rank 0 reads the checkpoint, and the other must follow it.
expect 0 'Resuming from step 5' alone --out one --epochs 2
expect 0 'Resuming from step 5' together --out two --epochs 2
expect 0 '' within_rounding two one
cat output

# The comparison can tell another order of the data.
cp -r one other
expect 0 '' alone --out one --epochs 3
expect 0 '' alone --out other --epochs 3 --seed 1
expect 1 'the largest error' within_rounding other one

# A failure on rank 0 alone stops both.
fails() { ! "$@"; }
expect 0 'rank 0: open_events' fails together --out one/test_logits.npy

finish
