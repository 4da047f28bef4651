#!/bin/sh
# The ivyc command, from the build tree.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
ivyc=$BUILD/ivyc
plugins=$BUILD/tests/plugins/.libs

on_cpus() { grep -vx 'cuda\|opencl' | sort -r | xargs; }

expect 0 'Usage: ivyc' "$ivyc" --help
expect 0 'ivyc 0.' "$ivyc" --version
expect 2 'a command is needed' "$ivyc"
expect 2 "no command 'frob'" "$ivyc" frob
expect 2 "given 'extra'" "$ivyc" backends extra

expect 0 "The default is ${BACKENDS##* }." "$ivyc" backends
cp output listing
expect 0 '' test "$(grep '^[a-z]' listing | on_cpus)" = "$BACKENDS"
expect 0 '/libivyc_ref.so' grep path: listing
expect 0 'ABI:     1' cat listing
expect 0 'device:  cpu' cat listing
case $BACKENDS in *openblas)
    expect 0 'BLAS kernel' cat listing
    expect 0 'baseline loops' env IVYC_CPU=baseline "$ivyc" backends
    expect 1 "IVYC_CPU is 'z80'" env IVYC_CPU=z80 "$ivyc" backends
    ;;
esac
expect 0 'ABI version 999' env IVYC_BACKEND_PATH="$plugins" "$ivyc" backends
expect 1 "no backend 'absent'" env IVYC_BACKEND=absent "$ivyc" backends

for dim in 0 -1 1x '' 99999999999999999999; do
    expect 2 "--dim is '$dim'" "$ivyc" time --dim "$dim"
done
for rounds in 0 101 x; do expect 2 "--rounds is '$rounds'" "$ivyc" time --rounds $rounds; done
expect 2 '--dim needs a value' "$ivyc" time --dim
expect 2 "no option '--fast'" "$ivyc" time --fast
expect 2 "no option '-x'" "$ivyc" time -xy
expect 2 "no function 'frob'" "$ivyc" time --function frob
expect 2 "given 'extra'" "$ivyc" time extra
expect 1 "no backend 'absent' (installed: " "$ivyc" time --backend absent
expect 1 'lacks ivyc_backend_open' "$ivyc" time --backend "$plugins/libivyc_stranger.so"
: >file
expect 1 'file/logs: Not a directory' "$ivyc" time --dim 1 --function add --out file/logs
expect 1 '' test -e runtime_analysis

# The default size and folder, in 20 rounds. A second run replaces the log.
log=runtime_analysis/10000/math/add.txt
expect 0 'Wrote 1 log under' "$ivyc" time --function add
expect 0 '' test "$(sed -n "s/^<backend '\(.*\)'>\$/\1/p" $log | awk '!seen[$0]++' | on_cpus)" = "$BACKENDS"
expect 0 '' "$ivyc" time --function add --backend ref
for key in tb0 tb4 tt0 tt1; do
    expect 0 '' test "$(grep -cE "^$key: [0-9]+\.[0-9]{9}\$" $log)" = 100
done
expect 0 '' test "$(head -n 1 $log)" = "<backend 'ref'>"
expect 0 '' test "$(tail -n 1 $log)" = 'end of analysis'
expect 0 '' test "$(grep -cvE '^[a-z_0-9]+: [0-9.]+$' $log)" = 21
expect 0 '' test "$(grep -c '^tb0' runtime_analysis/10000/yardstick.log)" = 40

# Two spellings are one backend, logged under its own.
expect 0 '' "$ivyc" time --dim 1 --function add --backend REF --backend Ref --rounds 3 --out spelt
expect 0 '' test "$(grep '^<' spelt/1/math/add.txt | uniq -c | xargs)" = '3 <backend ref>'
expect 0 ' 0 failed' "$ivyc" verify REF --function neg/3
expect 0 'The default is ref.' env IVYC_BACKEND=Ref "$ivyc" backends

# Every function on every CPU backend, and a row for each.
set --
for backend in $BACKENDS; do set -- "$@" --backend "$backend"; done
expect 0 'Wrote' "$ivyc" time --dim 1 --out all "$@"
expect 0 'overhead' "$BUILD/ivyc-analyse" all --csv all.csv
expect 0 '(all)' "$BUILD/ivyc-analyse" --summary all
expect 0 '' test "$(wc -l <output)" -le 45
for backend in $BACKENDS; do
    expect 0 '' test "$(grep -c "^1,[^,]*,[^,]*,$backend," all.csv)" -eq \
        "$(find all -name '*.txt' | wc -l)"
done
expect 0 'Wrote 4 logs' "$ivyc" time --dim 2 --dim 3 --function exp --function matmul --out some "$@"
expect 0 '' ls some/2/math/exp.txt some/3/general/matmul.txt

finish
