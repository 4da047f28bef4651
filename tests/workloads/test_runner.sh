#!/bin/sh
# ivyc-bench: its timings, and the command lines that it refuses.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"
bench=$BUILD/bench/ivyc-bench

expect 0 isoneutral "$bench" --help
for workload in eos isoneutral tke; do
    for mode in eager compiled; do
        expect 0 "$workload, $mode" "$bench" $workload --size 65 --calls 2 --mode $mode
    done
done
for mode in eager compiled; do
    expect 0 '"io_bytes": 1200}' "$bench" matmul --size 10 --calls 2 --mode $mode --json
done
for mode in eager compiled; do
    expect 0 "minimise, $mode" "$bench" minimise --size 2 --calls 2 --mode $mode
    expect 0 "ordering, $mode" "$bench" ordering --calls 2 --mode $mode
    expect 0 'M examples a second' "$bench" regression --calls 1 --mode $mode
done
# io_bytes WORKLOAD NUMBERS: at size 2, its inputs and outputs hold that many.
io_bytes() {
    expect 0 "\"io_bytes\": $((8 * $2))}" "$bench" "$1" --size 2 --calls 1 --mode eager --json
}
io_bytes linearise $((2 * 14 * 17))
io_bytes riccati $((2 * (14 * 17 + 4 * 14) + 13))
io_bytes mppi $((3 * 50 * 4))
io_bytes mppi-drawn $((5 * 50 * 4))
io_bytes arm $((2 * 14 * 7))
io_bytes wave $((3 * 128 * 128 + 2))
expect 0 '"examples_per_s"' "$bench" regression --size 4 --calls 1 --json
if [ "${BACKENDS##* }" != ref ]; then # which takes seconds for each call
    expect 0 '"io_bytes": 22439936}' "$bench" conv2d --size 1 --calls 1 --json
fi
expect 0 "${BACKENDS##* }" "$bench" eos --size 65 --calls 1
expect 0 '100 ref           4 ' "$bench" --size 100 --backend ref --calls 4 eos

expect 0 '"median_s"' "$bench" eos --json --calls 5 --size 4096 --size 512 \
    --backend ref --backend "${BACKENDS##* }"
if [ "$PYTHON" != : ]; then
    cp output rows.json
    expect 0 '' "$PYTHON" -c '
import json
rows = json.load(open("rows.json"))
assert [row["size"] for row in rows] == [4096, 4096, 512, 512]
assert rows[0]["io_bytes"] == 8 * (3 * 32 * 32 * 4 + 4)
assert rows[0]["backend"] == "ref" and rows[0]["speedup"] == rows[2]["speedup"] == 1
assert abs(rows[1]["speedup"] * rows[1]["median_s"] / rows[0]["median_s"] - 1) < 0.01
for row in rows:
    assert (row["workload"], row["mode"], row["calls"]) == ("eos", "compiled", 5)
    times = [row[key + "_s"] for key in "min lower_quartile median upper_quartile max".split()]
    assert times == sorted(times) and 0 < times[0] <= row["mean_s"] <= times[-1]
    assert row["compile_s"] >= 0 and row["peak_bytes"] > row["io_bytes"]
'
fi
expect 0 '"compile_s": 0,' "$bench" tke --json --calls 1 --size 65 --mode eager

expect 2 'name a workload' "$bench"
expect 2 "no workload 'ocean'" "$bench" ocean
expect 2 'name one workload' "$bench" eos tke
expect 2 "no option '--quick'" "$bench" eos --quick
expect 2 'one compiled function' "$bench" eos --exported --mode eager
expect 2 'one compiled function' "$bench" minimise --fast-math
expect 0 'arm' "$bench" arm --exported --fast-math --size 1 --calls 1
expect 2 "no option '-x'" "$bench" eos -xy
expect 2 '--size needs a value' "$bench" eos --size
for size in '' 0 -1 4k 99999999999999999999; do
    expect 2 "--size is '$size'" "$bench" eos --size "$size"
done
expect 2 "--calls is '10001'" "$bench" eos --calls 10001
expect 2 "--mode is 'lazy'" "$bench" eos --mode lazy
expect 2 'must be given together' "$bench" eos --inputs in
expect 2 'must be given together' "$bench" eos --outputs out
expect 2 '--serve needs --inputs' "$bench" eos --serve
expect 2 'takes no --size' "$bench" eos --inputs in --outputs out --size 4096
expect 2 'one backend' "$bench" eos --inputs in --outputs out --backend ref --backend ref
expect 1 'the grid is 8 x 8 x 1' "$bench" tke --size 64
mkdir empty
expect 1 empty/a.npy "$bench" matmul --inputs empty --outputs empty
expect 1 absent "$bench" eos --backend ref --backend absent
finish
