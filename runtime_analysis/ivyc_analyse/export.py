"""An analysis as CSV and as JSON, for programs."""

from __future__ import annotations

import csv
import io
import json

from .analysis import Analysis
from .records import Subject
from .run_figures import Cost, Profile, count_threads
from .sweep_figures import Row
from .wording import printable

JSON_FORMAT = 1
_TIMES = ("total_ns", "backend_ns", "adaptation_ns", "dispatch_ns")


def _csv_text(name: str) -> str:
    """A leading apostrophe stops a spreadsheet from taking a name for a formula."""
    name = printable(name)
    return "'" + name if name.lstrip().startswith(("=", "+", "-", "@")) else name


def _csv_cells(subject: Subject, figures: Row | Cost, calls: int) -> list[object]:
    return [
        subject.dim,
        *map(_csv_text, (subject.module, subject.function, subject.backend)),
        *(f"{getattr(figures, time) / calls:.1f}" for time in _TIMES),
        f"{figures.overhead_percent:.2f}",
    ]


def format_csv(analysis: Analysis) -> str:
    """Times are for one call. A run adds two columns, which are empty in a sweep's rows."""
    out, profile = io.StringIO(), analysis.profile
    writer = csv.writer(out, lineterminator="\n")
    run_columns = ["calls", "share_percent"] if profile else []
    writer.writerow([*Subject._fields, *_TIMES, "overhead_percent", *run_columns])
    for row in analysis.sweep:
        writer.writerow(_csv_cells(row.subject, row, 1) + [""] * len(run_columns))
    if profile:
        for subject, cost in profile.functions.items():
            share = f"{profile.share(cost.total_ns):.2f}"
            writer.writerow([*_csv_cells(subject, cost, cost.calls), cost.calls, share])
    return out.getvalue()


def _figures(subject: Subject, figures: Row | Cost) -> dict[str, object]:
    return {
        **subject._asdict(),
        **{time: round(getattr(figures, time), 1) for time in _TIMES},
        "overhead_percent": round(figures.overhead_percent, 2),
    }


def _run(analysis: Analysis, profile: Profile) -> dict[str, object]:
    def time_and_share(time_ns: float) -> dict[str, object]:
        return {"total_ns": round(time_ns, 1), "share_percent": round(profile.share(time_ns), 2)}

    return {
        "processes": [
            {
                "folder": printable(str(process.folder)),
                "program": process.program,
                "pid": process.pid,
                "rank": process.rank,
                "threads": count_threads(process),
                "wall_ns": process.length_ns,
                "finished": process.finished,
            }
            for process in analysis.logs.processes
        ],
        "runs_pooled": len(analysis.logs.launches),
        "runs_left_out": analysis.logs.earlier_launches,
        **{
            time: round(getattr(profile, time), 1)
            for time in ("total_ns", "library_ns", "outside_ns", "probes_ns")
        },
        "functions": [
            {**_figures(subject, cost), "calls": cost.calls, **time_and_share(cost.total_ns)}
            for subject, cost in profile.functions.items()
        ],
        "regions": [
            {
                "path": path,
                "entries": region.entries,
                **time_and_share(region.time_ns),
                "library_ns": round(region.library_ns, 1),
            }
            for path, region in profile.regions.items()
        ],
        "parts": [
            {**part._asdict(), "calls": amount.calls, **time_and_share(amount.time_ns)}
            for part, amount in profile.parts.items()
        ],
        "fallbacks": [
            {**fallback._asdict(), "calls": amount.calls, **time_and_share(amount.time_ns)}
            for fallback, amount in profile.fallbacks.items()
        ],
        "refusals": [
            {**refusal._asdict(), "calls": amount.calls, **time_and_share(amount.time_ns)}
            for refusal, amount in profile.refusals.items()
        ],
        "advice": [
            {
                "kind": advice.kind,
                **time_and_share(advice.time_ns),
                "finding": advice.finding,
                "remedy": advice.remedy,
            }
            for advice in analysis.advice
        ],
    }


def format_json(analysis: Analysis) -> str:
    sweep = [
        {
            **_figures(row.subject, row),
            "total_spread_ns": round(row.total_spread_ns, 1),
            "dispatch_spread_ns": round(row.dispatch_spread_ns, 1),
            "dispatch_below_noise": row.below_noise,
        }
        for row in analysis.sweep
    ]
    run = _run(analysis, analysis.profile) if analysis.profile else None
    return json.dumps({"format": JSON_FORMAT, "sweep": sweep, "run": run}, indent=1)
