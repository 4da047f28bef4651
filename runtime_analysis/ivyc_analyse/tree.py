"""Finds the logs under a folder, and reads them. No path is ever made from a log's contents."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .function_log import read_log
from .launches import group_launches
from .log_lines import COUNT, LogError, Warn, read_text
from .records import Sections, Subject
from .run_log import RUN_FILE, Process, read_process
from .yardstick import add_yardsticks


@dataclass
class Logs:
    sweep: Sections
    launches: list[list[Process]]
    earlier_launches: int = 0

    @property
    def processes(self) -> list[Process]:
        return [process for launch in self.launches for process in launch]

    def add(self, repeat: Logs) -> None:
        for subject, sections in repeat.sweep.items():
            self.sweep.setdefault(subject, []).extend(sections)
        self.launches += repeat.launches
        self.earlier_launches += repeat.earlier_launches


def _function_logs(root: Path) -> Iterator[tuple[int, Path]]:
    # Path.glob would pass over a folder that cannot be read, and its figures with it.
    for dim in sorted(root.iterdir()):
        if COUNT.fullmatch(dim.name) and dim.is_dir():
            for module in sorted(filter(Path.is_dir, dim.iterdir())):
                for path in sorted(module.iterdir()):
                    # Ivy leaves the stamps of its private functions in _NAME.txt.
                    if path.suffix == ".txt" and path.name[0] not in "._" and path.is_file():
                        yield int(dim.name), path


def _read_sections(root: Path, warn: Warn, of_run: bool, keep_spans: bool) -> Sections:
    found: Sections = {}
    for dim, path in _function_logs(root):
        text = read_text(path)
        for section in read_log(text, str(path), warn, of_run=of_run, keep_spans=keep_spans):
            if section.totals.whole.calls if of_run else section.records:
                subject = Subject(dim, path.parent.name, path.stem, section.backend)
                found.setdefault(subject, []).append(section)
    return found


def _has_run_file(folder: Path) -> bool:
    try:
        text = read_text(folder / RUN_FILE).lstrip()
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return False
    return text.startswith("<run '") or "<run '".startswith(text)


def _run_folders(root: Path) -> list[Path]:
    if _has_run_file(root):
        return [root]
    runs = root / "runs"
    if not runs.is_dir():
        return list(filter(_has_run_file, sorted(root.iterdir())))
    return [
        folder
        for folder in sorted(filter(Path.is_dir, runs.iterdir()))
        if _has_run_file(folder) or any(_function_logs(folder))
    ]


def _read_calls(process: Process, warn: Warn, keep_spans: bool) -> None:
    process.sections = _read_sections(process.folder, warn, True, keep_spans)
    records = [
        record
        for sections in process.sections.values()
        for section in sections
        for record in section.records
    ]
    if not process.length_ns and records:
        process.start_ns = min(record.start_ns for record in records)
        process.end_ns = max(record.end_ns for record in records)
    if not process.finished:
        warn(f"{process.folder}: the process had not finished; these are its figures so far")


def _read_logs(root: Path, warn: Warn, all_runs: bool, keep_spans: bool) -> Logs:
    folders = _run_folders(root)
    launches = group_launches(read_process(folder, warn) for folder in folders)
    chosen = launches if all_runs else launches[-1:]
    sweep = {} if folders == [root] else _read_sections(root, warn, False, keep_spans)
    add_yardsticks(root, sweep, warn)
    logs = Logs(sweep, chosen, len(launches) - len(chosen))
    for process in logs.processes:
        _read_calls(process, warn, keep_spans)
    return logs


def read_tree(root: Path, warn: Warn, *, all_runs: bool = False, keep_spans: bool = False) -> Logs:
    """Reads the sweep under root and the latest launch under root/runs.

    `root` may also be that `runs` folder, or one process's. Raises LogError if there is nothing to
    analyse, or if a log is unreadable or malformed.
    """
    try:
        logs = _read_logs(root, warn, all_runs, keep_spans)
    except OSError as error:
        raise LogError(f"cannot read {error.filename or root}: {error.strerror}") from None
    if not (logs.sweep or logs.launches):
        raise LogError(
            f"no timing records in {root} (looked for <DIM>/<module>/<function>.txt and runs/); "
            "'ivyc time --out DIR' or 'IVYC_TIME=DIR ./program' writes them"
        )
    return logs
