"""The random module and dropout. Philox and the scaling are those of backend.h. How the other
functions spend uniform numbers is libivyc's choice, restated here; test_distributions.c checks
that the choices are sound."""

import math

import numpy as np
import torch
from promotion import real

SEED = 0x0123456789ABCDEF  # ORACLE_SEED
WORD = 2**32 - 1


def philox(key, counter):
    """Philox4x32-10, with the key, the counter and the result each as one number."""
    k0, k1 = key & WORD, key >> 32
    c0, c1, c2, c3 = (counter >> shift & WORD for shift in (0, 32, 64, 96))
    for _ in range(10):
        p, q = 0xD2511F53 * c0, 0xCD9E8D57 * c2
        c0, c1, c2, c3 = q >> 32 ^ c1 ^ k0, q & WORD, p >> 32 ^ c3 ^ k1, p & WORD
        k0, k1 = k0 + 0x9E3779B9 & WORD, k1 + 0xBB67AE85 & WORD
    return c0 | c1 << 32 | c2 << 64 | c3 << 96


assert philox(0, 0) == 0x9B00DBD8_BC57AC4C_E169C58D_6627E8D5, "Random123's first vector"


def fields(count, width):
    """The start of the seed's stream, cut into numbers of `width` bits."""
    places = (divmod(i * width, 128) for i in range(count))
    return [philox(SEED, block) >> shift & 2**width - 1 for block, shift in places]


def uniform(low, high, shape, dtype):
    kind = np.dtype(dtype).type
    width, kept = (32, 24) if dtype == "float32" else (64, 53)
    u = np.array([(f >> width - kept) / 2**kept for f in fields(math.prod(shape), width)], kind)
    least, top = kind(low), kind(high)
    if float(least) < low:
        least = np.nextafter(least, kind(np.inf))
    if float(top) >= high:
        top = np.nextafter(top, kind(-np.inf))
    return np.minimum(least + u * kind(high - low), top).reshape(shape)


def integers(low, high, shape, first=0):
    bits = 64 if high - low <= 2**24 and low >= -(2**31) and high < 2**31 else 128
    values = [low + (f * (high - low) >> bits) for f in fields(first + math.prod(shape), bits)]
    return np.array(values[first:], np.int64).reshape(shape)


def random_normal(a):
    count = math.prod(a.lists[0])
    u, v = uniform(0, 1, (2, (count + 1) // 2), a.dtype).astype(float)
    points = np.sqrt(-2 * np.log1p(-u)) * np.exp(2j * np.pi * v)
    values = a.n[0] + a.n[1] * np.concatenate([points.real, points.imag])[:count]
    return torch.tensor(values.astype(a.dtype).reshape(a.lists[0]))


def shuffle(a):
    keys = integers(-(2**63), 2**63 - 1, a.x[0].shape[:1])
    return a.x[0][torch.tensor(keys.argsort(kind="stable"))]


def multinomial(a):
    weights, count = a.x[0].detach().double().numpy(), a.n[0]
    if not a.n[1]:
        waits = -np.log(uniform(2.0**-60, 1, weights.shape, "float64")) / weights
        return torch.tensor(waits.argsort(kind="stable")[..., :count])
    shares = weights.cumsum(-1) / weights.sum(-1, keepdims=True)
    u = uniform(0, 1, (*weights.shape[:-1], count), "float64")
    return torch.tensor((shares[..., None, :] <= u[..., None]).sum(-1))


def dropout(a, x):
    rate = a.n[0]
    if not a.n[1]:
        return x
    kept = torch.tensor(uniform(0, 1, x.shape, "float32") >= rate)
    return x * kept / (1 - rate if rate < 1 else 1)


def random_crop(a):
    (height, width), (*batch, rows, columns, channels) = a.n[:2], a.x[0].shape
    images = a.x[0].reshape(-1, rows, columns, channels)
    tops = integers(0, rows - height + 1, [len(images)])
    # Each draw starts a block, which holds two of these.
    lefts = integers(0, columns - width + 1, [len(images)], len(images) + len(images) % 2)
    windows = [x[i : i + height, j : j + width] for x, i, j in zip(images, tops, lefts)]
    result = torch.stack(windows) if windows else images[:, :height, :width]
    return result.reshape(*batch, height, width, channels)


DEFINITIONS = {
    "random_crop": random_crop,
    "seed": lambda a: [],
    "random_uniform": lambda a: torch.tensor(uniform(*a.n[:2], a.lists[0], a.dtype)),
    "random_normal": random_normal,
    "randint": lambda a: torch.tensor(integers(*a.n[:2], a.lists[0])).to(a.torch_dtype),
    "shuffle": shuffle,
    "multinomial": multinomial,
    "dropout": real(dropout),
}
