#!/bin/sh
# libivyc-mpi on several processes of this machine.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
# shellcheck source=support.sh
. "$SOURCE/tests/mpi/support.sh"

ranks() { timeout 120 "$MPIRUN" -n "$1" "$BUILD/tests/mpi/$2" "${3:-${BACKENDS##* }}"; }

expect 0 '2 ranks agree' ranks 2 ranks
expect 0 '3 ranks agree' ranks 3 ranks_in_pieces ref
device=$BUILD/tests/plugins/.libs/libivyc_device.so
if [ -f "$device" ]; then expect 0 '2 ranks agree' ranks 2 ranks "$device"; fi

export IVYC_TIME="$PWD/profile"
expect 0 '3 ranks agree' ranks 3 ranks
expect 0 '' test "$(find profile/runs -mindepth 1 -maxdepth 1 | wc -l)" -eq 3
for run in profile/runs/*; do expect 0 'array_like' find "$run" -name array_like.txt; done

needs() { readelf -d "$BUILD/.libs/$1" | grep 'NEEDED.*libmpi'; }
expect 0 '' needs libivyc-mpi.so
expect 1 '' needs libivyc.so

finish
