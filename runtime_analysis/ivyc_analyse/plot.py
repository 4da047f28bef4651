"""Draws an analysis with matplotlib. No other module imports that, and this one only on demand."""

from __future__ import annotations

import io
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from .analysis import Analysis, programs
from .charts import (
    COLOURS,
    LINE_COLOURS,
    OUTSIDE_COLOUR,
    Figures,
    dims_of,
    overhead_by_dim,
    quartiles,
    side_by_side,
    stack,
)
from .records import Subject
from .run_figures import Profile
from .wording import counted, duration, function_names, printable, shortened

_WIDTH_INCHES, _ROW_INCHES, _FRAME_INCHES, _DIM_INCHES = 9.0, 0.22, 1.0, 2.8
_LONGEST_LABEL = 44
_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ivyc",
    # A name may hold dollar signs.
    "text.parse_math": False,
    "text.usetex": False,
}
_SEGMENT_COLOURS = {**COLOURS, "outside": OUTSIDE_COLOUR}


class _Bar(NamedTuple):
    segments: Mapping[str, float]
    note: str


class _BarChart(NamedTuple):
    """Each column has a bar, or None, for each label."""

    title: str
    axis: str
    labels: Sequence[str]
    columns: Mapping[str, Sequence[_Bar | None]]


def _label(text: str) -> str:
    return shortened(printable(text), _LONGEST_LABEL)


def _at_dim(name: str, subject: Subject, with_dim: bool) -> str:
    return f"{name}, DIM {subject.dim:,}" if with_dim else name


def _sweep_chart(rows: Mapping[Subject, Figures], top: int) -> _BarChart:
    """`rows` must be ranked. Each function then stands where its worst backend does."""

    def bar(figures: Figures | None) -> _Bar | None:
        if not figures or not (total := figures.total_ns):
            return None
        return _Bar({key: 100 * ns / total for key, ns in stack(figures).items()}, duration(total))

    dim = max(subject.dim for subject in rows)
    groups = side_by_side({subject: rows[subject] for subject in rows if subject.dim == dim})
    order = list(groups)
    # Evenly through the ranking, so that the chart shows typical functions as well as the worst.
    count = min(top, len(order))
    shown = [order[i * (len(order) - 1) // max(1, count - 1)] for i in range(count)]
    which = f", for {count} of {len(order)} functions, evenly through the ranking"
    names = function_names(shown)
    return _BarChart(
        f"One call at DIM {dim:,}{which if count < len(order) else ''}",
        "share of the call",
        [names[subject] for subject in shown],
        {
            backend: [bar(groups[subject].get(backend)) for subject in shown]
            for backend in sorted({backend for subject in shown for backend in groups[subject]})
        },
    )


def _run_chart(profile: Profile, program: str, top: int) -> _BarChart:
    def bar(times: Mapping[str, float], note: str = "") -> _Bar:
        shares = {key: profile.share(time_ns) for key, time_ns in times.items()}
        return _Bar(shares, duration(sum(times.values())) + note)

    names, subjects = function_names(profile.functions), list(profile.functions)
    shown = profile.longest(top)
    with_backend = len({subject.backend for subject in subjects} - {"none"}) > 1
    with_dim = len({subject.dim for subject in subjects}) > 1
    labels, bars = [], []
    for subject in shown:
        name = names[subject] + (f" on {subject.backend}" if with_backend else "")
        labels.append(_at_dim(name, subject, with_dim))
        cost = profile.functions[subject]
        note = f", {counted(cost.calls, 'call')}" + ", fell back to ref" * cost.fell_back
        bars.append(bar(stack(cost), note))
    if others := [subject for subject in subjects if subject not in shown]:
        rest: dict[str, float] = defaultdict(float)
        for subject in others:
            for key, time_ns in stack(profile.functions[subject]).items():
                rest[key] += time_ns
        labels.append(counted(len(others), "other"))
        bars.append(bar(rest))
    labels.append("outside the library")
    bars.append(bar({"outside": profile.outside_ns}))
    title = f"Where the {duration(profile.total_ns)} of {_label(program)} went"
    return _BarChart(title, "share of the run", labels, {"": bars})


def _draw_column(axes: Axes, bars: Sequence[_Bar | None], chart: _BarChart) -> None:
    rows = {row: bar for row, bar in enumerate(bars) if bar}
    ends = dict.fromkeys(rows, 0.0)
    for key, colour in _SEGMENT_COLOURS.items():
        widths = {row: bar.segments[key] for row, bar in rows.items() if bar.segments.get(key)}
        lefts = [ends[row] for row in widths]
        axes.barh(list(widths), list(widths.values()), 0.72, lefts, color=colour)
        ends.update({row: ends[row] + width for row, width in widths.items()})
    for row, bar in rows.items():
        axes.annotate(
            bar.note, (ends[row], row), (4, 0), textcoords="offset points", va="center", size=8
        )
    longest = max(ends.values(), default=0) or 100
    axes.set(xlim=(0, longest), ylim=(len(bars) - 0.4, -0.6), xlabel=chart.axis)
    axes.xaxis.set_major_formatter(PercentFormatter())
    axes.tick_params(axis="y", length=0)


def _draw_bars(panel: SubFigure, chart: _BarChart) -> None:
    panel.suptitle(chart.title, weight="bold")
    grid = panel.subplots(1, len(chart.columns), sharey=True, squeeze=False)[0]
    for axes, (heading, bars) in zip(grid, chart.columns.items()):
        _draw_column(axes, bars, chart)
        axes.set_title(_label(heading))
    grid[0].set_yticks(range(len(chart.labels)), [_label(label) for label in chart.labels])


def _draw_dims(panel: SubFigure, rows: Mapping[Subject, Figures]) -> None:
    panel.suptitle("Overhead against DIM: the median function, and the middle half", weight="bold")
    axes = panel.subplots()
    lines, by_backend = [], overhead_by_dim(rows)
    for by_dim, colour in zip(by_backend.values(), cycle(LINE_COLOURS)):
        low, middle, high = zip(*map(quartiles, by_dim.values()))
        axes.fill_between(list(by_dim), low, high, color=colour, alpha=0.15, linewidth=0)
        lines += axes.plot(list(by_dim), middle, "o-", color=colour, clip_on=False)
    axes.set(xscale="log", ylim=(0, 100), xlabel="DIM", ylabel="adaptation + dispatch")
    axes.set_xticks(dims_of(rows), [f"{dim:,}" for dim in dims_of(rows)])
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter())
    axes.legend(lines, [_label(backend) for backend in by_backend])


def draw(analysis: Analysis, file_format: str, top: int) -> bytes:
    """`file_format` is "png" or "svg". A chart has bars for at most `top` functions."""
    sweep: Mapping[Subject, Figures] = {row.subject: row for row in analysis.sweep}
    charts, rows = [], sweep
    if profile := analysis.profile:
        charts.append(_run_chart(profile, programs(analysis.logs), top))
        rows = sweep or profile.functions
    if sweep:
        charts.append(_sweep_chart(sweep, top))
    heights = [_FRAME_INCHES + _ROW_INCHES * len(chart.labels) for chart in charts]
    if with_dims := len(dims_of(rows)) > 1:
        heights.append(_DIM_INCHES)
    width = max(_WIDTH_INCHES, 2 + 2 * max(len(chart.columns) for chart in charts))
    style = {key: value for key, value in _STYLE.items() if key in matplotlib.rcParams}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, sum(heights) + 0.3), layout="constrained")
        key, *panels = figure.subfigures(
            len(heights) + 1, squeeze=False, height_ratios=[0.3, *heights]
        )[:, 0]
        patches = [Patch(color=colour, label=name) for name, colour in COLOURS.items()]
        key.legend(handles=patches, loc="center", ncol=len(patches))
        for panel, chart in zip(panels, charts):
            _draw_bars(panel, chart)
        if with_dims:
            _draw_dims(panels[-1], rows)
        out = io.BytesIO()
        figure.savefig(out, format=file_format, dpi=110, metadata={"Date": None})
    return out.getvalue()
