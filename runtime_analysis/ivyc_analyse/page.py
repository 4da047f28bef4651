"""Lays an analysis out as one HTML page that loads nothing. All text goes through `_text`."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path

from .advice import Advice
from .analysis import Analysis, programs, what_was_pooled, where_time_went
from .charts import Figures, dims_of, side_by_side
from .page_charts import bar, bar_key, bar_styles, dim_chart
from .records import Subject
from .run_figures import Cost, Profile
from .tables import (
    Cell,
    Table,
    count_cell,
    fallback_table,
    function_table,
    name_cell,
    part_table,
    refusal_table,
    region_table,
    sweep_table,
    time_cell,
)
from .wording import duration, function_names, printable


def _text(text: str) -> str:
    return escape(printable(text))


def _cell(cell: Cell, bar_markup: str = "") -> str:
    if cell.value is None:
        return f'<td class="name">{_text(cell.text)}</td>'
    if bar_markup:
        content = f'<div class="labelled"><span>{_text(cell.text)}</span>{bar_markup}</div>'
        return f'<td class="wide" data-value="{cell.value:.12g}">{content}</td>'
    return f'<td data-value="{cell.value:.12g}">{_text(cell.text)}</td>'


def _table(identifier: str, table: Table, bars: Sequence[Mapping[int, str]] = ()) -> str:
    """`bars` has, for each row, the bars that go beside its figures, by column."""
    bars = bars or [{}] * len(table.rows)
    with_bars = {column for row in bars for column in row}
    headings = "".join(
        f'<th class="{"name" if cell.value is None or column in with_bars else "figure"}">'
        f"<button>{_text(heading)}</button></th>"
        for column, (heading, cell) in enumerate(zip(table.headings, table.rows[0]))
    )
    rows = "\n".join(
        f"<tr>{''.join(_cell(cell, beside.get(at, '')) for at, cell in enumerate(row))}</tr>"
        for row, beside in zip(table.rows, bars)
    )
    return (
        f'<div class="scroll"><table id="{identifier}"><thead><tr>{headings}</tr></thead>\n'
        f"<tbody>{rows}</tbody></table></div>\n"
        f'<p class="note"><output for="{identifier}"></output> {_text(" ".join(table.legend))}</p>'
    )


def _backends(identifier: str, rows: Mapping[Subject, Figures]) -> Iterator[str]:
    groups = {key: group for key, group in side_by_side(rows).items() if len(group) > 1}
    if not groups:
        return
    backends = sorted({backend for group in groups.values() for backend in group})
    names = function_names(groups)
    legend = "One call. The bars of a row share a scale; the ratio is slowest to fastest."
    table, bars = Table(("dim", "function", *backends, "ratio"), [], [legend]), []

    def place(subject: Subject) -> tuple[bool, float, int, str]:
        group = groups[subject].values()
        if any(figures.has_backend_work for figures in group):
            return False, 0, -subject.dim, subject.function
        return True, -max(figures.total_ns for figures in group), -subject.dim, subject.function

    for subject in sorted(groups, key=place):
        group = groups[subject]
        totals = [figures.total_ns for figures in group.values()]
        ratio = max(totals) / min(totals) if min(totals) else 0
        times = (time_cell(group[b].total_ns) if b in group else Cell("-", -1) for b in backends)
        last = Cell(f"{ratio:.1f}" if ratio else "-", ratio)
        table.rows.append([count_cell(subject.dim), name_cell(names[subject]), *times, last])
        bars.append(
            {at: bar(group[b], max(totals)) for at, b in enumerate(backends, 2) if b in group}
        )
    yield f"<h2>Backends side by side</h2>{bar_key()}{_table(identifier, table, bars)}"


def _dims(rows: Mapping[Subject, Figures]) -> Iterator[str]:
    if len(dims_of(rows)) > 1:
        yield f"<h2>Overhead against DIM</h2>{dim_chart(rows)}"
        yield (
            '<p class="note">Adaptation and dispatch as a share of the call: the median function, '
            "and the middle half. Functions with no backend work are left out.</p>"
        )


def _advice(advice: Advice, profile: Profile) -> str:
    stake = f"{duration(advice.time_ns)} ({profile.share(advice.time_ns):.1f}%) at stake"
    return (
        f'<p class="advice"><b>{stake}.</b> {_text(advice.finding)}<br>{_text(advice.remedy)}</p>'
    )


def _one_call(cost: Cost) -> Cost:
    times = (cost.backend_ns, cost.adaptation_ns, cost.dispatch_ns)
    backend, adaptation, dispatch = (time_ns / cost.calls for time_ns in times)
    return Cost(1, backend, adaptation, dispatch, cost.has_backend_work)


def _run(analysis: Analysis, profile: Profile) -> Iterator[str]:
    yield f"<p>{_text(what_was_pooled(analysis.logs))}<br>{_text(where_time_went(profile))}</p>"
    yield from (_advice(advice, profile) for advice in analysis.advice)
    if costs := list(profile.functions.values()):
        longest_ns = max(cost.total_ns for cost in costs)
        bars = [{0: bar(cost, longest_ns)} for cost in costs]
        yield f"<h2>Functions by share of the run</h2>{bar_key()}"
        yield _table("functions", function_table(profile), bars)
    if profile.fallbacks:
        yield f"<h2>Work that fell back to ref</h2>{_table('fallbacks', fallback_table(profile))}"
    if profile.refusals:
        yield f"<h2>Work that the vendor refused</h2>{_table('refusals', refusal_table(profile))}"
    if profile.regions:
        yield f"<h2>Regions</h2>{_table('regions', region_table(profile))}"
    if profile.parts:
        yield f"<h2>Inside compiled calls and gradients</h2>{_table('parts', part_table(profile))}"
    one_call = {subject: _one_call(cost) for subject, cost in profile.functions.items()}
    yield from _backends("run-backends", one_call)
    yield from _dims(profile.functions)


def _sweep(analysis: Analysis) -> Iterator[str]:
    table = sweep_table(analysis.sweep)
    bars = [{len(table.headings) - 1: bar(row, row.total_ns)} for row in analysis.sweep]
    yield f"<h2>The sweep, worst overhead first</h2>{bar_key()}{_table('sweep', table, bars)}"
    rows = {row.subject: row for row in analysis.sweep}
    yield from _backends("backends", rows)
    yield from _dims(rows)


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def format_page(analysis: Analysis, warnings: Sequence[str]) -> str:
    title = _text(f"Timing of {programs(analysis.logs) if analysis.profile else 'libivyc'}")
    blocks = [f'<p class="advice">Warning: {_text(warning)}</p>' for warning in warnings]
    if analysis.profile:
        blocks += _run(analysis, analysis.profile)
    if analysis.sweep:
        blocks += _sweep(analysis)
    body, script = "\n".join(blocks), _asset("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<style>
{_asset("page.css")}{bar_styles()}</style>
</head>
<body>
<header><h1>{title}</h1>
<input id="filter" type="search" aria-label="Filter" placeholder="Filter by names or dim"></header>
{body}
<script>{script}</script>
</body>
</html>
"""
