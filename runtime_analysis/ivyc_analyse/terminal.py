"""Lays an analysis out as plain text, within WIDTH columns."""

from __future__ import annotations

import textwrap

from .advice import Advice
from .analysis import Analysis, what_was_pooled, where_time_went
from .run_figures import Profile
from .tables import (
    Table,
    fallback_table,
    function_table,
    part_table,
    refusal_table,
    region_table,
    sweep_table,
)
from .wording import counted, duration, printable, shortened

WIDTH = 100
_MOST_PARTS = 20
_NARROWEST_NAME = 4


def paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )


def format_table(table: Table) -> str:
    """The rows, of which there must be one, and the legend. Only names are ever shortened."""
    grid = [table.headings, *([cell.text for cell in row] for row in table.rows)]
    names = [column for column, cell in enumerate(table.rows[0]) if cell.value is None]
    widths = [min(WIDTH, max(map(len, column))) for column in zip(*grid)]
    gaps = len(widths) - 1
    gap = "  " if sum(widths) + 2 * gaps <= WIDTH else " "
    for _ in range(sum(widths) + gaps - WIDTH):
        widest = max(names, key=lambda column: widths[column])
        widths[widest] = max(_NARROWEST_NAME, widths[widest] - 1)
    lines = [
        gap.join(
            shortened(text, width).ljust(width) if column in names else text.rjust(width)
            for column, (text, width) in enumerate(zip(texts, widths))
        ).rstrip()
        for texts in grid
    ]
    return "\n".join([*lines, "", *table.legend] if table.legend else lines)


def _format_parts(profile: Profile) -> str:
    table = part_table(profile)
    if hidden := len(table.rows[_MOST_PARTS:]):
        del table.rows[_MOST_PARTS:]
        table.legend.append(f"--html and --json also have {counted(hidden, 'shorter part')}.")
    return format_table(table)


def format_advice(advice: Advice, profile: Profile) -> str:
    stake = f"{duration(advice.time_ns)} ({profile.share(advice.time_ns):.1f}%)"
    lines = (paragraph(advice.finding, "  "), paragraph(advice.remedy, "  "))
    return "\n".join([f"Advice ({advice.kind}): {stake} at stake", *lines])


def describe_run(analysis: Analysis, profile: Profile) -> str:
    return "\n".join(map(paragraph, (what_was_pooled(analysis.logs), where_time_went(profile))))


def format_analysis(analysis: Analysis) -> str:
    """The run comes after the sweep, and its advice last, where a terminal leaves it in view."""
    blocks = [format_table(sweep_table(analysis.sweep))] if analysis.sweep else []
    if profile := analysis.profile:
        blocks.append(describe_run(analysis, profile))
        if profile.functions:
            blocks.append(format_table(function_table(profile)))
        if profile.fallbacks:
            blocks.append(format_table(fallback_table(profile)))
        if profile.refusals:
            blocks.append(format_table(refusal_table(profile)))
        if profile.regions:
            blocks.append(format_table(region_table(profile)))
        if profile.parts:
            blocks.append(_format_parts(profile))
        blocks += [format_advice(advice, profile) for advice in analysis.advice]
    return "\n\n".join(blocks)
