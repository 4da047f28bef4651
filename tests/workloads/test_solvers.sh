#!/bin/sh
# The programs camera_pose, copy_transformer, flow and heat, on each CPU backend, against answers
# that are worked out elsewhere.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"
examples=$BUILD/examples

# The program turns by this vector and stands at this place. The quaternion gives the same rotation
# as its formula does. A thousandth of a radian is a sixteenth of a pixel.
cat >pose.awk <<'AWK'
BEGIN {
    split("0.05 -0.08 0.1", turn); split("0.15 -0.1 -0.2", place)
    angle = sqrt(turn[1] ^ 2 + turn[2] ^ 2 + turn[3] ^ 2)
    w = cos(angle / 2)
    for (i = 1; i <= 3; i++) q[i] = turn[i] * sin(angle / 2) / angle
}
$1 == "found" {
    i = ++rows; j = i % 3 + 1; k = j % 3 + 1
    error += ($(1 + i) - (1 - 2 * q[j] ^ 2 - 2 * q[k] ^ 2)) ^ 2
    error += ($(1 + j) - 2 * (q[i] * q[j] - w * q[k])) ^ 2
    error += ($(1 + k) - 2 * (q[i] * q[k] + w * q[j])) ^ 2
    error += ($6 - place[i]) ^ 2
}
{ print }
END { exit !(rows == 3 && sqrt(error) < 0.001) }
AWK

# The first loss is no better than a guess, and each sequence shown has its digits twice.
cat >copies.awk <<'AWK'
{ print }
/^step  0/ { guessed = $4 > log(10) - 0.1 }
/^ ?\[/ {
    gsub(/[^0-9]+/, " ")
    shown += NF == 13 && $7 == 10 && $1 $2 $3 $4 $5 $6 == $8 $9 $10 $11 $12 $13
}
END { exit !(guessed && shown == 3) }
AWK

# Each step multiplies a mode by a known factor, so the scheme's own error is known to every digit.
cat >heat.awk <<'AWK'
function excess(m, n, cells, factor) {
    factor = 1 - 0.8 * (sin(m * pi / cells / 2) ^ 2 + sin(n * pi / cells / 2) ^ 2)
    return factor ^ (cells * cells / 20) - exp(-(m * m + n * n) * pi * pi / 100)
}
BEGIN {
    pi = atan2(0, -1)
    for (cells = 20; cells <= 80; cells *= 2) {
        slow = excess(1, 1, cells); fast = excess(3, 2, cells); largest = 0
        for (i = 0; i < cells; i++) for (j = 0; j < cells; j++) {
            x = pi * i / cells; y = pi * j / cells
            error = slow * sin(x) * sin(y) + fast * sin(3 * x) * sin(2 * y)
            if (error ^ 2 > largest) largest = error ^ 2
        }
        printf "%d cells a side: largest error %.6e\n", cells, sqrt(largest)
    }
}
AWK
awk -f heat.awk >heat.expected

for backend in $BACKENDS; do
    export IVYC_BACKEND="$backend"
    expect 0 found "$examples/camera_pose"
    mv output pose
    expect 1 '' grep -i 'nan\|inf' pose
    expect 0 '' awk -f pose.awk pose

    expect 0 'copied 100 of 100 fresh' "$examples/copy_transformer"
    mv output copies
    expect 0 '' awk -f copies.awk copies

    # These figures are from the same scheme in NumPy, with complex transforms.
    expect 0 'from 47.97239651 to 6.21981689' "$examples/flow" flow.ppm 20
    expect 0 '' test "$(head -n 3 flow.ppm | xargs) $(wc -c <flow.ppm)" = 'P6 20 20 255 1213'

    expect 0 '80 cells' "$examples/heat"
    mv output heat
    expect 0 '' diff heat.expected heat
done

for program in camera_pose copy_transformer heat; do
    expect 1 "no backend 'absent'" env IVYC_BACKEND=absent "$examples/$program"
done
expect 1 'cannot write absent/flow.ppm' "$examples/flow" absent/flow.ppm 8
expect 2 usage "$examples/flow" flow.ppm 12x
finish
