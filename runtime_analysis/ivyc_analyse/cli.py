"""The command line: arguments, messages and the exit status."""

from __future__ import annotations

import argparse
import io
import math
import os
import shutil
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from .analysis import Analysis, analyse
from .compare import DEFAULT_THRESHOLD_PERCENT, compare
from .compare_report import comparison_json, format_comparison
from .export import format_csv, format_json
from .log_lines import LogError
from .page import format_page
from .summary import format_summary
from .terminal import format_analysis
from .trace import format_trace
from .tree import read_tree
from .wording import printable

PROGRAM = "ivyc-analyse"
EXIT_SLOWER = 3
_PLOT_FORMATS = {".png": "png", ".svg": "svg"}


class _OutputError(Exception):
    """The message is for the user."""


def _plot_path(text: str) -> Path:
    if Path(text).suffix.lower() not in _PLOT_FORMATS:
        raise argparse.ArgumentTypeError(f"{text!r} must end in .png or .svg")
    return Path(text)


def _row_count(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) <= 1000):
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number from 1 to 1000")
    return int(text)


def _percentage(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 < percent < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} must be a percentage above 0, such as 50")
    return percent


def _analyse_parser(version: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description="Show where the time goes in libivyc's timing logs: each function's overhead "
        "in a sweep, and its share of a program's run, with advice.",
        epilog=f"'{PROGRAM} compare OLD NEW' looks for slowdowns, and has a --help of its own. "
        "Exit status: 0 on success, 1 if the logs cannot be read or the output cannot be "
        "written, 2 for a wrong command line.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("dir", metavar="DIR", type=Path, help="from 'ivyc time' or IVYC_TIME, or one run's folder")
    add("--all-runs", action="store_true", help="add up all the runs in DIR, not only the latest")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--summary", action="store_true", help="print only the main figures")
    instead("--json", action="store_true", help="print JSON in place of the tables")
    add("--csv", metavar="FILE", type=Path, help="write the functions' figures as CSV")
    add("--html", metavar="FILE", type=Path, help="write one self-contained page")
    add("--plot", metavar="FILE", type=_plot_path, help="draw a .png or .svg; needs matplotlib")
    add("--top", metavar="N", type=_row_count, default=20, help="functions in a plot (default 20)")
    add("--trace", metavar="FILE", type=Path, help="write Chrome trace JSON, for Perfetto")
    add("--version", action="version", version=f"{PROGRAM} {version}")
    return parser


def _compare_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"{PROGRAM} compare",
        description="List what changed beyond the noise between two sweeps, or two runs.",
        epilog=f"Exit status: 0 if nothing is slower past the threshold, {EXIT_SLOWER} if "
        "something is, 1 if the logs cannot be read or have nothing in common, 2 for a wrong "
        "command line.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("old", metavar="OLD", type=Path, help="the logs from before the change")
    add("new", metavar="NEW", type=Path, help="the logs from after it")
    add(
        "--threshold",
        metavar="PERCENT",
        type=_percentage,
        default=DEFAULT_THRESHOLD_PERCENT,
        help="how much slower is a failure (default %(default)s)",
    )
    add(
        "--again",
        metavar="DIR",
        type=Path,
        action="append",
        default=[],
        help="a repeat of NEW, so that a slowdown counts only if both show it",
    )
    add("--all-runs", action="store_true", help="take all the runs in a folder as repeats")
    add("--json", action="store_true", help="print JSON in place of the table")
    return parser


def _warn(message: str) -> None:
    print(f"{PROGRAM}: warning: {printable(message)}", file=sys.stderr)


def _fail(message: str) -> int:
    print(f"{PROGRAM}: error: {printable(message)}", file=sys.stderr)
    return 1


def _load_plotter() -> Callable[[Analysis, str, int], bytes]:
    try:
        from .plot import draw
    except ImportError as error:
        raise _OutputError(
            f"--plot needs matplotlib 3.6 or later ({error}); run '{sys.executable} -m pip install "
            "matplotlib', or use --html, which needs no package"
        ) from None
    return draw


def _write(path: Path, content: str | bytes) -> None:
    try:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise _OutputError(f"cannot write {path}: {error.strerror}") from None


def _full_command(options: argparse.Namespace) -> list[str]:
    """How this command would be typed to print the full tables. A path to it is kept as given."""
    given = Path(sys.argv[0])
    program = (
        sys.argv[0] if given.name == PROGRAM and shutil.which(PROGRAM) != str(given) else PROGRAM
    )
    folder = str(options.dir)
    return [program, "./" * folder.startswith("-") + folder, *["--all-runs"] * options.all_runs]


def _analyse(options: argparse.Namespace) -> int:
    warnings: list[str] = []

    def warn(message: str) -> None:
        warnings.append(message)
        _warn(message)

    draw = _load_plotter() if options.plot else None
    logs = read_tree(options.dir, warn, all_runs=options.all_runs, keep_spans=bool(options.trace))
    analysis = analyse(logs)
    # The files come first, so that they are whole even if the table's reader stops early.
    if options.csv:
        _write(options.csv, format_csv(analysis))
    if options.html:
        _write(options.html, format_page(analysis, warnings))
    if options.trace:
        _write(options.trace, format_trace(logs))
    if draw:
        file_format = _PLOT_FORMATS[options.plot.suffix.lower()]
        _write(options.plot, draw(analysis, file_format, options.top))
    if options.summary:
        return _print(format_summary(analysis, _full_command(options)), 0)
    return _print(format_json(analysis) if options.json else format_analysis(analysis), 0)


def _compare(options: argparse.Namespace) -> int:
    old = read_tree(options.old, _warn, all_runs=options.all_runs)
    new = read_tree(options.new, _warn, all_runs=options.all_runs)
    for folder in options.again:
        new.add(read_tree(folder, _warn, all_runs=options.all_runs))
    comparison = compare(old, new, options.threshold)
    text = comparison_json(comparison) if options.json else format_comparison(comparison)
    return _print(text, EXIT_SLOWER if comparison.failed else 0)


def _print(text: str, status: int, end: str = "\n") -> int:
    """Returns `status` even if the reader has stopped, so that a pipe cannot hide a slowdown."""
    try:
        print(text, end=end, flush=True)
    except OSError as error:
        # What is still buffered would fail a second time at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            return _fail(f"cannot write to standard output: {error.strerror}")
    return status


def main(argv: Sequence[str] | None = None, version: str = "(version unknown)") -> int:
    """Runs the command and returns its exit status. Only the launcher knows the version."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        if arguments[:1] == ["compare"]:
            return _compare(_compare_parser().parse_args(arguments[1:]))
        return _analyse(_analyse_parser(version).parse_args(arguments))
    except (LogError, _OutputError) as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except SystemExit as ending:
        # Flushes the help here, since a failed write at the interpreter's exit cannot be handled.
        return _print("", int(ending.code or 0), end="")
