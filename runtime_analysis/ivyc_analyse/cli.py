"""The command line: arguments, messages and the exit status."""

from __future__ import annotations

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from .figures import worst_first
from .logs import LogError, read_tree
from .report import format_table, printable, write_csv

PROGRAM = "ivyc-analyse"


def _parser(version: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description="Print the backend, adaptation and dispatch time of each function and backend "
        "in libivyc's timing logs, worst overhead first.",
        epilog="Exit status: 0 on success, 1 if the logs cannot be read or the output cannot be "
        "written, 2 for a wrong command line.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "dir",
        metavar="DIR",
        type=Path,
        help="the folder that holds <DIM>/<module>/<function>.txt, as written by 'ivyc time'",
    )
    parser.add_argument("--csv", metavar="FILE", help="also write the figures to FILE as CSV")
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {version}")
    return parser


def _warn(message: str) -> None:
    print(f"{PROGRAM}: warning: {printable(message)}", file=sys.stderr)


def _fail(message: str) -> int:
    print(f"{PROGRAM}: error: {printable(message)}", file=sys.stderr)
    return 1


def _analyse(root: Path, csv_path: str | None) -> int:
    try:
        rows = worst_first(read_tree(root, _warn))
    except LogError as error:
        return _fail(str(error))
    # The file comes first, so that it is whole even if the table's reader stops early.
    if csv_path is not None:
        try:
            with open(csv_path, "w", encoding="utf-8", newline="") as out:
                write_csv(rows, out)
        except OSError as error:
            return _fail(f"cannot write {csv_path}: {error.strerror}")
    print(format_table(rows))
    return 0


def main(argv: Sequence[str] | None = None, version: str = "(version unknown)") -> int:
    """Runs the command and returns its exit status. Only the launcher knows the version."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        try:
            arguments = _parser(version).parse_args(argv)
            return _analyse(arguments.dir, arguments.csv)
        finally:
            # Left to the interpreter's exit, a failed write could not be handled.
            print(end="", flush=True)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        # What is still buffered would fail a second time at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 0
        return _fail(f"cannot write to standard output: {error.strerror}")
