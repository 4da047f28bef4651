"""What every kind of log shares: its lines, its numbers, its ending and its errors."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from pathlib import Path

FORMAT = 1
END = "end of analysis"
COUNT = re.compile(r"[0-9]{1,18}")

_KEY = re.compile(r"[A-Za-z_][\w.-]*")
_WHOLE_NANOSECONDS = re.compile(r"[0-9]{1,18}\.[0-9]{9}")
# Ivy prints Python floats, so any number of decimals and an exponent must be read. The bounds
# keep a stamp's nanoseconds within Decimal's 28 digits, and every length within a float.
_SECONDS = re.compile(r"[0-9]{1,18}(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?")

Warn = Callable[[str], None]


class LogError(Exception):
    """Logs that cannot be analysed. The message is for the user, and says where the fault is."""


class LineError(Exception):
    """A fault in one line, raised by code that does not know the line's place."""


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="backslashreplace")


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "...")


def fractional_nanoseconds(key: str, text: str) -> Decimal:
    if not _SECONDS.fullmatch(text):
        raise LineError(f"{key} must be a number of seconds, not {excerpt(text)}")
    return Decimal(text).scaleb(9)


def nanoseconds(key: str, text: str) -> int:
    if _WHOLE_NANOSECONDS.fullmatch(text):
        return int(text.replace(".", ""))
    return round(fractional_nanoseconds(key, text))


def count(key: str, text: str) -> int:
    if not COUNT.fullmatch(text):
        raise LineError(f"{key} must be a whole number, not {excerpt(text)}")
    return int(text)


def positive_count(key: str, text: str) -> int:
    if not COUNT.fullmatch(text) or int(text) == 0:
        raise LineError(f"{key} must be a positive whole number, not {excerpt(text)}")
    return int(text)


def check_other_line(line: str) -> None:
    """Passes an unknown key and a format that can be read, and raises LineError for the rest."""
    key, colon, value = line.partition(":")
    if key == "format" and positive_count(key, value.strip()) > FORMAT:
        raise LineError(
            f"the log has format {value.strip()}, and this ivyc-analyse reads up to format "
            f"{FORMAT}; use the one that came with the library that wrote the log"
        )
    if not (colon and _KEY.fullmatch(key)):
        raise LineError(f"expected a header or 'key: number', not {excerpt(line)}")


def whole_lines(text: str) -> list[str]:
    """Leaves out a last line with no line end, which may have lost digits."""
    lines = [line.strip() for line in text.split("\n")]
    return lines if lines[-1] == END else lines[:-1]


def feed(lines: Iterable[str], name: str, add: Callable[[str], None]) -> None:
    """Gives `add` each line that is not blank, and puts the line's place on its LineError."""
    for number, line in enumerate(lines, 1):
        if line:
            try:
                add(line)
            except LineError as error:
                raise LogError(f"{name}:{number}: {error}") from None


def warn_cut_short(name: str, warn: Warn) -> None:
    warn(f"{name}: the log is cut short (no '{END}'); only its whole records are used")
