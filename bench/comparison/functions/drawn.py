"""Shapes that are drawn from a seed, so that tuning cannot fit a list."""

import math
import random

from .work import Form, Peers, Work, both, peers

NOMINAL_SIDES = (10, 100, 1000)
GROUP = "drawn shapes"

# The shortest and longest rows of each kind of matrix.
ROW_LENGTHS = ((2, 8), (9, 40), (41, 300), (301, 3000))
SOFTMAX = "(e := np.exp(x - x.max({0}, keepdims=True))) / e.sum({0}, keepdims=True)"

# Each function's arguments after its tensor, and its forms. {0} is the axis.
ALONG_AN_AXIS = {
    "reduce_sum": (" ({0}) 0", "x.sum({0})", "x.sum({0})"),
    "reduce_max": (" ({0}) 0", "x.max({0})", "x.amax({0})"),
    "reduce_var": (" ({0}) 0", "x.var({0})", "x.var({0}, correction=0)"),
    "argmax": (" {0}", "x.argmax({0})", "x.argmax({0})"),
    "cumsum": (" {0}", "x.cumsum({0})", "x.cumsum({0})"),
    "cumprod": (":0.999:1.001 {0}", "x.cumprod({0})", "x.cumprod({0})"),
    "softmax": (" {0}", SOFTMAX, "x.softmax({0})"),
}


def _between(rng: random.Random, least: float, most: float) -> int:
    """Each doubling is as likely as any other."""
    return round(math.exp(rng.uniform(math.log(least), math.log(most))))


def drawn_dims(seed: int) -> list[int]:
    """They are squares, since some functions take a square matrix of DIM elements."""
    rng = random.Random(seed)
    return [_between(rng, 0.88 * side, 1.14 * side) ** 2 for side in NOMINAL_SIDES]


def _work(title: str, arguments: str, forms: Peers, form: str = "plain") -> Work:
    return Work(title, GROUP, title.split()[0], arguments, forms, form)


def _on_a_matrix(rows: int, columns: int) -> list[Work]:
    shape, x = f"{rows}x{columns}", f"x[{rows},{columns}]"
    listed = [
        _work(
            f"{name} {shape} over {axis}",
            x + rest.format(axis),
            peers(numpy.format(axis), pytorch.format(axis)),
        )
        for name, (rest, numpy, pytorch) in ALONG_AN_AXIS.items()
        for axis in (0, 1)
    ]
    joined = peers("np.concatenate((x, y), 1)", "torch.cat((x, y), 1)")
    ordered = peers("np.sort(x, 1)", Form("x.sort(1)", result="r.values"))
    return [
        *listed,
        _work(f"add a row to {shape}", f"{x} x[{columns}]", both("x + y")),
        _work(f"mul {shape} by a column", f"{x} x[{rows},1]", both("x * y")),
        _work(
            f"reshape {shape} transposed",
            f"{x} (-1)",
            both("x.reshape(-1)", "x = x.T"),
            "transposed",
        ),
        _work(f"concatenate {shape} over 1", f"2*{x} 1", joined),
        _work(f"sort {shape} over 1", f"{x} 1", ordered),
        _work(f"matmul {shape} by a vector", f"{x} x[{columns}]", both("x @ y")),
    ]


def _on_a_batch(rng: random.Random, least_side: int, most_side: int) -> list[Work]:
    m, k, n = (_between(rng, least_side, most_side) for _ in range(3))
    count = max(1, _between(rng, 30_000, 500_000) // (n * n))
    squares = f"[{count},{n},{n}]"
    operands = {
        "inv": (f"w{squares}", "(x)"),
        "det": (f"w{squares}", "(x)"),
        "cholesky": (f"p{squares}", "(x)"),
        "solve": (f"w{squares} x[{count},{n},{k}]", "(x, y)"),
    }
    product = f"x[{count},{m},{k}] x[{count},{k},{n}]"
    return [
        _work(f"matmul {count} of {m}x{k} by {k}x{n}", product, both("x @ y")),
        *(
            _work(
                f"{name} {count} of {n}x{n}",
                arguments,
                peers(f"np.linalg.{name}{call}", f"torch.linalg.{name}{call}"),
            )
            for name, (arguments, call) in operands.items()
        ),
    ]


def drawn_work(seed: int) -> list[Work]:
    rng, listed = random.Random(seed), []
    for lengths in ROW_LENGTHS:
        columns = _between(rng, *lengths)
        listed += _on_a_matrix(_between(rng, 100_000, 2_000_000) // columns, columns)
    for sides in ((3, 4), (5, 12), (13, 40)):
        listed += _on_a_batch(rng, *sides)
    for _ in range(4):
        m, k, n = (_between(rng, 8, 1500) for _ in range(3))
        product = f"x[{m},{k}] x[{k},{n}]"
        listed.append(_work(f"matmul {m}x{k} by {k}x{n}", product, both("x @ y")))
    return listed
