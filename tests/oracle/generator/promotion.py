"""Brings operands to one type by PyTorch's rules, and does float32 work in float64."""

import torch


def common_type(xs):
    """Tensors with axes outrank those without, which outrank scalars."""

    def rank(x):
        return 2 if not torch.is_tensor(x) else 1 if x.ndim == 0 else 0

    first, *others = sorted((x for x in xs if x is not None), key=rank)
    dtype = torch.result_type(first, first)
    for x in others:
        stand_in = torch.empty([1] if rank(first) == 0 else [], dtype=dtype)
        dtype = torch.result_type(stand_in, x)
    return dtype


def converted(x, dtype):
    return x.to(dtype) if torch.is_tensor(x) else torch.tensor(x, dtype=dtype)


def promoted(function, real=False, keep=()):
    """A definition that calls function(arguments, *operands). With `real`, integers become
    float32. Operands whose places are in `keep` are left alone unless they are floats."""

    def definition(a):
        places = [
            i
            for i, x in enumerate(a.x)
            if x is not None and (i not in keep or torch.as_tensor(x).is_floating_point())
        ]
        dtype = common_type([a.x[i] for i in places])
        if real and not dtype.is_floating_point:
            dtype = torch.float32
        wide = torch.float64 if dtype == torch.float32 else dtype
        xs = [converted(x, dtype).to(wide) if i in places else x for i, x in enumerate(a.x)]
        results = function(a, *xs)
        results = results if isinstance(results, (list, tuple)) else [results]
        return [y.to(dtype) if y.dtype == wide else y for y in results]

    return definition


def real(function, keep=()):
    return promoted(function, True, keep)


def without_bool(function, *xs):
    """For functions that PyTorch lacks on bool, where a sum is "or" and a product is "and"."""
    if xs[0].dtype == torch.bool:
        return function(*(x.long() for x in xs)) != 0
    return function(*xs)
