#!/bin/sh
# The programs minimise, regression and ordering, on each CPU backend, eager and compiled.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"
examples=$BUILD/examples

# matches COUNT CONDITION: that many lines of the last command's output meet awk's condition.
matches() {
    cp output last
    expect 0 '' awk -v count="$1" "$2 { found++ } { print } END { exit found != count }" last
    cp last output
}

# The losses in a folder's event file, in hexadecimal: after each tag comes a float in field 2.
logged_losses() {
    od -An -v -tx1 "$1"/events.out.* | tr -d '\n' | grep -o '04 6c 6f 73 73 15 .. .. .. ..' |
        awk '{ print $10 $9 $8 $7 }'
}

for backend in $BACKENDS; do
    export IVYC_BACKEND="$backend"
    for eager in '' --eager; do
        expect 0 'in processes' "$examples/minimise" $eager
        cp output angles
        expect 0 '40 45.488' sh -c 'grep -o "[-0-9][0-9.]*" angles | uniq -c'

        log=logs/$backend$eager
        expect 0 'w = (1.00, -0.50, 2.00), b = 1.00' "$examples/regression" $eager "$log"
        logged_losses "$log" >output
        matches 40 NF
        # As float32 bits: the first loss is from 2 to 32, and the last is below 2^-15.
        matches 1 'NR == 1 && /^4[01]/'
        matches 1 'NR == 40 && /^([0-2]|3[0-7])/'
    done
done
unset IVYC_BACKEND

check_ordering() {
    expect 0 "$2" env IVYC_NUM_THREADS="$1" "$examples/ordering" "$2"
    matches 2 '/x \+= y, y .= 2, .*: 20 runs give from 2 to 2$/'
    matches 2 '/y .= 2, x \+= y, .*: 20 runs give from 1 to 1$/'
    # The times are the machine's business. The verdict must follow from them.
    cp output report
    # shellcheck disable=SC2016
    expect 0 '' awk '/two branches/ {
        fine = $4 > 0 && $8 > 0 && (/do not/ ? $8 > 0.74 * $4 : $8 < 0.76 * $4)
    } END { exit !fine }' report
}
check_ordering 1 ref
for threads in 1 2 5; do check_ordering $threads "${BACKENDS##* }"; done

expect 2 Usage "$examples/minimise" --fast
expect 2 Usage "$examples/regression"
expect 2 Usage "$examples/regression" --eager
expect 1 angles/logs "$examples/regression" angles/logs
expect 1 absent env IVYC_BACKEND=absent "$examples/minimise"
expect 1 absent env IVYC_BACKEND=absent "$examples/regression" logs
expect 1 absent "$examples/ordering" absent
finish
