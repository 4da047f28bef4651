"""The page's bars and its chart of overhead against DIM, as markup that needs no package."""

from __future__ import annotations

import math
from collections.abc import Mapping
from html import escape
from itertools import cycle

from .charts import COLOURS, LINE_COLOURS, Figures, dims_of, overhead_by_dim, quartiles, stack
from .records import Subject
from .wording import duration, printable

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 760, 260, 70, 720, 12, 216


def _key(colours: Mapping[str, str]) -> str:
    entries = (
        f'<span><i style="background:{colour}"></i>{escape(printable(name))}</span>'
        for name, colour in colours.items()
    )
    return f'<p class="key">{"".join(entries)}</p>'


def bar_key() -> str:
    return _key(COLOURS)


def bar_styles() -> str:
    return "".join(f".{name} {{ background: {colour}; }}\n" for name, colour in COLOURS.items())


def bar(figures: Figures, full_ns: float) -> str:
    """A stacked bar that would fill its cell at `full_ns`."""
    times = {name: time_ns for name, time_ns in stack(figures).items() if time_ns}
    title = ", ".join(f"{name} {duration(time_ns)}" for name, time_ns in times.items())
    segments = "".join(
        f'<i class="{name}" style="width:{100 * time_ns / full_ns:.2f}%"></i>'
        for name, time_ns in times.items()
    )
    return f'<div class="bar" role="img" title="{title}">{segments}</div>'


def dim_chart(rows: Mapping[Subject, Figures]) -> str:
    """Needs two dims or more."""
    dims = dims_of(rows)
    least, most = (math.log(max(dim, 0.1)) for dim in (dims[0], dims[-1]))

    def x(dim: int) -> float:
        place = (math.log(max(dim, 0.1)) - least) / ((most - least) or 1)
        return round(_LEFT + (_RIGHT - _LEFT) * place, 1)

    def y(percent: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * percent / 100, 1)

    shapes = [
        f'<path class="grid" d="M{_LEFT} {y(percent)}H{_RIGHT}"/>'
        f'<text x="{_LEFT - 10}" y="{y(percent) + 4}" text-anchor="end">{percent}%</text>'
        for percent in range(0, 101, 25)
    ]
    shapes += [f'<text x="{x(dim)}" y="{_BOTTOM + 20}">{dim:,}</text>' for dim in dims]
    shapes.append(f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_HEIGHT - 4}">DIM</text>')
    by_backend = overhead_by_dim(rows)
    colours = dict(zip(by_backend, cycle(LINE_COLOURS)))
    for backend, by_dim in by_backend.items():
        points = [(x(dim), quartiles(percents)) for dim, percents in by_dim.items()]
        low, middle, high = ([f"{at},{y(q[which])}" for at, q in points] for which in range(3))
        shapes += [
            f'<g fill="{colours[backend]}" stroke="{colours[backend]}">',
            f'<polygon points="{" ".join(low + high[::-1])}"/>',
            f'<polyline points="{" ".join(middle)}"/>',
            *(
                f'<circle cx="{at}" cy="{y(q[1])}" r="3.5"><title>{q[1]:.1f}%</title></circle>'
                for at, q in points
            ),
            "</g>",
        ]
    return (
        f'{_key(colours)}<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" text-anchor="middle" '
        f'aria-label="Overhead against DIM">{"".join(shapes)}</svg>'
    )
