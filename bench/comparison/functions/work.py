"""What is timed: a call of libivyc's, and the same as a user of each peer would write it."""

from dataclasses import dataclass
from enum import Enum


@dataclass(frozen=True)
class Form:
    """An expression in the operands x, y, z, u, v and w, and in the sweep's D and R."""

    expression: str
    setup: str = ""  # runs once, untimed: it gives the peer its own memory format
    result: str = "r"  # turns the expression's value r into libivyc's layout, untimed


class Agreement(Enum):
    VALUES = "values"
    MAGNITUDES = "magnitudes"  # the signs of a factorisation are a convention
    SPECTRUM = "spectrum"  # singular values alone: close ones leave their vectors free
    MOMENTS = "moments"  # random draws
    NONE = "none"  # the peer is a yardstick, and does other work


@dataclass(frozen=True)
class Peers:
    """A peer may have no form, or several, of which the fastest counts."""

    numpy: tuple[Form, ...]
    pytorch: tuple[Form, ...]
    agreement: Agreement = Agreement.VALUES


@dataclass(frozen=True)
class Work:
    title: str
    group: str
    function: str
    arguments: str
    peers: Peers
    form: str = "plain"
    dim: int = 0


Forms = str | Form | tuple[str | Form, ...]


def _forms(given: Forms) -> tuple[Form, ...]:
    listed = given if isinstance(given, tuple) else (given,)
    return tuple(Form(each) if isinstance(each, str) else each for each in listed if each)


def peers(numpy: Forms, pytorch: Forms, agreement: Agreement = Agreement.VALUES) -> Peers:
    return Peers(_forms(numpy), _forms(pytorch), agreement)


def both(expression: str, setup: str = "") -> Peers:
    """For work that is written alike in NumPy and PyTorch."""
    return peers(Form(expression, setup), Form(expression, setup))


def spatial(expression: str, rank: int, setup: str = "", result: str = "r") -> tuple[Form, ...]:
    """PyTorch's layer in both of its memory formats. x comes channels last, y is any filters."""
    first = f"x = x.movedim(-1, 1); {setup}"
    last = f"{result}.movedim(1, -1)"
    formats = ["contiguous_format", *{2: ["channels_last"], 3: ["channels_last_3d"]}.get(rank, [])]
    return tuple(
        Form(
            expression,
            f"{first}\nx = x.contiguous(memory_format=torch.{each})\n"
            f"y = y if y is None else y.contiguous(memory_format=torch.{each})",
            last,
        )
        for each in formats
    )
