#!/bin/sh
# The exported iLQR iteration plans the same flight on an emulated Cortex-M7 as libivyc does here.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
if ! command -v arm-none-eabi-gcc >/dev/null || ! command -v qemu-system-arm >/dev/null ||
    [ ! -f "$(arm-none-eabi-gcc -print-file-name=rdimon.specs)" ]; then
    echo 'Skipped: this needs gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm'
    finish
    exit 77
fi
cross() { arm-none-eabi-gcc -mcpu=cortex-m7 -mfpu=fpv5-d16 -mfloat-abi=hard "$@"; }

expect 0 '' "$BUILD/examples/ilqr" --export .
expect 0 'ends at' env IVYC_BACKEND=ref "$BUILD/examples/ilqr" --thrusts
grep '^iteration\|^thrusts' output | tail -n +2 >host

expect 0 '' cross -std=c99 -O2 -Wall -Wextra -pedantic -Werror -Wstack-usage=4096 -c ilqr_step.c
expect 0 '' cross -I. -DITERATIONS="$(grep -c iteration host)" --specs=rdimon.specs \
    -Wl,--section-start=.vectors=0 "$SOURCE/tests/export/board/start.S" \
    "$SOURCE/tests/export/board/flight.c" ilqr_step.o -lm -o flight.elf
expect 0 thrusts timeout 100 qemu-system-arm -machine mps2-an500 -display none -monitor none \
    -serial none -nic none -semihosting -kernel flight.elf
grep '^iteration\|^thrusts' output >board

# The two may take sums in different orders.
# shellcheck disable=SC2016 # this is awk's own text
expect 0 '' awk -F '[ :]+' '
    NR == FNR { host[FNR] = $0; lines = FNR; next }
    {
        split(host[FNR], wanted)
        for (i = 2; i <= NF; i++)
            if ($i != wanted[i] && !(($i - wanted[i]) ^ 2 <= 1e-9 ^ 2 && $i ~ /[0-9]$/)) {
                print "line " FNR " is " $0 ", and not " host[FNR]
                wrong = 1
            }
        seen++
    }
    END { exit wrong || seen != lines || lines < 100 }' host board

finish
