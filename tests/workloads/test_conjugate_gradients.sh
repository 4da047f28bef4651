#!/bin/sh
# The program conjugate_gradients, on each CPU backend, against Gaussian elimination and central
# differences of that.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"
program=$BUILD/examples/conjugate_gradients

cat >plate.awk <<'AWK'
function check(holds, what) { if (!holds) { print "not so: " what; wrong = 1 } }
function is_near(got, wanted, tolerance) { return (got - wanted) ^ 2 < tolerance ^ 2 }

# Gives the sum of squares, and leaves the temperatures in u. The matrix is symmetric and banded,
# so only the 17 entries of a row from its diagonal are kept: that d places along is at 17 * row + d.
function solve(a, b, c, d, e, factor, total) {
    for (c = 0; c < 256; c++) {
        a[17 * c] = 4 + cooling[c]; a[17 * c + 1] = -(c % 16 < 15); a[17 * c + 16] = -(c < 240)
        b[c] = heating[c]
    }
    for (c = 0; c < 256; c++) for (d = 1; d <= 16; d++) {
        factor = a[17 * c + d] / a[17 * c]
        for (e = d; e <= 16; e++) a[17 * (c + d) + e - d] -= factor * a[17 * c + e]
        b[c + d] -= factor * b[c]
    }
    for (c = 255; c >= 0; c--) {
        for (d = 1; d <= 16; d++) b[c] -= a[17 * c + d] * u[c + d]
        u[c] = b[c] / a[17 * c]
        total += u[c] ^ 2
    }
    return total
}

function slope(field, cell, kept, ahead, behind) {
    kept = field[cell]
    field[cell] = kept + 1e-5; ahead = solve()
    field[cell] = kept - 1e-5; behind = solve()
    field[cell] = kept
    return (ahead - behind) / 2e-5
}

BEGIN {
    for (i = 0; i < 16; i++) for (j = 0; j < 16; j++) {
        cooling[16 * i + j] = 0.02 * i
        heating[16 * i + j] = exp(-((i - 4) ^ 2 + (j - 10) ^ 2) / 8)
    }
    squares = solve()
    for (cell in u) temperature[cell] = u[cell]
}
{ print }
# The eigenvalues lie between 0.068 and 8.3, so the textbook bound for a residual of 1e-10 is 144
# steps. The program would allow 1,000.
$2 == "steps:" { stopped = $1 > 0 && $1 <= 144; check(is_near($NF, squares, 1e-7), "the sum") }
NR > 2 {
    cells++; cell = 16 * $1 + $2
    check(is_near($3, temperature[cell], 1e-8), "the temperature")
    check(is_near($4, slope(cooling, cell), 1e-6), "the gradient by the cooling")
    check(is_near($5, slope(heating, cell), 1e-6), "the gradient by the heating")
}
END { check(stopped && cells == 4, "it stops on its tolerance, and shows four cells"); exit wrong }
AWK

for backend in $BACKENDS; do
    expect 0 steps env IVYC_BACKEND="$backend" "$program"
    mv output plate
    expect 1 '' grep -i 'nan\|inf' plate
    expect 0 '' awk -f plate.awk plate
done

expect 1 "no backend 'absent'" env IVYC_BACKEND=absent "$program"
finish
