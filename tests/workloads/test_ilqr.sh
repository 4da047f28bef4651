#!/bin/sh
# The program ilqr, on each CPU backend. Its thrusts are flown again here, in a model of our own.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"
ilqr=$BUILD/examples/ilqr

cat >flight.awk <<'AWK'
function check(holds, what) { if (!holds) { print "not so: " what; wrong = 1 } }

# The state is a position from 1, a quaternion from 4, a velocity from 8 and body rates from 11.
function rate(x, u, d, lift) {
    lift = (u[1] + u[2] + u[3] + u[4]) / 0.5
    d[1] = x[8]; d[2] = x[9]; d[3] = x[10]
    d[4] = -(x[5] * x[11] + x[6] * x[12] + x[7] * x[13]) / 2
    d[5] = (x[4] * x[11] + x[6] * x[13] - x[7] * x[12]) / 2
    d[6] = (x[4] * x[12] + x[7] * x[11] - x[5] * x[13]) / 2
    d[7] = (x[4] * x[13] + x[5] * x[12] - x[6] * x[11]) / 2
    d[8] = lift * 2 * (x[5] * x[7] + x[4] * x[6])
    d[9] = lift * 2 * (x[6] * x[7] - x[4] * x[5])
    d[10] = lift * (1 - 2 * (x[5] ^ 2 + x[6] ^ 2)) - 9.81
    d[11] = (0.175 * (u[2] - u[4]) - (0.004 - 0.0023) * x[12] * x[13]) / 0.0023
    d[12] = (0.175 * (u[3] - u[1]) + (0.004 - 0.0023) * x[11] * x[13]) / 0.0023
    d[13] = 0.0245 * (u[1] - u[2] + u[3] - u[4]) / 0.004
}

function rate_ahead(u, slope, time, d, i, y) {
    for (i = 1; i <= 13; i++) y[i] = state[i] + time * slope[i]
    rate(y, u, d)
}

function squared_miss(i, total) {
    for (i = 1; i <= 13; i++) total += (state[i] - goal[i]) ^ 2
    return total
}

# Gives the cost, and leaves the last state in `state`.
function fly(t, i, u, k1, k2, k3, k4, cost) {
    for (i = 1; i <= 13; i++) state[i] = i == 4
    for (t = 1; t <= knots; t++) {
        cost += 0.1 * squared_miss()
        for (i = 1; i <= 4; i++) { u[i] = thrust[t, i]; cost += (u[i] - 0.5 * 9.81 / 4) ^ 2 }
        rate(state, u, k1)
        rate_ahead(u, k1, 0.01, k2); rate_ahead(u, k2, 0.01, k3); rate_ahead(u, k3, 0.02, k4)
        for (i = 1; i <= 13; i++) state[i] += 0.02 / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i])
    }
    return cost + 10000 * squared_miss()
}

function slope_by(t, i, kept, ahead, behind) {
    kept = thrust[t, i]
    thrust[t, i] = kept + 1e-6; ahead = fly()
    thrust[t, i] = kept - 1e-6; behind = fly()
    thrust[t, i] = kept
    return (ahead - behind) / 2e-6
}

BEGIN { split("2 -1 1 1 0 0 0 0 0 0 0 0 0", goal) }
$1 == "thrusts" { knots++; for (i = 1; i <= 4; i++) thrust[knots, i] = $(1 + i); next }
$1 == "iteration" { check(!iterations++ || $4 <= claimed, "the cost falls"); claimed = $4 }
$1 == "ends" { for (i = 1; i <= 3; i++) end[i] = $(2 + i) }
{ print }
END {
    check(knots == 100 && iterations > 2 && iterations < 30, "it converges")
    check((fly() - claimed) ^ 2 < 1e-6 ^ 2, "the flight costs what was printed")
    check(squared_miss() < 0.01 ^ 2, "it ends level and at rest at the goal")
    for (i = 1; i <= 3; i++) check((state[i] - end[i]) ^ 2 < 0.001 ^ 2, "it ends where it says")
    # Feedback reaches the goal even with wrong Jacobians. Only right ones lead to a minimum.
    for (t = 1; t <= knots; t += 9) check(slope_by(t, t % 4 + 1) ^ 2 < 0.001 ^ 2, "a minimum at " t)
    exit wrong
}
AWK

for backend in $BACKENDS; do
    expect 0 'ends at' env IVYC_BACKEND="$backend" "$ilqr" --thrusts
    mv output flight
    expect 1 '' grep -i 'nan\|inf' flight
    expect 0 '' awk -f flight.awk flight
done

expect 2 Usage "$ilqr" --fast
expect 1 "no backend 'absent'" env IVYC_BACKEND=absent "$ilqr"
finish
