"""Lays a comparison out as plain text and as JSON."""

from __future__ import annotations

import json
from collections import Counter

from .change import Change
from .compare import Comparison
from .export import JSON_FORMAT
from .tables import Cell, Table, count_cell, name_cell, time_cell
from .terminal import format_table, paragraph
from .wording import counted, function_names

_HEADINGS = ("", "of", "dim", "function", "on", "old", "new", "change", "beyond noise")
_LEGEND = "A sweep's times are for its quickest call; a run's are for all its calls."


def _ratio_cell(ratio: float) -> Cell:
    return Cell(f"{100 * (ratio - 1):+.0f}%", ratio)


def _table(comparison: Comparison, changes: list[Change]) -> Table:
    names = function_names(change.subject for change in changes if change.subject)
    rows = [
        [
            name_cell(comparison.verdict(change)),
            name_cell(change.source),
            count_cell(change.subject.dim) if change.subject else Cell("", 0),
            name_cell(names[change.subject] if change.subject else "(all)"),
            name_cell(change.subject.backend if change.subject else ""),
            time_cell(change.old.time_ns),
            time_cell(change.new.time_ns),
            _ratio_cell(change.ratio),
            _ratio_cell(change.proven_ratio),
        ]
        for change in changes
    ]
    return Table(_HEADINGS, rows, [_LEGEND])


def format_comparison(comparison: Comparison) -> str:
    verdicts = Counter(map(comparison.verdict, comparison.changes))
    changed = [c for c in comparison.changes if comparison.verdict(c) not in ("same", "unsure")]
    lines = [format_table(_table(comparison, changed))] if changed else []
    lines += map(paragraph, comparison.notes)
    threshold = f"{comparison.threshold_percent:g}%"
    if verdicts["unsure"]:
        lines.append(
            paragraph(
                f"{counted(verdicts['unsure'], 'row')} measured over {threshold} slower, but "
                "within the noise: the machine was busy, only some calls slowed, or the time is "
                "too short to judge."
            )
        )
    lines.append(
        f"{counted(len(comparison.changes), 'row')} compared: {len(changed)} changed, "
        f"{verdicts['FAIL'] or 'none'} slower by more than {threshold} beyond the noise."
    )
    return "\n".join(lines)


def comparison_json(comparison: Comparison) -> str:
    changes = [
        {
            "verdict": comparison.verdict(change),
            "of": change.source,
            "subject": change.subject._asdict() if change.subject else None,
            "old_ns": round(change.old.time_ns, 1),
            "new_ns": round(change.new.time_ns, 1),
            "ratio": round(change.ratio, 3),
            "ratio_beyond_noise": round(change.proven_ratio, 3),
        }
        for change in comparison.changes
    ]
    summary = {"failed": comparison.failed, "threshold_percent": comparison.threshold_percent}
    return json.dumps(
        {"format": JSON_FORMAT, **summary, "notes": comparison.notes, "changes": changes}, indent=1
    )
