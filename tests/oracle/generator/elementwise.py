"""The math, logic, reductions and activations modules, and the elementwise part of general."""

import math
from itertools import accumulate

import numpy as np
import torch
import torch.nn.functional as F
from promotion import promoted, real, without_bool


def plain(function):
    return lambda _, *xs: function(*xs)


def dividing(function):
    def divide(_, x, y):
        if x.is_floating_point():
            return function(x, y)
        # PyTorch raises on an integer 0 and can trap on -1. Here they give 0 and wrap.
        by_minus_one = (y < 0) & (y == -1)
        result = function(x, torch.where((y == 0) | by_minus_one, 1, y))
        return torch.where(y == 0, 0, torch.where(by_minus_one, -result, result))

    return divide


def floor_div(x, y):
    # torch.floor_divide is the same, but has no derivative.
    return torch.div(x, y, rounding_mode="floor")


def sign(_, x):
    # PyTorch gives 0 for NaN, and NumPy NaN.
    return torch.where(x.isnan(), x.detach(), x.sign())


def cumprod(a, x):
    if x.isfinite().all():
        return x.cumprod(a.n[0])
    # PyTorch's gradient divides by x, and gives NaN at infinity where the slope is finite.
    return torch.stack(list(accumulate(x.unbind(a.n[0]), torch.mul)), a.n[0])


def variance(x, axes, correction, keepdim):
    # Where the variance is NaN, so is its gradient. PyTorch gives some infinities.
    finite = x.isfinite().all(axes, keepdim=True)
    return torch.var(
        x * torch.where(finite, 1, math.nan), axes, correction=correction, keepdim=keepdim
    )


def softplus(_, x):
    # PyTorch gives x itself above a threshold of 20, which is 2e-9 short.
    return F.softplus(x, threshold=700)


def reduction(function):
    def reduce(a, x):
        axes = tuple(range(x.ndim)) if a.lists[0] is None else a.lists[0]
        if axes:
            return function(a, x, axes, bool(a.n[0]))
        # An empty list reduces nothing, as in NumPy. PyTorch would reduce everything.
        return function(a, x[None], (0,), False)

    return reduce


def product(_, x, axes, keepdims):
    for axis in axes:
        x = x.prod(axis, keepdim=True)
    return x if keepdims else x.squeeze(axes)


def over_axes(function):
    return reduction(lambda _, x, axes, keepdims: function(x, axes, keepdims))


def spread(function):
    return reduction(lambda a, x, axes, keep: function(x, axes, correction=a.n[1], keepdim=keep))


def gelu(_, x):
    # The header's formula gives the limit at infinity, where PyTorch's vector code gives NaN.
    return torch.where(x == math.inf, x, F.gelu(x))


def rounding(function):
    return promoted(lambda _, x: without_bool(function, x))


def namesake(name):
    """The definition of a function that has no other: PyTorch's of the same name, on the operands.
    If PyTorch's gives floats for integers, integers are converted first."""
    function = getattr(torch, name, None) or getattr(F, name)

    def definition(a):
        try:
            needs_floats = function(*(torch.tensor(1) for _ in a.x)).is_floating_point()
        except RuntimeError:
            needs_floats = True
        return promoted(plain(function), needs_floats)(a)

    return definition


def hypot(_, x, y):
    # At the origin PyTorch's gradient is NaN, and ours 0.
    origin = (x == 0) & (y == 0)
    return torch.where(origin, 0, torch.hypot(torch.where(origin, 1, x), y))


def shift(function):
    # PyTorch's vector code and its scalar code differ for a count that is out of range.
    return promoted(lambda _, x, y: torch.tensor(function(x.numpy(), y.numpy())))


DEFINITIONS = {
    **{name: rounding(getattr(torch, name)) for name in ("round", "floor", "ceil", "abs")},
    "equal": promoted(plain(torch.eq)),
    "floor_div": promoted(dividing(floor_div)),
    "floormod": promoted(dividing(torch.remainder)),
    "sign": promoted(sign),
    "clip": promoted(plain(torch.clamp)),
    "allclose": real(lambda a, x, y: torch.isclose(x, y, a.n[0], a.n[1]).all()),
    "reduce_sum": promoted(over_axes(torch.sum)),
    "reduce_prod": promoted(reduction(product)),
    # PyTorch refuses integers in these three, and NumPy gives float64. Here they give float32.
    "reduce_mean": real(over_axes(torch.mean)),
    "reduce_var": real(spread(variance)),
    "reduce_std": real(spread(torch.std)),
    "reduce_min": promoted(over_axes(torch.amin)),
    "reduce_max": promoted(over_axes(torch.amax)),
    "reduce_all": lambda a: over_axes(torch.all)(a, a.x[0] != 0),
    "reduce_any": lambda a: over_axes(torch.any)(a, a.x[0] != 0),
    "cumsum": promoted(lambda a, x: x.cumsum(a.n[0])),
    "cumprod": promoted(cumprod),
    "leaky_relu": real(lambda a, x: F.leaky_relu(x, a.n[0])),
    "softplus": real(softplus),
    "gelu": real(gelu),
    "softmax": real(lambda a, x: x.softmax(a.n[0])),
    "log_softmax": real(lambda a, x: x.log_softmax(a.n[0])),
    "hypot": real(hypot),
    "shift_left": shift(np.left_shift),
    "shift_right": shift(np.right_shift),
    "elu": real(lambda a, x: F.elu(x, a.n[0])),
    "logsumexp": real(over_axes(torch.logsumexp)),
}
