"""The order of the stages, and how they share the time."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from . import benchmarks, checks
from .kit import Kit, set_up
from .processes import Shell
from .verdicts import Status, Verdict

# Each stage's part of the time that is left when it starts, against the parts of those after it.
SHARES = {
    "verify": 200,
    "matmul": 25,
    "conv2d": 35,
    "eos": 30,
    "tke": 45,
    "isoneutral": 65,
    "goals": 0,
    "racecheck": 40,
    "initcheck": 40,
    "memcheck": 90,
}


@dataclass
class Plan:
    stages: list[str]  # in the order of SHARES
    functions: list[str]  # empty for all
    seconds: float
    jobs: int
    rebuild: bool
    logs: Path


Action = Callable[[Shell], Verdict]


def actions(kit: Kit, functions: list[str]) -> dict[str, tuple[Action, str]]:
    """What each stage does, and the name of its log."""
    ratios: dict[str, float] = {}
    table: dict[str, tuple[Action, str]] = {
        "verify": (partial(checks.verify, kit, functions=functions), "verify"),
        "goals": (lambda _: benchmarks.judge_goals(kit, ratios), "benchmarks"),
    }
    for each in benchmarks.BENCHMARKS:
        action = partial(benchmarks.compare, kit, benchmark=each, ratios=ratios)
        table[each.name] = action, "benchmarks"
    for tool in checks.SANITIZER_OPTIONS:
        table[tool] = partial(checks.sanitize, kit, functions=functions, tool=tool), tool
    return table


def timed(action: Action, shell: Shell) -> Verdict:
    start = time.monotonic()
    verdict = action(shell)
    return replace(verdict, seconds=time.monotonic() - start)


def run_stages(kit: Kit, plan: Plan) -> Iterator[tuple[str, Verdict]]:
    end = time.monotonic() + plan.seconds
    table = actions(kit, plan.functions)
    for log in {"setup", *(log for _, log in table.values())}:
        (plan.logs / f"{log}.log").unlink(missing_ok=True)

    shell = Shell(kit.environment(), plan.logs / "setup.log", end)
    setup = timed(partial(set_up, kit, rebuild=plan.rebuild), shell)
    yield "setup", setup
    for place, stage in enumerate(plan.stages):
        if setup.status != Status.PASSED:
            yield stage, Verdict(Status.SKIPPED, f"{kit.backend} did not load")
            continue
        action, log = table[stage]
        part = SHARES[stage] / max(1, sum(SHARES[later] for later in plan.stages[place:]))
        deadline = time.monotonic() + part * (end - time.monotonic())
        shell = Shell(kit.environment(), plan.logs / f"{log}.log", deadline, plan.jobs)
        yield stage, timed(action, shell)
