"""The transforms, applied to the callbacks of tools/cases/transforms.c."""

import math

import draws
import torch
from promotion import real
from torch.autograd import functional


def scaled_sine(x, y):
    return x.sin() * y


def filled(like, value):
    """A tangent or cotangent, which may be a scalar or absent."""
    return torch.zeros_like(like) + (0 if value is None else value)


def vjp(_, x, y, cotangent):
    output, pull_back = torch.func.vjp(scaled_sine, x, y)
    return output, *pull_back(filled(output, cotangent))


def jvp(_, x, y, *tangents):
    return torch.func.jvp(scaled_sine, (x, y), tuple(map(filled, (x, y), tangents)))


def derivatives(function, x, y):
    """By x and by y. PyTorch cannot make a Jacobian that has no rows."""
    output = function(x, y)
    if output.numel() == 0:
        return [output.new_zeros(output.shape + each.shape) for each in (x, y)]
    return functional.jacobian(function, (x, y), create_graph=True)


def jacobian(a, x, y):
    blocks = derivatives(scaled_sine, x, y)
    return scaled_sine(x, y), *(blocks[i] for i in a.lists[0])


def hessian(a, x, y):
    def value(x, y):
        return (x * y).sin().sum()

    def rows(i):
        return derivatives(lambda x, y: derivatives(value, x, y)[i], x, y)

    by, grads = a.lists[0], derivatives(value, x, y)
    return value(x, y), *(grads[i] for i in by), *(rows(i)[j] for i in by for j in by)


def stacked(rows, shape):
    return torch.stack(rows) if rows else torch.zeros(0, *shape, dtype=torch.float64)


def draw_for_each(a, examples, shape):
    """Each example's draw starts at a new block of the stream."""
    limit, count = int(a.n[0]), math.prod(shape)
    per_block = 1 if limit > 2**24 else 4 if limit == 0 and a.dtype == "float32" else 2
    padded = examples, math.ceil(count / per_block) * per_block
    rows = draws.integers(0, limit, padded) if limit else draws.uniform(0, 1, padded, a.dtype)
    return torch.tensor(rows[:, :count]).reshape(examples, *shape)


def vmap(a, *xs):
    mapped = a.lists[0]
    examples = len(xs[mapped[0]])
    shapes = [x.shape[1:] if i in mapped else x.shape for i, x in enumerate(xs)]
    rows = [
        scaled_sine(*(x[example] if i in mapped else x for i, x in enumerate(xs)))
        for example in range(examples)
    ]
    return stacked(rows, torch.broadcast_shapes(*shapes)), draw_for_each(a, examples, shapes[0])


def scan(a, state, xs):
    rows = [None] * len(xs)
    for step in range(len(xs))[:: -1 if a.n[0] else 1]:
        state, rows[step] = state.sin() + xs[step], state * xs[step]
    return state, stacked(rows, state.shape)


def while_loop(a, state, row, table):
    for _ in range(a.n[0]):
        if row < len(table):
            state, row = state.sin() + table[row], row + 1
    return state, row


DEFINITIONS = {
    "vjp": real(vjp),
    "jvp": real(jvp),
    "jacobian": real(jacobian),
    "hessian": real(hessian),
    "vmap": real(vmap),
    "scan": real(scan),
    "while_loop": real(while_loop, keep=[1]),
    "cond": real(lambda _, sign, x, y: scaled_sine(x, y) if sign > 0 else x - y, keep=[0]),
    "custom_gradient": real(lambda _, x, y: scaled_sine(x, y)),
    "recompute": real(lambda _, x, y: scaled_sine(x, y)),
    "external": lambda a: a.x[0].square(),
    "precompute": lambda a: a.x[0].square(),
}
