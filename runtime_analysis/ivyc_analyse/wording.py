"""Turns names and figures into text for people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from .records import Subject


def printable(text: str) -> str:
    """Replaces what would break a line, steer a terminal or fail to encode as UTF-8."""
    return "".join(char if char.isprintable() else "?" for char in text)


def shortened(name: str, width: int) -> str:
    """Shortens in the middle, since related names tend to differ at one end."""
    if len(name) <= width:
        return name
    tail = (width - 2) // 2
    return name[: width - 2 - tail] + ".." + name[len(name) - tail :]


def duration(nanoseconds: float) -> str:
    """Three significant digits, down to a tenth of a nanosecond."""
    value, unit = nanoseconds, "ns"
    for larger in ("us", "ms", "s"):
        if value < 999.5:
            break
        value, unit = value / 1000, larger
    decimals = 0 if value >= 99.95 else 1 if value >= 9.995 or unit == "ns" else 2
    return f"{value:.{decimals}f} {unit}" if value < 1e6 else f"{value:.0e} {unit}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def listed(names: Iterable[str], most: int = 3) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def part_title(name: str) -> str:
    """Shows the step that is logged as "step.matmul.4x8.8x2" as "matmul 4x8, 8x2"."""
    if not name.startswith("step."):
        return name
    kind, _, shapes = name.removeprefix("step.").partition(".")
    return f"{kind} {shapes.replace('.', ', ')}".rstrip()


def function_names(subjects: Iterable[Subject]) -> dict[Subject, str]:
    """A function is shown with its module only where two modules have its name."""
    subjects = list(subjects)
    modules = Counter(name for _, name in {(each.module, each.function) for each in subjects})
    return {
        each: f"{each.module}/{each.function}" if modules[each.function] > 1 else each.function
        for each in subjects
    }
