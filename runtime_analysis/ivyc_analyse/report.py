"""Lays rows out as a table for people and as CSV for programs."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TextIO

from .figures import Row

WIDTH = 100
CSV_COLUMNS = (
    "dim",
    "module",
    "function",
    "backend",
    "total_ns",
    "backend_ns",
    "adaptation_ns",
    "dispatch_ns",
    "overhead_percent",
)

_HEADINGS = (
    "dim",
    "function",
    "on",
    "total",
    "+-",
    "backend",
    "adapt",
    "dispatch",
    "+-",
    "overhead",
)
_NAME_COLUMNS = (_HEADINGS.index("function"), _HEADINGS.index("on"))
_LEGEND = (
    "Medians for one call; +- is the median absolute deviation of the figure on its left.",
    "total = backend + adapt (casts, copies, transfers) + dispatch; overhead = adapt + dispatch.",
)
_NOISE_LEGEND = "~ Dispatch is below the noise: a rough figure, which does not count in the order."


def printable(text: str) -> str:
    """Replaces what would break a line, steer a terminal or fail to encode as UTF-8."""
    return "".join(char if char.isprintable() else "?" for char in text)


def _duration(nanoseconds: float) -> str:
    """Three significant digits, down to a tenth of a nanosecond."""
    value, unit = nanoseconds, "ns"
    for larger in ("us", "ms", "s"):
        if value < 999.5:
            break
        value, unit = value / 1000, larger
    if value >= 999.5:
        return f"{value:.0e} {unit}"
    decimals = 0 if value >= 99.95 else 1 if value >= 9.995 or unit == "ns" else 2
    return f"{value:.{decimals}f} {unit}"


def _spread(spread_ns: float, figure_ns: float) -> str:
    if not figure_ns:
        return "-"
    percent = 100 * spread_ns / figure_ns
    return f"{percent:.0f}%" if percent < 99.5 else ">99%"


def _cells(row: Row, with_module: bool) -> tuple[str, ...]:
    dim, module, function, backend = row.subject
    mark = "~" if row.below_noise else ""
    return (
        str(dim),
        printable(f"{module}/{function}" if with_module else function),
        printable(backend),
        _duration(row.total_ns),
        _spread(row.total_spread_ns, row.total_ns),
        _duration(row.backend_ns),
        _duration(row.adaptation_ns),
        mark + _duration(row.dispatch_ns),
        _spread(row.dispatch_spread_ns, row.dispatch_ns),
        f"{mark}{row.overhead_percent:.1f}%",
    )


def _fit_name(name: str, width: int) -> str:
    """Shortens in the middle, since related names tend to differ at one end."""
    if len(name) <= width:
        return name.ljust(width)
    tail = (width - 2) // 2
    return name[: width - 2 - tail] + ".." + name[len(name) - tail :]


def format_table(rows: Sequence[Row]) -> str:
    """The rows in their order and a legend, within WIDTH columns. Only names are ever shortened."""
    functions = {(row.subject.module, row.subject.function) for row in rows}
    modules_with = Counter(function for _, function in functions)
    grid = [_HEADINGS, *(_cells(row, modules_with[row.subject.function] > 1) for row in rows)]

    widths = [max(map(len, column)) for column in zip(*grid)]
    gaps = len(widths) - 1
    gap = "  " if sum(widths) + 2 * gaps <= WIDTH else " "
    for _ in range(sum(widths) + gaps - WIDTH):
        widths[max(_NAME_COLUMNS, key=lambda column: widths[column])] -= 1

    lines = [
        gap.join(
            _fit_name(cell, width) if column in _NAME_COLUMNS else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(cells, widths))
        )
        for cells in grid
    ]
    lines += ["", *_LEGEND]
    if any(row.below_noise for row in rows):
        lines.append(_NOISE_LEGEND)
    return "\n".join(lines)


def _csv_text(name: str) -> str:
    """A leading apostrophe stops a spreadsheet from taking a name for a formula."""
    name = printable(name)
    return "'" + name if name.lstrip().startswith(("=", "+", "-", "@")) else name


def write_csv(rows: Iterable[Row], out: TextIO) -> None:
    """`out` must have been opened with newline=""."""
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for row in rows:
        dim, module, function, backend = row.subject
        times = (row.total_ns, row.backend_ns, row.adaptation_ns, row.dispatch_ns)
        writer.writerow(
            [
                dim,
                *map(_csv_text, (module, function, backend)),
                *(f"{time:.1f}" for time in times),
                f"{row.overhead_percent:.2f}",
            ]
        )
