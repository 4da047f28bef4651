"""What the charts show, apart from how the page or matplotlib draws it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from statistics import median
from typing import Union

from .records import Subject
from .run_figures import Cost
from .sweep_figures import Row

Figures = Union[Row, Cost]

# From the palette of Okabe and Ito, which stays distinct with any colour vision.
COLOURS = {"backend": "#0072b2", "adaptation": "#d55e00", "dispatch": "#f0b429"}
OUTSIDE_COLOUR = "#b0b7bf"
LINE_COLOURS = ("#009e73", "#cc79a7", "#56b4e9", "#7f7f7f", "#8c6d31", "#6a3d9a")


def stack(figures: Figures) -> dict[str, float]:
    """The segments of a bar, from left to right."""
    return dict(zip(COLOURS, (figures.backend_ns, figures.adaptation_ns, figures.dispatch_ns)))


def side_by_side(rows: Mapping[Subject, Figures]) -> dict[Subject, dict[str, Figures]]:
    """The backends of each function at each dim, under the first of its subjects."""
    firsts: dict[tuple[int, str, str], Subject] = {}
    groups: dict[Subject, dict[str, Figures]] = defaultdict(dict)
    for subject, figures in rows.items():
        groups[firsts.setdefault(subject[:3], subject)][subject.backend] = figures
    return {subject: dict(sorted(backends.items())) for subject, backends in groups.items()}


def _at_several_dims(rows: Mapping[Subject, Figures]) -> list[Subject]:
    """Those that show how overhead changes with the dim. With no backend work it is always 100%."""
    working = [subject for subject, figures in rows.items() if figures.has_backend_work]
    dims = Counter(subject[1:] for subject in working)
    return [subject for subject in working if dims[subject[1:]] > 1]


def overhead_by_dim(rows: Mapping[Subject, Figures]) -> dict[str, dict[int, list[float]]]:
    """For each backend and dim, in order, the overhead percentages of its functions."""
    found: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for subject in sorted(_at_several_dims(rows), key=lambda each: (each.backend, each.dim)):
        found[subject.backend][subject.dim].append(rows[subject].overhead_percent)
    return found


def quartiles(samples: list[float]) -> tuple[float, float, float]:
    ordered = sorted(samples)
    half = (len(ordered) + 1) // 2
    return median(ordered[:half]), median(ordered), median(ordered[-half:])


def dims_of(rows: Mapping[Subject, Figures]) -> list[int]:
    return sorted({subject.dim for subject in _at_several_dims(rows)})
