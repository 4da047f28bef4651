"""Reads one function's log, from a sweep or from a run, into sections."""

from __future__ import annotations

import re

from . import ivy_log
from .log_lines import (
    END,
    LineError,
    Warn,
    check_other_line,
    count,
    excerpt,
    feed,
    fractional_nanoseconds,
    nanoseconds,
    positive_count,
    warn_cut_short,
    whole_lines,
)
from .records import Record, Section, Span, Tally, Totals

_OPENING = "<backend '"
_HEADER = re.compile(r"<backend '(.+)'>")
_CAUSE = re.compile(r"cause\.([\w.]+)\.(count|total)")
_PART = re.compile(r"part\.([\w.]+)\.(calls|total|intervals)")
_SLOT = re.compile(r"(on_ref|refused)\.(\w+)\.(calls|total|intervals)")

# The stamps that may follow each stamp; "" is the start of a section.
_INSIDE_CALL = ("tb1", "to0", "tb3", "tp0", "tp1", "tb4")
_SUCCESSORS = {
    "": ("tb0",),
    "tb0": _INSIDE_CALL,
    "tb1": ("tb2",),
    "tb2": _INSIDE_CALL,
    "to0": ("to1",),
    "to1": _INSIDE_CALL,
    "tp0": _INSIDE_CALL,
    "tp1": _INSIDE_CALL,
    "tb3": ("tb4",),
    "tb4": ("tt0", "tb0"),
    "tt0": ("tt1",),
    "tt1": ("tb0",),
}
_STAMPS = frozenset(_SUCCESSORS) - {""}

# For each exact total, the tally and the field that it fills.
_TOTALS = {
    "calls": ("whole", "calls"),
    "total": ("whole", "total"),
    "intervals": ("whole", "intervals"),
    "total_backend": ("backend", "total"),
    "backend_intervals": ("backend", "intervals"),
    "total_adaptation": ("adaptation", "total"),
    "adaptation_intervals": ("adaptation", "intervals"),
}


def _fill(tally: Tally, what: str, key: str, value: str) -> None:
    if what == "total":
        tally.length_ns = nanoseconds(key, value)
    if what in ("calls", "count"):
        tally.calls = count(key, value)
    if what in ("intervals", "count"):
        tally.intervals = count(key, value)


def _add_total(totals: Totals, key: str, value: str) -> None:
    if key in _TOTALS:
        tally, what = _TOTALS[key]
        _fill(getattr(totals, tally), what, key, value)
    elif key in ("thread", "region", "compiled"):
        setattr(totals, key, count(key, value))
    elif key in ("on_host.count", "on_host.total"):
        _fill(totals.on_host, key.removeprefix("on_host."), key, value)
    elif cause := _CAUSE.fullmatch(key):
        _fill(totals.causes.setdefault(cause[1], Tally()), cause[2], key, value)
    elif slot := _SLOT.fullmatch(key):
        _fill(getattr(totals, slot[1]).setdefault(slot[2], Tally()), slot[3], key, value)
    elif part := _PART.fullmatch(key):
        _fill(totals.parts.setdefault(part[1], Tally()), part[2], key, value)


class _SectionReader:
    """Fills a section from the `key: value` lines under its header."""

    def __init__(self, section: Section, of_run: bool, keep_spans: bool) -> None:
        self._section = section
        self._of_run = of_run
        self._keep_spans = keep_spans
        self.missing_totals = set(_TOTALS) if of_run else set()
        self._record = Record()
        self._last_key = ""
        self._last_stamp = 0
        # The open part's name, its start, and the record's intervals up to then.
        self._part: tuple[str, int, int] | None = None

    def add(self, line: str) -> None:
        key, _, value = line.partition(":")
        value = value.strip()
        if key in _STAMPS:
            self._add_stamp(key, nanoseconds(key, value))
        elif key.startswith("tp0."):
            self._add_stamp("tp0", nanoseconds(key, value), part=key[len("tp0.") :])
        elif key == "probe":
            self._section.probe_ns = float(fractional_nanoseconds(key, value))
        elif key == "batch":
            self._section.batch = positive_count(key, value)
        else:
            check_other_line(line)
            if self._of_run:
                _add_total(self._section.totals, key, value)
                self.missing_totals.discard(key)

    def close(self) -> None:
        """Checks that the section ends between two records."""
        if "tb0" not in _SUCCESSORS[self._last_key]:
            raise LineError(f"expected {self._expected()} before the section ends")
        if self.missing_totals:
            raise LineError(f"the section above has no '{min(self.missing_totals)}'")

    def cut(self) -> None:
        """Drops the last record if the log stopped between its timed and its plain call."""
        records = self._section.records
        plain_was_due = len(records) > 1 and records[-2].plain_ns is not None
        if self._last_key == "tt0" or (self._last_key == "tb4" and plain_was_due):
            records.pop()

    def _expected(self) -> str:
        return " or ".join(_SUCCESSORS[self._last_key])

    def _add_stamp(self, key: str, stamp: int, part: str = "other") -> None:
        if key not in _SUCCESSORS[self._last_key]:
            raise LineError(f"expected {self._expected()}, not {key}")
        # The timed and the plain call may have run in either order, so their starts are free.
        if key == "tb0":
            self._record = Record(start_ns=stamp)
        elif key != "tt0":
            self._add_interval(key, stamp)
        if self._part and key in ("tp0", "tb4"):
            raise LineError(f"expected tp1 before {key}")
        if key == "tb4":
            self._section.records.append(self._record)
        elif key == "tp0":
            self._part = (part, stamp, self._record.intervals)
        elif key == "tp1":
            self._end_part(stamp)
        self._last_key, self._last_stamp = key, stamp

    def _end_part(self, stamp: int) -> None:
        if not self._part:
            raise LineError("tp1 has no tp0 before it")
        name, start, intervals = self._part
        self._record.parts.append(Span(name, start, stamp, self._record.intervals - intervals))
        self._part = None

    def _add_interval(self, key: str, stamp: int) -> None:
        length = stamp - self._last_stamp
        if length < 0:
            raise LineError(f"{key} is earlier than the {self._last_key} before it")
        record = self._record
        if self._last_key in ("tb1", "tb3"):
            record.backend_ns += length
            record.backend_intervals += 1
            if self._keep_spans:
                record.spans.append(Span("backend", self._last_stamp, stamp))
        elif self._last_key == "to0":
            record.adaptation_ns += length
            record.adaptation_intervals += 1
            if self._keep_spans:
                record.spans.append(Span("adaptation", self._last_stamp, stamp))
        elif self._last_key == "tt0":
            record.plain_ns = length
        else:
            record.gap_ns += length
            record.gap_intervals += 1


class _LogReader:
    """Splits the lines of a log, from its first header on, into sections."""

    def __init__(self, of_run: bool, keep_spans: bool) -> None:
        self.sections: list[Section] = []
        self.ended = False
        self._of_run = of_run
        self._keep_spans = keep_spans
        self._open: _SectionReader | None = None

    def add(self, line: str) -> None:
        header = _HEADER.fullmatch(line)
        if header or line == END:
            if self._open:
                self._open.close()
            self._open = None
            self.ended = not header
            if header:
                self.sections.append(Section(header[1]))
                self._open = _SectionReader(self.sections[-1], self._of_run, self._keep_spans)
        elif self._open:
            self._open.add(line)
        else:
            raise LineError(f"expected a header such as <backend 'ref'>, not {excerpt(line)}")

    def cut(self) -> None:
        if self._open and self._open.missing_totals:
            self.sections.pop()
        elif self._open:
            self._open.cut()


def _is_stray(text: str) -> bool:
    """Tells other text from a log, even from one that is empty, damaged or cut in its header."""
    if "\n" not in text and _OPENING.startswith(text[: len(_OPENING)]):
        return False
    return not any(
        _HEADER.fullmatch(line) or line.partition(":")[0] in _STAMPS
        for line in map(str.strip, text.split("\n"))
    )


def read_log(
    text: str, name: str, warn: Warn, *, of_run: bool = False, keep_spans: bool = False
) -> list[Section]:
    """Returns the sections of one log; none if the text is not a log at all.

    A log cut short gives its whole records and one warning. A malformed line raises LogError with
    `name` and the line's number. Exact totals are read, and required, only in the log of a run.
    """
    lines = whole_lines(text)
    if ivy_log.HEADER.fullmatch(next(filter(None, lines), "")):
        return ivy_log.read_sections(lines, name, warn)
    if _is_stray(text):
        return []
    reader = _LogReader(of_run, keep_spans)
    feed(lines, name, reader.add)
    if not reader.ended:
        reader.cut()
        warn_cut_short(name, warn)
    return reader.sections
