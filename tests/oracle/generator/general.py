"""Creating, rearranging, indexing and multiplying."""

import math

import numpy as np
import torch
from arguments import CARRIED, TYPES, cast
from promotion import common_type, converted, promoted, real, without_bool


def places_in(shape):
    return np.arange(math.prod(shape)).reshape(shape)


def moved(function):
    """NumPy moves the places of the elements, and PyTorch follows them for the gradient."""

    def definition(a):
        places = function(a, places_in(a.x[0].shape))
        several = places if isinstance(places, (list, tuple)) else [places]
        return [a.x[0].reshape(-1)[torch.tensor(np.array(each))] for each in several]

    return definition


def index_of(text):
    def item(word):
        if ":" in word:
            return slice(*(int(part) if part else None for part in word.split(":")))
        return ... if word == "..." else None if word == "None" else int(word)

    return tuple(item(word.strip()) for word in text.split(","))


def replaced(x, places, value):
    places = torch.tensor(np.array(places))
    value = converted(value, x.dtype).expand(places.shape)
    return x.reshape(-1).index_put((places.reshape(-1),), value.reshape(-1)).reshape(x.shape)


def set_slice(a):
    return replaced(a.x[0], places_in(a.x[0].shape)[index_of(a.text)], a.x[1])


def part_at(places, offset, length, axis):
    return torch.tensor(places).narrow(axis, int(offset), length).numpy()


def set_dynamic_slice(a):
    x, value, offset = a.x
    aligned = (1,) * x.ndim + np.shape(value)
    length = aligned[a.n[0] % x.ndim - x.ndim]
    return replaced(x, part_at(places_in(x.shape), offset, length, a.n[0]), value)


def padded(x, widths, value):
    places = places_in(x.shape)
    if x.ndim:
        places = np.pad(places, np.reshape(widths, (-1, 2)), constant_values=-1)
    return torch.cat([x.reshape(-1), converted(value, x.dtype).reshape(1)])[torch.tensor(places)]


def cast_definition(a):
    x = a.x[0]
    values = x.double().numpy() if x.is_floating_point() else x.numpy()
    target = TYPES[a.n[0] - 1]
    result = cast(values.astype(a.dtype) if a.dtype in CARRIED else values, target)
    a.dtype = target
    return result


def full(a):
    value = a.x[0] if torch.is_tensor(a.x[0]) else cast(np.array(a.x[0]), a.dtype)
    return value.expand(a.lists[0])


def linspace(a):
    start, stop = torch.broadcast_tensors(*(converted(x, torch.float64) for x in a.x))
    shares = torch.linspace(0, 1, a.n[0], dtype=torch.float64)
    return (
        torch.lerp(start[..., None], stop[..., None], shares).movedim(-1, a.n[1]).to(a.torch_dtype)
    )


def split(a, x):
    return np.split(x, np.cumsum(a.lists[0])[:-1] if a.lists[0] else a.n[1], a.n[0])


def where(a):
    dtype = common_type(a.x[1:])
    return torch.where(a.x[0] != 0, converted(a.x[1], dtype), converted(a.x[2], dtype))


def top_k(a):
    # torch.topk leaves ties in any order, so this is the head of a stable sort.
    return [
        y.narrow(a.n[1], 0, a.n[0]) for y in a.x[0].sort(stable=True, dim=a.n[1], descending=True)
    ]


def scatter(indices, updates, shape, combine):
    places = torch.tensor(places_in(shape)[tuple(np.moveaxis(indices.numpy(), -1, 0))])
    updates, places = updates.expand(places.shape).reshape(-1), places.reshape(-1)
    if combine == 3:
        # PyTorch lets any update win, and gives each the gradient. Here the last has both.
        last = torch.tensor(list({p: i for i, p in enumerate(places.tolist())}.values())).long()
        places, updates, combine = places[last], updates[last], 0

    def reduce(values):
        # PyTorch would count a start of 0 among the ties, even with include_self off.
        start = values.new_full([math.prod(shape)], 77)
        how = ("sum", "amin", "amax")[combine]
        result = start.scatter_reduce(0, places, values, how, include_self=False)
        return torch.where(torch.isin(torch.arange(len(start)), places), result, 0)

    return without_bool(reduce, updates).reshape(shape)


def cross(_, x, y):
    return torch.linalg.cross(*torch.broadcast_tensors(x, y))


def einsum(a, *xs):
    # PyTorch's sums widen integers. NumPy's keep the type.
    return torch.einsum(a.text, *xs).to(xs[0].dtype)


def first(a):
    return a.x[0]


def stack(a):
    dtype = torch.result_type(a.x[0], a.x[min(1, len(a.x) - 1)])
    xs = [x.to(dtype) if torch.is_tensor(x) else torch.full(a.x[0].shape, x).to(dtype) for x in a.x]
    return torch.stack(xs, a.n[0])


def pad(a):
    places = places_in(a.x[0].shape)
    mode = ("reflect", "edge", "wrap")[a.n[0]]
    return a.x[0].flatten()[torch.tensor(np.pad(places, np.reshape(a.lists[0], (-1, 2)), mode))]


def take_along_axis(a):
    places = places_in(a.x[0].shape)
    return a.x[0].flatten()[torch.tensor(np.take_along_axis(places, a.x[1].numpy(), a.n[0]))]


def scatter_into(a):
    """One update at a time."""
    x, indices, updates = a.x
    updates = torch.as_tensor(updates).to(x.dtype)
    updates = updates.expand(*indices.shape[:-1], *x.shape[indices.shape[-1] :])
    combine = (torch.add, torch.minimum, torch.maximum, lambda _, new: new)[a.n[0]]
    for place in np.ndindex(indices.shape[:-1]):
        cell = tuple(indices[place].tolist())
        value, x = combine(x[cell], updates[place]), x.clone()
        x[cell] = value
    return x


def by_rows(function, *xs):
    """`function` takes one row of each, and the last holds the queries."""
    if xs[0].ndim == 1:
        return function(*xs)
    batch = torch.broadcast_shapes(*(x.shape[:-1] for x in xs))
    rows = [function(*(x.expand(*batch, -1)[i] for x in xs)) for i in np.ndindex(batch)]
    return torch.stack(rows).reshape(*batch, -1)


def searchsorted(a):
    side = "right" if a.n[0] else "left"
    return by_rows(lambda x, y: torch.tensor(np.searchsorted(x.numpy(), y.numpy(), side)), *a.x)


def interp(xp, fp, x):
    """A sum of ramps, which has gradients, and is checked against NumPy."""
    y = fp[0] + (((x[..., None] - xp[:-1]) / xp.diff()).clamp(0, 1) * fp.diff()).sum(-1)
    assert np.allclose(y.detach(), np.interp(x.detach(), xp.detach(), fp.detach()), 0, 1e-14)
    return y


DEFINITIONS = {
    "array": first,
    "to_host": lambda a: [],
    "to_backend": first,
    "constant": first,
    "scalar": lambda a: float(a.n[0]),
    "scalar_int": lambda a: a.n[0],
    "item": lambda a: float(a.x[0]),
    "cast": cast_definition,
    "zeros": lambda a: torch.zeros(a.lists[0], dtype=a.torch_dtype),
    "ones": lambda a: torch.ones(a.lists[0], dtype=a.torch_dtype),
    "full": full,
    "zeros_like": lambda a: torch.zeros_like(a.x[0]),
    "ones_like": lambda a: torch.ones_like(a.x[0]),
    # Each value is cast. For an integer type NumPy would round the step first.
    "arange": lambda a: cast(np.arange(*a.n[:3], dtype=float), a.dtype),
    "linspace": linspace,
    "identity": lambda a: torch.eye(a.n[0]).to(a.torch_dtype).expand(*a.lists[0], -1, -1),
    # PyTorch's one_hot gives int64 and refuses negative indices.
    "one_hot": lambda a: torch.eye(a.n[0])[a.x[0].long()],
    "meshgrid": lambda a: torch.meshgrid(*a.x, indexing=("xy", "ij")[a.n[0]]),
    "reshape": moved(lambda a, x: x.reshape(a.lists[0])),
    "contiguous": moved(lambda a, x: x.copy(order="C")),
    "transpose": moved(lambda a, x: x.transpose(a.lists[0])),
    "swapaxes": moved(lambda a, x: x.swapaxes(*a.n[:2])),
    "expand_dims": moved(lambda a, x: np.expand_dims(x, a.n[0])),
    "squeeze": moved(lambda a, x: x.squeeze(a.lists[0])),
    "broadcast_to": moved(lambda a, x: np.broadcast_to(x, a.lists[0])),
    "flip": moved(lambda a, x: np.flip(x, a.lists[0])),
    "roll": moved(lambda a, x: np.roll(x, *a.lists[:2])),
    "slice": moved(lambda a, x: x[index_of(a.text)]),
    "set_slice": set_slice,
    "dynamic_slice": moved(lambda a, x: part_at(x, a.x[1], *a.n[:2])),
    "set_dynamic_slice": set_dynamic_slice,
    "concatenate": lambda a: torch.cat(a.x, a.n[0]),
    "stack": stack,
    "unstack": lambda a: a.x[0].unbind(a.n[0]),
    "split": moved(split),
    "tile": moved(lambda a, x: np.tile(x, a.lists[0])),
    "repeat": moved(lambda a, x: np.repeat(x, a.lists[0], a.n[0])),
    "zero_pad": lambda a: padded(a.x[0], a.lists[0], 0),
    "constant_pad": lambda a: padded(a.x[0], a.lists[0], a.x[1]),
    "tril": lambda a: a.x[0].tril(a.n[0]),
    "triu": lambda a: a.x[0].triu(a.n[0]),
    "where": where,
    "indices_where": lambda a: a.x[0].nonzero(),
    "argmax": lambda a: torch.tensor(a.x[0].detach().numpy().argmax(a.n[0])),
    "argmin": lambda a: torch.tensor(a.x[0].detach().numpy().argmin(a.n[0])),
    "sort": lambda a: a.x[0].sort(stable=True, dim=a.n[0]).values,
    "argsort": lambda a: a.x[0].sort(stable=True, dim=a.n[0]).indices,
    "top_k": top_k,
    "matmul": promoted(lambda _, x, y: without_bool(torch.matmul, x, y)),
    "cross": promoted(cross),
    "einsum": promoted(einsum),
    "gather": moved(lambda a, x: np.take(x, a.x[1].numpy(), a.n[0])),
    "gather_flat": moved(lambda a, x: np.take(x, a.x[1].numpy())),
    "gather_nd": moved(lambda a, x: x[tuple(np.moveaxis(a.x[1].numpy(), -1, 0))]),
    "scatter_nd": promoted(lambda a, i, x: scatter(i, x, a.lists[0], a.n[0]), keep=[0]),
    "scatter_flat": promoted(lambda a, i, x: scatter(i[..., None], x, a.n[:1], a.n[1]), keep=[0]),
    # The adapters compile a square.
    "compile_fn": lambda a: a.x[0].square(),
    "call": lambda a: a.x[0].square(),
    "pad": pad,
    "take_along_axis": take_along_axis,
    "scatter_into": scatter_into,
    "searchsorted": searchsorted,
    "interp": real(lambda _, x, xp, fp: by_rows(interp, xp, fp, x)),
}
