"""The columns and cells of each table, which the terminal and the page both show."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .run_figures import Amount, Fallback, Profile
from .sweep_figures import Row
from .wording import duration, function_names, part_title, printable

_NO_BACKEND_WORK = "Functions with no backend work, such as views, come last, by their time."


class Cell(NamedTuple):
    """`value` orders a figure, and is None for a name."""

    text: str
    value: float | None = None


@dataclass
class Table:
    headings: Sequence[str]
    rows: list[list[Cell]]
    legend: list[str] = field(default_factory=list)


def name_cell(name: str) -> Cell:
    return Cell(printable(name))


def count_cell(number: int) -> Cell:
    return Cell(str(number), number)


def time_cell(nanoseconds: float, mark: str = "") -> Cell:
    return Cell(mark + duration(nanoseconds), nanoseconds)


def percent_cell(percent: float) -> Cell:
    return Cell(f"{percent:.1f}%", percent)


def _spread_cell(spread_ns: float, figure_ns: float) -> Cell:
    if not figure_ns:
        return Cell("-", 0)
    percent = 100 * spread_ns / figure_ns
    return Cell(f"{percent:.0f}%" if percent < 99.5 else ">99%", percent)


def _sweep_cells(row: Row, name: str) -> list[Cell]:
    mark = "~" if row.below_noise else ""
    return [
        count_cell(row.subject.dim),
        name_cell(name),
        name_cell(row.subject.backend),
        time_cell(row.total_ns),
        _spread_cell(row.total_spread_ns, row.total_ns),
        time_cell(row.backend_ns),
        time_cell(row.adaptation_ns),
        time_cell(row.dispatch_ns, mark),
        _spread_cell(row.dispatch_spread_ns, row.dispatch_ns),
        # Below zero, so that sorting the page by overhead also leaves these rows last.
        Cell(
            f"{mark}{row.overhead_percent:.1f}%",
            row.proven_overhead_percent if row.has_backend_work else -1 / (1 + row.total_ns),
        ),
    ]


def sweep_table(rows: Sequence[Row]) -> Table:
    names = function_names(row.subject for row in rows)
    legend = [
        "Medians for one call; +- is the median absolute deviation of the figure on its left.",
        "total = backend + adapt (casts, copies, transfers) + dispatch; "
        "overhead = adapt + dispatch.",
    ]
    if not all(row.has_backend_work for row in rows):
        legend.append(_NO_BACKEND_WORK)
    if any(row.below_noise for row in rows):
        legend.append(
            "~ Dispatch is below the noise: a rough figure, which does not count in the order."
        )
    return Table(
        ("dim", "function", "on", "total", "+-", "backend", "adapt", "dispatch", "+-", "overhead"),
        [_sweep_cells(row, names[row.subject]) for row in rows],
        legend,
    )


def function_table(profile: Profile, most: int | None = None) -> Table:
    """With `most`, only that many of the longest functions."""
    shown = profile.longest(most) if most else profile.functions
    costs = {subject: profile.functions[subject] for subject in shown}
    names = function_names(costs)
    rows = [
        [
            percent_cell(profile.share(cost.total_ns)),
            name_cell(names[subject]),
            name_cell(subject.backend + "+ref" * cost.fell_back),
            count_cell(subject.dim),
            count_cell(cost.calls),
            time_cell(cost.total_ns),
            time_cell(cost.total_ns / cost.calls),
            *map(time_cell, (cost.backend_ns, cost.adaptation_ns, cost.dispatch_ns)),
        ]
        for subject, cost in costs.items()
    ]
    headings = ("share", "function", "on", "dim", "calls", "total", "a call")
    legend = ["total = backend + adapt (casts, copies) + dispatch (the rest, compiling included)."]
    if not all(cost.has_backend_work for cost in costs.values()):
        legend.append(_NO_BACKEND_WORK)
    if any(cost.fell_back for cost in costs.values()):
        legend.append("+ref: some or all of the work fell back to ref.")
    return Table((*headings, "backend", "adapt", "dispatch"), rows, legend)


def _slot_table(profile: Profile, slots: dict[Fallback, Amount], heading: str) -> Table:
    rows = [
        [
            percent_cell(profile.share(amount.time_ns)),
            *map(name_cell, (fallback.slot, fallback.owner, fallback.backend)),
            count_cell(amount.calls),
            time_cell(amount.time_ns),
        ]
        for fallback, amount in slots.items()
    ]
    return Table(("share", heading, "inside", "from", "calls", "total"), rows)


def fallback_table(profile: Profile) -> Table:
    return _slot_table(profile, profile.fallbacks, "fell back to ref")


def refusal_table(profile: Profile) -> Table:
    return _slot_table(profile, profile.refusals, "refused by the vendor")


def region_table(profile: Profile) -> Table:
    rows = [
        [
            percent_cell(profile.share(region.time_ns)),
            name_cell("/".join(path)),
            count_cell(region.entries),
            time_cell(region.time_ns),
            time_cell(region.library_ns),
            time_cell(region.time_ns - region.library_ns),
        ]
        for path, region in profile.regions.items()
    ]
    return Table(("share", "region", "entries", "total", "library", "outside"), rows)


def part_table(profile: Profile) -> Table:
    rows = [
        [
            percent_cell(profile.share(amount.time_ns)),
            name_cell(part.owner),
            name_cell(part_title(part.name)),
            count_cell(amount.calls),
            time_cell(amount.time_ns),
            time_cell(amount.time_ns / max(1, amount.calls)),
        ]
        for part, amount in profile.parts.items()
    ]
    return Table(("share", "inside", "part", "calls", "total", "a call"), rows)
