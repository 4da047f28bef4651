"""The layers module, but for dropout. Layouts are changed to PyTorch's and back."""

import math

import torch
import torch.nn.functional as F
from promotion import promoted, real

SAME = 1


def per_axis(values, rank, default):
    return list(values) * (rank // len(values)) if values else list(default)


class Window:
    """Where a window of these sizes goes, from the lists and numbers of a case."""

    def __init__(self, a, sizes, lists, default_strides):
        self.rank = len(sizes)
        self.strides = per_axis(lists[0], self.rank, default_strides)
        self.dilations = per_axis(lists[1], self.rank, [1] * self.rank)
        self.spans = [(k - 1) * d + 1 for k, d in zip(sizes, self.dilations)]
        self.same, self.channels_first = a.n[0] == SAME, a.n[1]
        pads = lists[2]
        if len(pads) != 2 * self.rank:
            pads = [p for p in per_axis(pads, self.rank, [0] * self.rank) for _ in range(2)]
        self.explicit = list(zip(pads[::2], pads[1::2]))

    def pads(self, lengths):
        if not self.same:
            return self.explicit
        totals = [
            max((math.ceil(n / s) - 1) * s + e - n, 0)
            for n, s, e in zip(lengths, self.strides, self.spans)
        ]
        return [(total // 2, total - total // 2) for total in totals]

    def padded(self, x, value=0):
        return F.pad(x, [p for pair in reversed(self.pads(x.shape[2:])) for p in pair], value=value)

    def enter(self, x):
        return x if self.channels_first else x.movedim(-1, 1)

    def leave(self, y):
        return y if self.channels_first else y.movedim(1, -1)


def with_a_channel(x, filters):
    """PyTorch mishandles a convolution with no input channels. One of zeros gives the same sum."""
    if x.shape[1]:
        return x, filters
    return x.sum(1, keepdim=True), filters.sum(-2, keepdim=True)


def convolve(a, x, filters, groups=None):
    w = Window(a, filters.shape[:-2], a.lists, [1] * (filters.ndim - 2))
    x, filters = with_a_channel(w.enter(x), filters)
    weight = filters.movedim((-1, -2), (0, 1)).contiguous()
    function = getattr(F, f"conv{w.rank}d")
    return w.leave(
        function(w.padded(x), weight, None, w.strides, 0, w.dilations, groups or a.n[2] or 1)
    )


def convolve_transposed(a, x, filters):
    w = Window(a, filters.shape[:-2], a.lists, [1] * (filters.ndim - 2))
    x, filters = with_a_channel(w.enter(x), filters)
    groups = a.n[2] or 1
    weight = torch.cat(filters.chunk(groups, -1), -2).movedim((-2, -1), (0, 1)).contiguous()
    function = getattr(F, f"conv_transpose{w.rank}d")
    whole = function(x, weight, None, w.strides, 0, 0, groups, w.dilations)
    lengths = a.lists[3] or [
        n * s if w.same else m - sum(pair)
        for n, s, m, pair in zip(x.shape[2:], w.strides, whole.shape[2:], w.explicit)
    ]
    for axis, ((before, _), length) in enumerate(zip(w.pads(lengths), lengths), 2):
        whole = F.pad(whole.movedim(axis, -1), (0, before + length))
        whole = whole[..., before : before + length].movedim(-1, axis)
    return w.leave(whole)


def pool_window(a, x):
    sizes = per_axis(a.lists[0], x.ndim - 2, ())
    return sizes, Window(a, sizes, a.lists[1:], sizes)


def max_pool(a, x):
    sizes, w = pool_window(a, x)
    function = getattr(F, f"max_pool{w.rank}d")
    y = function(w.padded(w.enter(x).double(), -math.inf), sizes, w.strides, 0, w.dilations)
    return w.leave(y).to(x.dtype)


def avg_pool(a, x):
    sizes, w = pool_window(a, x)
    function = getattr(F, f"avg_pool{w.rank}d")
    y = function(w.padded(w.enter(x)), sizes, w.strides)
    if a.n[2]:
        y = y / function(w.padded(torch.ones_like(w.enter(x))), sizes, w.strides)
    return w.leave(y)


def lstm_update(_, x, h, c, kernel, recurrent, bias):
    batch, steps, width = x.shape[:-2], x.shape[-2], len(recurrent)
    h, c = (x.new_zeros(width) if s is None else s for s in (h, c))
    h, c = (s.expand(*batch, width).reshape(-1, width) for s in (h, c))
    every_h = [x.new_zeros(len(h), 0, width)]
    bias = x.new_zeros(4 * width) if bias is None else bias
    for step in range(steps):
        now = x[..., step, :].reshape(len(h), -1)
        h, c = torch.lstm_cell(now, (h, c), kernel.T, recurrent.T, bias, torch.zeros_like(bias))
        every_h.append(h[:, None])
    return torch.cat(every_h, 1).reshape(*batch, steps, width), c.reshape(*batch, width)


def layer_norm(a, x, weight, bias):
    axes = a.lists[0]
    last = tuple(range(-len(axes), 0))
    x = x.movedim(axes, last)
    y = F.layer_norm(x, x.shape[last[0] :], eps=a.n[0]).movedim(last, axes)
    return y * (1 if weight is None else weight) + (0 if bias is None else bias)


def batch_norm(a, x, mean, variance, weight, bias):
    x, training = x.movedim(a.n[1], 1), bool(a.n[0])
    if training:
        y = F.batch_norm(x, mean, variance, weight, bias, True)
        for place in a.variables:
            a.x[place] = (mean, variance)[place - 1].to(a.torch_dtype)
        return y.movedim(1, a.n[1])
    # PyTorch's own has no gradient by the mean and the variance.
    y = (x.movedim(1, -1) - mean) / (variance + 1e-5).sqrt()
    y = y * (1 if weight is None else weight) + (0 if bias is None else bias)
    return y.movedim(-1, a.n[1])


def attention(a, query, key, value, mask):
    if a.n[0]:
        # PyTorch takes a mask or is_causal, but not both.
        seen = torch.ones(query.shape[-2], key.shape[-2]).tril() != 0
        hidden = False if mask is None or mask.dtype == torch.bool else -math.inf
        mask = seen if mask is None else torch.where(seen, mask, hidden)
    scale = a.n[1] if a.num_numbers > 1 else None
    grouped = key.ndim > 2 and 1 < key.shape[-3] < query.shape[-3]
    return F.scaled_dot_product_attention(query, key, value, mask, scale=scale, enable_gqa=grouped)


def cached_attention(a, query, key, value, mask, length, offset):
    def leading(bound):
        bound = torch.as_tensor(bound)
        return bound.reshape(*bound.shape, *[1] * (query.ndim - bound.ndim))

    places = torch.arange(key.shape[-2])
    seen = torch.ones(query.shape[-2], len(places), dtype=torch.bool)
    if length is not None:
        seen = seen & (places < leading(length))
    if offset is not None:
        seen = seen & (places <= torch.arange(query.shape[-2])[:, None] + leading(offset))
    return attention(a, query, key, value, seen if mask is None else mask.where(seen, -math.inf))


def quantise(a):
    groups = a.x[0].float().unflatten(1, (a.x[0].shape[1] // a.n[0], a.n[0]))
    scales = groups.abs().amax(-1, keepdim=True) / 127
    return [(groups / scales).nan_to_num().round().to(torch.int8).flatten(1), scales[..., 0]]


def quantised_linear(_, x, weight, scales, bias):
    return F.linear(
        x, weight * scales.repeat_interleave(weight.shape[1] // scales.shape[1], 1), bias
    )


REDUCTIONS = ("mean", "sum", "none")


def cross_entropy(a, logits, targets):
    if targets.is_floating_point():
        targets = targets.reshape(-1, logits.shape[-1])
    else:
        # A negative class counts from the end. PyTorch refuses it, or ignores -100.
        targets = targets.reshape(-1) % logits.shape[-1]
    y = F.cross_entropy(logits.reshape(-1, logits.shape[-1]), targets, reduction=REDUCTIONS[a.n[0]])
    return y.reshape(logits.shape[:-1]) if y.ndim else y


def binary_cross_entropy(a, logits, targets):
    return F.binary_cross_entropy_with_logits(logits, targets, reduction=REDUCTIONS[a.n[0]])


def rms_norm(a, x, weight):
    y = x / (x.square().mean(a.lists[0], keepdim=True) + a.n[0]).sqrt()
    return y if weight is None else y * weight


def group_norm(a, x, weight, bias):
    y = F.group_norm(x.movedim(-1, 1).contiguous(), a.n[0], eps=a.n[1]).movedim(1, -1)
    return y * (1 if weight is None else weight) + (0 if bias is None else bias)


DEFINITIONS = {
    "linear": promoted(lambda _, x, weight, bias: F.linear(x, weight, bias)),
    "quantise": quantise,
    "quantised_linear": real(quantised_linear, keep=[1]),
    "cached_attention": real(cached_attention, keep=[3, 4, 5]),
    **{f"conv{n}d": real(convolve) for n in (1, 2, 3)},
    **{f"conv{n}d_transpose": real(convolve_transposed) for n in (1, 2, 3)},
    "depthwise_conv2d": real(lambda a, x, w: convolve(a, x, w[:, :, None], w.shape[-1])),
    "max_pool": promoted(max_pool),
    "avg_pool": real(avg_pool),
    "lstm_update": real(lstm_update),
    "layer_norm": real(layer_norm),
    "batch_norm": real(batch_norm),
    "scaled_dot_product_attention": real(attention, keep=[3]),
    "cross_entropy": real(cross_entropy, keep=[1]),
    "binary_cross_entropy": real(binary_cross_entropy),
    "rms_norm": real(rms_norm),
    "group_norm": real(group_norm),
}
