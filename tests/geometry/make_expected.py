#!/usr/bin/env python3
"""Prints expected.txt: values and derivatives from mpmath at the hard angles. It needs SciPy too,
which must agree with each rotation.

A line has a function, an order of axes or "-", and the angle. Then come the first operand, its
first and second derivatives along a curve, and the same three for the result. Each is a count and
numbers.
"""

import mpmath as mp
import numpy as np
from scipy.spatial.transform import Rotation

mp.mp.dps = 120
STEP = mp.mpf(10) ** -35
# The series give way to closed forms at about 0.25 and 1.
ANGLES = [0, 1e-20, 1e-4, 0.24, 0.26, 0.99, 1.01, 2.5, np.pi - 1e-5]
AXIS = mp.matrix([2, -6, 3]) / 7
DRIFT = [0.3, 0.5, -0.7, 0.4, -0.2, 0.6]
MOVE = [0.8, -1.1, 0.5]


def skew(v):
    return mp.matrix([[0, -v[2], v[1]], [v[2], 0, -v[0]], [-v[1], v[0], 0]])


def flat(m):
    return [m[i, j] for i in range(m.rows) for j in range(m.cols)]


def matrix(v):
    return flat(mp.expm(skew(v)))


def quaternion(v, length=1):
    half = mp.norm(mp.matrix(v)) / 2
    return [length * x for x in (*(x * mp.sinc(half) / 2 for x in v), mp.cos(half))]


def pose(twist):
    generator = mp.zeros(4)
    generator[:3, :3], generator[:3, 3] = skew(twist[3:]), mp.matrix(twist[:3])
    return flat(mp.expm(generator))


def euler_matrix(order, angles):
    m = mp.eye(3)
    for letter, angle in zip(order, angles):
        turn = mp.expm(skew([angle * (letter.lower() == axis) for axis in "xyz"]))
        m = m * turn if letter.isupper() else turn * m
    return flat(m)


def stretched(v, t):
    """A matrix whose nearest rotation is that of v. At t = 0 its singular values are all 2."""
    stretch = 2 * mp.eye(3) + t * mp.matrix([[1, 2, 3], [2, -1, 0.5], [3, 0.5, 2]])
    return flat(mp.expm(skew(v)) * stretch)


def along(start, t):
    return [x + t * d for x, d in zip(start, DRIFT)]


def jet(curve):
    before, at, after = (mp.matrix(curve(t * STEP)) for t in (-1, 0, 1))
    parts = at, (after - before) / (2 * STEP), (after - 2 * at + before) / STEP**2
    return [[float(mp.chop(x, 1e-45)) for x in part] for part in parts]


def show(name, order, angle, operand, result):
    parts = [*jet(operand), *jet(result)]
    print(name, order, repr(angle), *(x for part in parts for x in (len(part), *map(repr, part))))


def show_rotations(angle):
    start = list(AXIS * angle)
    forms = {
        "rotation_vector": lambda t: along(start, t),
        "quaternion": lambda t: quaternion(along(start, t)),
        "matrix": lambda t: matrix(along(start, t)),
    }
    rotation = Rotation.from_rotvec(jet(forms["rotation_vector"])[0])
    assert np.allclose(jet(forms["quaternion"])[0], rotation.as_quat(), 1e-13, 1e-30)
    assert np.allclose(jet(forms["matrix"])[0], rotation.as_matrix().ravel(), 1e-13, 1e-30)
    operands = {**forms, "quaternion": lambda t: quaternion(along(start, t), t - 3)}
    for source, operand in operands.items():
        for target, result in forms.items():
            if source != target:
                show(f"{source}_to_{target}", "-", angle, operand, result)
    show("nearest_rotation", "-", 1, lambda t: stretched(along(start, t), t), forms["matrix"])

    def twist(t):
        return along([*MOVE, *start], t)

    show("pose_exp", "-", angle, twist, lambda t: pose(twist(t)))
    show("pose_log", "-", angle, lambda t: pose(twist(t)), twist)
    # The test's second operand is the identity, and its fraction is a quarter.
    show(
        "quaternion_slerp",
        "-",
        angle,
        lambda t: quaternion(along(start, t), 3 + t),
        lambda t: quaternion([0.75 * x for x in along(start, t)]),
    )


def show_euler(order, start, angle):
    def angles(t):
        return along([mp.mpf(x) for x in start], t)

    def turned(t):
        return euler_matrix(order, angles(t))

    assert np.allclose(jet(turned)[0], Rotation.from_euler(order, start).as_matrix().ravel())
    show("euler_to_matrix", order, angle, angles, turned)
    show("matrix_to_euler", order, angle, turned, angles)


def main():
    for angle in ANGLES:
        show_rotations(angle)
    for angle in ANGLES[:3]:
        show_euler("ZYX", [angle, -angle / 2, angle / 3], angle)
    show_euler("xzy", [np.pi - 1e-5, 0.7, 1e-5 - np.pi], 1)
    show_euler("YXY", [-2, 1.2, 0.4], 1)


if __name__ == "__main__":
    main()
