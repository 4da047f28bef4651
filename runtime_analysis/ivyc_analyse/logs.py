"""Reads timing logs into records. Lengths stay as logged: no probe is subtracted here."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

FORMAT = 1
END = "end of analysis"

_OPENING = "<backend '"
_HEADER = re.compile(r"<backend '(.+)'>|<module '([^']+)'.*>")
_KEY = re.compile(r"[A-Za-z_][\w.-]*")
_COUNT = re.compile(r"[0-9]{1,18}")
# Ivy prints Python floats, so any number of decimals and an exponent must be read. The bounds
# keep a stamp's nanoseconds within Decimal's 28 digits, and every length within a float.
_SECONDS = re.compile(r"[0-9]{1,18}(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?")

# The stamps that may follow each stamp; "" is the start of a section.
_INSIDE_CALL = ("tb1", "to0", "tb3", "tb4")
_SUCCESSORS = {
    "": ("tb0",),
    "tb0": _INSIDE_CALL,
    "tb1": ("tb2",),
    "tb2": _INSIDE_CALL,
    "to0": ("to1",),
    "to1": _INSIDE_CALL,
    "tb3": ("tb4",),
    "tb4": ("tt0", "tb0"),
    "tt0": ("tt1",),
    "tt1": ("tb0",),
}
_STAMPS = frozenset(_SUCCESSORS) - {""}

Warn = Callable[[str], None]


class LogError(Exception):
    """Logs that cannot be analysed. The message is for the user, and says where the fault is."""


class _LineError(Exception):
    """A fault in one line, raised by code that does not know the line's place."""


class Subject(NamedTuple):
    """What was timed."""

    dim: int
    module: str
    function: str
    backend: str


@dataclass
class Record:
    """One batch of calls, in nanoseconds.

    The stamps of the timed call cut it into intervals, each of which is backend time, adaptation
    or a gap between those. Every interval holds the cost of one stamp, hence the counts.
    """

    backend_ns: int = 0
    backend_intervals: int = 0
    adaptation_ns: int = 0
    adaptation_intervals: int = 0
    gap_ns: int = 0
    gap_intervals: int = 0
    plain_ns: int | None = None


@dataclass
class Section:
    """The whole records under one header."""

    backend: str
    probe_ns: float = 0.0
    batch: int = 1
    records: list[Record] = field(default_factory=list)


def _nanoseconds(key: str, text: str) -> Decimal:
    if not _SECONDS.fullmatch(text):
        raise _LineError(f"{key} must be a number of seconds, not {_excerpt(text)}")
    return Decimal(text).scaleb(9)


def _count(key: str, text: str) -> int:
    if not _COUNT.fullmatch(text) or int(text) == 0:
        raise _LineError(f"{key} must be a positive whole number, not {_excerpt(text)}")
    return int(text)


def _excerpt(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "...")


class _SectionReader:
    """Fills a section from the `key: value` lines under its header."""

    def __init__(self, section: Section) -> None:
        self._section = section
        self._record = Record()
        self._last_key = ""
        self._last_stamp = 0

    def add(self, line: str) -> None:
        key, colon, value = line.partition(":")
        value = value.strip()
        if key in _STAMPS:
            self._add_stamp(key, round(_nanoseconds(key, value)))
        elif key == "probe":
            self._section.probe_ns = float(_nanoseconds(key, value))
        elif key == "batch":
            self._section.batch = _count(key, value)
        elif key == "format":
            if _count(key, value) > FORMAT:
                raise _LineError(
                    f"the log has format {value}, and this ivyc-analyse reads up to format "
                    f"{FORMAT}; use the one that came with the library that wrote the log"
                )
        elif not (colon and _KEY.fullmatch(key)):
            raise _LineError(f"expected a header or 'key: number', not {_excerpt(line)}")

    def close(self) -> None:
        """Checks that the section ends between two records."""
        if "tb0" not in _SUCCESSORS[self._last_key]:
            raise _LineError(f"expected {self._expected()} before the section ends")

    def cut(self) -> None:
        """Drops the last record if the log stopped between its timed and its plain call."""
        records = self._section.records
        plain_was_due = len(records) > 1 and records[-2].plain_ns is not None
        if self._last_key == "tt0" or (self._last_key == "tb4" and plain_was_due):
            records.pop()

    def _expected(self) -> str:
        return " or ".join(_SUCCESSORS[self._last_key])

    def _add_stamp(self, key: str, stamp: int) -> None:
        if key not in _SUCCESSORS[self._last_key]:
            raise _LineError(f"expected {self._expected()}, not {key}")
        # The timed and the plain call may have run in either order, so their starts are free.
        if key == "tb0":
            self._record = Record()
        elif key != "tt0":
            self._add_interval(key, stamp - self._last_stamp)
        if key == "tb4":
            self._section.records.append(self._record)
        self._last_key, self._last_stamp = key, stamp

    def _add_interval(self, key: str, length: int) -> None:
        if length < 0:
            raise _LineError(f"{key} is earlier than the {self._last_key} before it")
        record = self._record
        if self._last_key in ("tb1", "tb3"):
            record.backend_ns += length
            record.backend_intervals += 1
        elif self._last_key == "to0":
            record.adaptation_ns += length
            record.adaptation_intervals += 1
        elif self._last_key == "tt0":
            record.plain_ns = length
        else:
            record.gap_ns += length
            record.gap_intervals += 1


class _LogReader:
    """Splits the lines of a log, from its first header on, into sections."""

    def __init__(self) -> None:
        self.sections: list[Section] = []
        self.ended = False
        self._open: _SectionReader | None = None

    def add(self, line: str) -> None:
        header = _HEADER.fullmatch(line)
        if header or line == END:
            if self._open:
                self._open.close()
            self._open = None
            self.ended = not header
            if header:
                self.sections.append(Section(header[1] or header[2]))
                self._open = _SectionReader(self.sections[-1])
        elif self._open:
            self._open.add(line)
        else:
            raise _LineError(f"expected a header such as <backend 'ref'>, not {_excerpt(line)}")

    def cut(self) -> None:
        if self._open:
            self._open.cut()


def _is_stray(lines: list[str]) -> bool:
    """Tells other text from a log, even from one that is empty, damaged or cut in its header."""
    if len(lines) == 1 and _OPENING.startswith(lines[0][: len(_OPENING)]):
        return False
    return not any(
        _HEADER.fullmatch(line) or line.partition(":")[0] in _STAMPS
        for line in map(str.strip, lines)
    )


def read_log(text: str, name: str, warn: Warn) -> list[Section]:
    """Returns the sections of one log; none if the text is not a log at all.

    A log cut short gives its whole records and one warning. A malformed line raises LogError with
    `name` and the line's number.
    """
    lines = text.split("\n")
    if _is_stray(lines):
        return []
    # A last line with no line end may have lost digits and still look like a number.
    if lines[-1].strip() != END:
        lines.pop()
    reader = _LogReader()
    for number, line in enumerate(map(str.strip, lines), 1):
        if line:
            try:
                reader.add(line)
            except _LineError as error:
                raise LogError(f"{name}:{number}: {error}") from None
    if not reader.ended:
        reader.cut()
        warn(f"{name}: the log is cut short (no '{END}'); only its whole records are used")
    return reader.sections


def _find_logs(root: Path) -> Iterator[tuple[int, Path]]:
    # Path.glob would pass over a folder that cannot be read, and its figures with it.
    for dim in sorted(root.iterdir()):
        if _COUNT.fullmatch(dim.name) and dim.is_dir():
            for module in sorted(filter(Path.is_dir, dim.iterdir())):
                for path in sorted(module.iterdir()):
                    if path.suffix == ".txt" and path.is_file():
                        yield int(dim.name), path


def read_tree(root: Path, warn: Warn) -> dict[Subject, list[Section]]:
    """Reads root/<DIM>/<module>/<function>.txt, and ignores everything else under root.

    Every section returned has a record. Raises LogError if there is none, or if a log is
    unreadable or malformed.
    """
    found: dict[Subject, list[Section]] = {}
    try:
        for dim, path in _find_logs(root):
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            for section in read_log(text, str(path), warn):
                if section.records:
                    subject = Subject(dim, path.parent.name, path.stem, section.backend)
                    found.setdefault(subject, []).append(section)
    except OSError as error:
        raise LogError(f"cannot read {error.filename or root}: {error.strerror}") from None
    if not found:
        raise LogError(
            f"no timing records in {root} (looked for <DIM>/<module>/<function>.txt); "
            "'ivyc time --out DIR' writes them"
        )
    return found
