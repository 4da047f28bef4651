"""The fft module."""

import torch
from promotion import real


def as_complex(x):
    return torch.complex(x[..., 0], x[..., 1])


def axes_of(a, x):
    return tuple(range(x.ndim)) if a.lists[0] is None else a.lists[0]


def transform(function):
    def definition(a, x):
        z = as_complex(x)
        # PyTorch refuses an empty batch, and takes an empty list to mean every axis.
        if z.numel() == 0 or not axes_of(a, z):
            return x
        return torch.view_as_real(function(z, dim=axes_of(a, z)))

    return real(definition)


def irfft(a, x):
    axes = axes_of(a, as_complex(x))
    lengths = [as_complex(x).shape[axis] for axis in axes[:-1]] + [a.n[0]]
    return torch.fft.irfftn(as_complex(x), lengths, axes)


DEFINITIONS = {
    "fft": transform(torch.fft.fftn),
    "ifft": transform(torch.fft.ifftn),
    "rfft": real(lambda a, x: torch.view_as_real(torch.fft.rfftn(x, dim=axes_of(a, x)))),
    "irfft": real(irfft),
    "fft_frequencies": lambda a: torch.fft.fftfreq(a.n[0], a.n[1], dtype=a.torch_dtype),
    "complex_mul": real(lambda _, x, y: torch.view_as_real(as_complex(x) * as_complex(y))),
}
