"""The command line."""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path

from .benchmarks import BENCHMARKS
from .kit import PACKED, Kit
from .stages import OUT_OF_TIME, SECONDS, Plan, run_stages
from .verdicts import Status, table_row

USUAL_SECONDS = 570  # ten minutes, less the time to stop and tidy up
MOST_USUAL_JOBS = 16  # they all take turns on one card


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Verifies, sanitizes and times a backend. Run it with the Python that has"
        " PyTorch. The exit status is 0 only if every chosen stage ran and passed."
    )
    add = parser.add_argument
    add("logs", type=Path, metavar="LOGS", help="a folder for the logs and the closing table")
    add("--backend", metavar="NAME", default="cuda", help="default: cuda")
    add("--stage", choices=list(SECONDS), action="append", help="may repeat (default: all)")
    add("--goals", action="store_true", help="add the stages that the speed goals need")
    add("--function", metavar="F", action="append", default=[], help="check only it; may repeat")
    add("--seconds", type=int, metavar="N", default=USUAL_SECONDS, help="default: %(default)s")
    jobs = min(len(os.sched_getaffinity(0)), MOST_USUAL_JOBS)
    add("--jobs", type=int, metavar="N", default=jobs, help="checking processes (%(default)s)")
    add("--rebuild", action="store_true", help="build the packed sources, and try those programs")
    arguments = parser.parse_args()
    if arguments.seconds < 1 or arguments.jobs < 1:
        parser.error("--seconds and --jobs must be at least 1")
    if any("/" in function for function in arguments.function):
        parser.error("--function takes the name of a function, with no case")
    if not (PACKED / "sources.tar.gz").exists():
        parser.error(f"{PACKED} is not a packed folder; `make gpu-trial` makes one")
    return arguments


def run_trial(kit: Kit, plan: Plan) -> bool:
    """summary.txt grows by a row a stage, so a trial that is cut short still leaves its part."""
    title = f"Trial of {kit.backend}"
    if plan.functions:
        title += f", checking only {', '.join(plan.functions)}"
    plan.logs.mkdir(parents=True, exist_ok=True)
    with (plan.logs / "summary.txt").open("w", encoding="utf-8") as summary:

        def say(line: str) -> None:
            for file in (sys.stdout, summary):
                print(line, file=file, flush=True)

        say(f"{title}, with logs in {plan.logs}")
        statuses, unreached = [], []
        for stage, verdict in run_stages(kit, plan):
            say(table_row(stage, verdict))
            statuses.append(verdict.status)
            unreached += [f"--stage {stage}"] * (verdict.detail == OUT_OF_TIME)
        if unreached:
            say(f"To run the rest, give {' '.join(unreached)}")
        passed = statuses.count(Status.PASSED)
        left_out = len(SECONDS) - len(plan.stages)
        say(
            f"{passed} of {len(statuses)} stages passed" + f"; {left_out} left out" * (left_out > 0)
        )
    return passed == len(statuses)


def main() -> int:
    arguments = read_arguments()
    chosen = arguments.stage or []
    if arguments.goals:
        chosen += [*(each.name for each in BENCHMARKS if each.goal), "goals"]
    stages = [stage for stage in SECONDS if not chosen or stage in chosen]
    plan = Plan(
        stages,
        arguments.function,
        arguments.seconds,
        arguments.jobs,
        arguments.rebuild,
        arguments.logs,
    )
    # As an exception, each of these stops the running commands and saves their output.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="ivyc-trial-") as scratch:
            return 0 if run_trial(Kit(arguments.backend, Path(scratch)), plan) else 1
    except (OSError, KeyboardInterrupt) as error:
        print(f"run: {str(error) or 'interrupted'}", file=sys.stderr)
        return 1
