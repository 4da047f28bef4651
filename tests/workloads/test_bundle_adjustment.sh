#!/bin/sh
# The program bundle_adjustment, on each CPU backend, against what statistics says of a
# least-squares fit.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"
program=$BUILD/examples/bundle_adjustment

# There are 1,000 measurements with a deviation of half a pixel, and 336 unknowns. In units of the
# variance, the squared error that is left at the minimum is chi-squared with 664 degrees of
# freedom. The fit has taken the other 336 from the true scene's error.
cat >fit.awk <<'AWK'
function check(holds, what) { if (!holds) { print "not so: " what; wrong = 1 } }
function is_chi_squared(x, freedom) { return (x - freedom) ^ 2 < 3 ^ 2 * 2 * freedom }
{ print }
$2 == "reprojection" { squares[$1] = 1000 * ($4 / 0.5) ^ 2; off[$1] = $NF }
$2 == "steps" { steps = $1 }
END {
    check(squares["guess:"] > 1000 * squares["truth:"] && off["guess:"] > 0.2, "the guess is poor")
    check(is_chi_squared(squares["found:"], 664), "the error is at the level of the noise")
    check(is_chi_squared(squares["truth:"] - squares["found:"], 336), "every unknown is fitted")
    # Half a pixel is 0.005 across at the points' distance, and about twice that in depth.
    check(off["found:"] < 0.01, "the points are found")
    # With wrong Jacobians it would creep, or stall.
    check(steps > 1 && steps <= 10, "it converges as Gauss-Newton does")
    exit wrong
}
AWK

for backend in $BACKENDS; do
    expect 0 found env IVYC_BACKEND="$backend" "$program"
    mv output fit
    expect 1 '' grep -i 'nan\|inf' fit
    expect 0 '' awk -f fit.awk fit
done

expect 1 "no backend 'absent'" env IVYC_BACKEND=absent "$program"
finish
