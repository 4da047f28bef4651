"""The few lines of an analysis that a reader should see first."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from .analysis import Analysis
from .run_figures import Profile
from .sweep_figures import Row
from .tables import Cell, Table, count_cell, function_table, name_cell, percent_cell, sweep_table
from .terminal import describe_run, format_advice, format_table
from .wording import counted, printable

MOST_FUNCTIONS = 10


def _median_table(rows: Sequence[Row]) -> Table:
    """A line for each dim and module, and one for all of a dim. Each backend has a column."""
    backends = sorted({row.subject.backend for row in rows})
    modules: dict[int, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted(rows, key=lambda row: row.subject):
        modules[row.subject.dim][row.subject.module].append(row)

    def line(dim: int, name: str, members: Sequence[Row]) -> list[Cell]:
        cells = [
            count_cell(dim),
            name_cell(name),
            count_cell(len({m.subject[:3] for m in members})),
        ]
        for backend in backends:
            percents = [m.overhead_percent for m in members if m.subject.backend == backend]
            cells.append(percent_cell(median(percents)) if percents else Cell("-", 0))
        return cells

    table = Table(("dim", "module", "functions", *map(printable, backends)), [])
    for dim, by_module in modules.items():
        table.rows += [line(dim, module, members) for module, members in by_module.items()]
        table.rows.append(line(dim, "(all)", [m for each in by_module.values() for m in each]))
    return table


def _worst_of_each_function(ranked: Sequence[Row]) -> list[Row]:
    worst: dict[tuple[str, str], Row] = {}
    for row in ranked:
        worst.setdefault((row.subject.module, row.subject.function), row)
    return list(worst.values())


def _sweep(ranked: Sequence[Row]) -> Iterator[str]:
    if working := [row for row in ranked if row.has_backend_work]:
        yield "Median overhead, which is the share of a call that is not the backend's own work:"
        yield format_table(_median_table(working))
    if idle := _worst_of_each_function([row for row in ranked if not row.has_backend_work]):
        yield f"No backend work, and so in no median: {counted(len(idle), 'function')}."
    worst = _worst_of_each_function(ranked)[:MOST_FUNCTIONS]
    yield "Where overhead matters most, with each function at its worst dim and backend:"
    yield format_table(sweep_table(worst))


def _run(analysis: Analysis, profile: Profile) -> Iterator[str]:
    yield describe_run(analysis, profile)
    if profile.functions:
        yield "The functions that took longest:"
        yield format_table(function_table(profile, MOST_FUNCTIONS))
    yield from (format_advice(advice, profile) for advice in analysis.advice)


def format_summary(analysis: Analysis, command: Sequence[str]) -> str:
    """`command` is the words of the command line that prints the full tables."""
    blocks = list(_sweep(analysis.sweep)) if analysis.sweep else []
    if analysis.profile:
        blocks += _run(analysis, analysis.profile)
    full = printable(shlex.join(command))
    blocks.append(f"For every row:  {full}\nFor a page:     {full} --html report.html")
    return "\n\n".join(blocks)
