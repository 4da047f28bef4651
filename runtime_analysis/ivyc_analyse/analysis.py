"""Everything that is worked out from one folder of logs, ready for any kind of output."""

from __future__ import annotations

from dataclasses import dataclass

from .advice import Advice, advise
from .run_figures import Profile, count_threads, profile_of
from .sweep_figures import Row, worst_first
from .tree import Logs
from .wording import counted, duration, listed


@dataclass
class Analysis:
    logs: Logs
    sweep: list[Row]
    profile: Profile | None
    advice: list[Advice]


def analyse(logs: Logs) -> Analysis:
    profile = profile_of(logs.processes) if logs.launches else None
    advice = advise(logs.processes, profile) if profile else []
    return Analysis(logs, worst_first(logs.sweep), profile, advice)


def programs(logs: Logs) -> str:
    return listed(dict.fromkeys(process.program for process in logs.processes))


def what_was_pooled(logs: Logs, as_repeats: bool = False) -> str:
    processes = logs.processes
    ranks = {process.rank for process in processes} - {None}
    threads = sum(map(count_threads, processes))
    members = [counted(len(processes), "process"), counted(threads, "thread")]
    if ranks:
        members.insert(0, counted(len(ranks), "MPI rank"))
    runs = "Run" if len(logs.launches) == 1 else f"{len(logs.launches)} runs"
    folders = listed((process.folder.absolute().name for process in processes), 2)
    text = f"{runs} of {programs(logs)}: {', '.join(members)} ({folders})."
    if as_repeats and len(logs.launches) > 1:
        text += " The best of the runs counts."
    elif max(threads, len(processes)) > 1:
        text += " Their times are added up."
    if logs.earlier_launches:
        text += f" Left out: {counted(logs.earlier_launches, 'earlier run')}; see --all-runs."
    return text


def where_time_went(profile: Profile) -> str:
    library, outside = profile.library_ns, profile.outside_ns
    return (
        f"{duration(profile.total_ns)} in all: {duration(library)} "
        f"({profile.share(library):.1f}%) in the library and {duration(outside)} "
        f"({profile.share(outside):.1f}%) outside it. "
        f"The probes' {duration(profile.probes_ns)} is subtracted."
    )
