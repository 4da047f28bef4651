#!/bin/sh
# ivyc-bench on the arrays of a file.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"
bench=$BUILD/bench/ivyc-bench
ocean=$SOURCE/tests/workloads/ocean

for backend in $BACKENDS; do
    for mode in eager compiled; do
        rm -f out
        expect 0 '' "$bench" tke --inputs "$ocean/tke.in.safetensors" --outputs out \
            --backend "$backend" --mode $mode
        expect 0 '' grep -qa '"tke_surf_corr"' out
    done
done

printf '\n0.001\n' >requests
expect 0 '' "$bench" eos --inputs "$ocean/eos.in.safetensors" --outputs out --serve <requests
cp output answers
expect 0 3 grep -c '^[0-9]*\.[0-9]*$' answers

# refuses TEXT EDIT: tke's inputs, with that edit to their header, give that error.
refuses() {
    sed "1$2" "$ocean/tke.in.safetensors" >edited
    expect 1 "$1" "$bench" tke --inputs edited --outputs refused
}
refuses "'kappaM'" 's/"kappaM"/"kappaX"/'
refuses "'kbot' is float64; it must be int64" 's/I64/F64/'
refuses "axis 0 of 'kbot' has length 8; it must be 9" 's/\[9,8\]/[8,9]/'
refuses "'kbot' has rank 1; it must have rank 2" 's/\[9,8\]/[ 72]/'
expect 1 absent "$bench" eos --inputs absent --outputs refused
expect 1 '' test -e refused
expect 1 no/folder "$bench" eos --inputs "$ocean/eos.in.safetensors" --outputs no/folder
finish
