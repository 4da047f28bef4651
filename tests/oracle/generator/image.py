"""The image module."""

import math

import torch
import torch.nn.functional as F
from promotion import real


def as_batch(x):
    return x.reshape(math.prod(x.shape[:-3]), *x.shape[-3:]).movedim(-1, 1)


def bilinear_resample(_, x, warp):
    batch = x.shape[:-3]
    points = warp.shape[len(batch) : -1]
    grid = warp.expand(*batch, *points, 2).reshape(math.prod(batch), 1, math.prod(points), 2)
    # Lengths of 2^k + 1 keep the way to [-1, 1] and back exact, so a pixel centre stays one.
    height, width = x.shape[-3:-1]
    side = 2 ** max(height, width).bit_length()
    images = F.pad(as_batch(x), (0, side + 1 - width, 0, side + 1 - height), "replicate")
    y = F.grid_sample(images, grid * 2 / side - 1, padding_mode="border", align_corners=True)
    return y.movedim(1, -1).reshape(*batch, *points, x.shape[-1])


def gradient_image(a):
    x = a.x[0]
    return [
        torch.cat([x.diff(dim=axis), torch.zeros_like(x.narrow(axis, 0, 1))], axis)
        if x.shape[axis]
        else x
        for axis in (-3, -2)
    ]


def stack_images(a):
    count, (height, width) = len(a.x), a.x[0].shape[-3:-1]
    if count == 1:
        return a.x[0]
    q = math.sqrt(count / (height / width * a.n[0] / a.n[1]))
    rows, columns = math.ceil(q), math.ceil(count / q)
    tiles = a.x + [torch.zeros_like(a.x[0])] * (rows * columns - count)
    return torch.cat([torch.cat(tiles[c * rows :][:rows], -3) for c in range(columns)], -2)


def resized(a, x, mode):
    y = F.interpolate(as_batch(x), a.n[:2], mode=mode).movedim(1, -1)
    return y.reshape(*x.shape[:-3], *y.shape[1:])


def resize(a):
    if a.n[2]:
        return real(lambda a, x: resized(a, x, "bilinear"))(a)
    return resized(a, a.x[0], "nearest-exact")


DEFINITIONS = {
    "bilinear_resample": real(bilinear_resample),
    "gradient_image": gradient_image,
    "stack_images": stack_images,
    "resize": resize,
}
