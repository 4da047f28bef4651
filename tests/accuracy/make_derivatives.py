"""Writes the table that test_derivatives.c reads. It needs mpmath.

    make_derivatives.py [POINTS] > derivatives.txt

A line with a name starts a function. Each line under it has an operand and the first and second
derivatives there; or for two operands a and b, the derivatives by a, b, aa, ab and bb. They are
central differences of the function's definition, in enough bits to cover float64's whole range.
"""

import math
import random
import struct
import sys

from mpmath import mp, mpf

mp.prec = 5000


def sigmoid(x):
    return 1 / (1 + mp.exp(-x))


def normal_share(x):
    # mpmath is slow far out, where the tail is below anything that float64 holds.
    return mp.erfc(-x / mp.sqrt(2)) / 2 if abs(x) < 50 else mpf(x > 0)


EVERYWHERE = (-math.inf, math.inf)
POSITIVE = (0, math.inf)
OF_ONE = {
    "neg": (lambda x: -x, EVERYWHERE),
    "square": (lambda x: x * x, EVERYWHERE),
    "abs": (abs, EVERYWHERE),
    "relu": (lambda x: max(x, 0), EVERYWHERE),
    "sqrt": (mp.sqrt, POSITIVE),
    "exp": (mp.exp, (-800, 800)),
    "expm1": (mp.expm1, (-800, 800)),
    "log": (mp.log, POSITIVE),
    "log1p": (mp.log1p, (-1, math.inf)),
    "erf": (lambda x: 2 * normal_share(x * mp.sqrt(2)) - 1, EVERYWHERE),
    "sin": (mp.sin, EVERYWHERE),
    "cos": (mp.cos, EVERYWHERE),
    "tan": (mp.tan, EVERYWHERE),
    "asin": (mp.asin, (-1, 1)),
    "acos": (mp.acos, (-1, 1)),
    "atan": (mp.atan, EVERYWHERE),
    "sinh": (mp.sinh, (-800, 800)),
    "cosh": (mp.cosh, (-800, 800)),
    "tanh": (mp.tanh, EVERYWHERE),
    "asinh": (mp.asinh, EVERYWHERE),
    "acosh": (mp.acosh, (1, math.inf)),
    "atanh": (mp.atanh, (-1, 1)),
    "leaky_relu": (lambda x: x if x > 0 else x / 4, EVERYWHERE),
    "sigmoid": (sigmoid, EVERYWHERE),
    "softplus": (lambda x: max(x, 0) + mp.log1p(mp.exp(-abs(x))), EVERYWHERE),
    "gelu": (lambda x: x * normal_share(x), EVERYWHERE),
    "silu": (lambda x: x * sigmoid(x), EVERYWHERE),
}
OF_TWO = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "floormod": lambda a, b: a - mp.floor(a / b) * b,
    "minimum": min,
    "maximum": max,
    "pow": mp.power,
    "atan2": mp.atan2,
}
PIECEWISE_LINEAR = {"neg", "abs", "relu", "leaky_relu", "add", "sub", "minimum", "maximum"}


def single(x):
    return struct.unpack("f", struct.pack("f", x))[0]


def signed(rng, x):
    return rng.choice((-1, 1)) * x


def any_operand(rng):
    """Most are float32 values: of any size, where functions saturate, or next to 1."""
    kind = rng.random()
    if kind < 0.1:
        return signed(rng, 10 ** rng.uniform(-307, 308))
    if kind < 0.4:
        return signed(rng, single(10 ** rng.uniform(-37.9, 38.5)))
    if kind < 0.85:
        return signed(rng, single(10 ** rng.uniform(-1, 2.1)))
    return signed(rng, single(1 + signed(rng, 10 ** rng.uniform(-7, -1))))


def operands_of_one(rng, domain, count):
    marks = [single(x) for x in (-3e38, -7, -1e-30, 1e-4, 0.5, 10, 18, 1024, 3e20, 3e38)]
    found = [x for x in marks if domain[0] < x < domain[1]]
    while len(found) < count:
        x = any_operand(rng)
        if domain[0] < x < domain[1]:
            found.append(x)
    return sorted(set(found))


def operands_of_two(rng, name):
    while True:
        a, b = any_operand(rng), any_operand(rng)
        if name == "pow":
            a = abs(a)
            if abs(b * math.log(a)) > 700:
                continue
        if name == "floormod" and (abs(a / b) > 1e6 or math.fmod(a, b) == 0):
            continue
        if a != b:
            return a, b


def step_for(x):
    return min(abs(mpf(x)), 1) * mpf(2) ** -120


def differences(f, x):
    h = step_for(x)
    before, here, after = f(x - h), f(x), f(x + h)
    return (after - before) / (2 * h), (after - 2 * here + before) / (h * h)


def differences_of_two(f, a, b):
    by_a, by_aa = differences(lambda x: f(x, b), a)
    by_b, by_bb = differences(lambda x: f(a, x), b)
    by_ab = differences(lambda y: differences(lambda x: f(x, y), a)[0], b)[0]
    return by_a, by_b, by_aa, by_ab, by_bb


def write_row(operands, derivatives):
    exact = [x.hex().replace("0000000p", "p") for x in operands]
    print(*exact, *(f"{float(d):.13g}" for d in derivatives))


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 60
    rng = random.Random(1)
    for name, (f, domain) in OF_ONE.items():
        print(name)
        for x in operands_of_one(rng, domain, 12 if name in PIECEWISE_LINEAR else count):
            write_row([x], differences(f, mpf(x)))
    for name, f in OF_TWO.items():
        print(name)
        for _ in range(12 if name in PIECEWISE_LINEAR else 2 * count):
            a, b = operands_of_two(rng, name)
            write_row([a, b], differences_of_two(f, mpf(a), mpf(b)))


main()
