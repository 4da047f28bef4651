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

# The seconds that each stage is expected to need. Those that tell most about whether the backend is
# right come first. Together they are more than one trial has.
SECONDS = {
    "large": 90,
    "verify": 150,
    "dlpack": 15,
    "tf32": 30,
    "halves": 25,
    "transforms": 20,
    "cnn": 25,
    "resnet": 35,
    "minilm": 35,
    "mppi": 30,
    "wave": 30,
    "racecheck": 40,
    "stream": 20,
    "eos": 30,
    "tke": 45,
    "isoneutral": 65,
    "matmul": 20,
    "matmul-bf16": 25,
    "conv2d-grad": 35,
    "conv2d-grad-bf16": 35,
    "cnn-bf16": 25,
    "goals": 0,
    "memcheck": 90,
    "initcheck": 40,
}
OUT_OF_TIME = "no time was left"


@dataclass
class Plan:
    stages: list[str]  # in the order of SECONDS
    functions: list[str]  # empty for all
    seconds: float
    jobs: int
    rebuild: bool
    logs: Path


Action = Callable[[Shell], Verdict]


def actions(kit: Kit, functions: list[str]) -> dict[str, tuple[Action, str]]:
    """What each stage does, and the name of its log."""
    ratios: dict[str, float] = {}
    large = partial(checks.verify_large, kit, functions=functions)
    table: dict[str, tuple[Action, str]] = {
        "large": (partial(large, types="float32 float64"), "large"),
        "halves": (
            partial(large, types="bfloat16 float16", usual=checks.NARROW_FUNCTIONS),
            "large",
        ),
        "tf32": (partial(checks.verify_tf32, kit, functions=functions), "large"),
        "transforms": (partial(checks.verify_transforms, kit), "verify"),
        "dlpack": (partial(checks.share_with_pytorch, kit), "verify"),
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
        left, needed = end - time.monotonic(), SECONDS[stage]
        if place > 0 and left < needed / 2:
            yield stage, Verdict(Status.SKIPPED, OUT_OF_TIME)
            continue
        # Time to spare is shared out. Without any, a stage may still overrun by half.
        part = needed / max(1, sum(SECONDS[later] for later in plan.stages[place:]))
        deadline = time.monotonic() + min(left, max(1.5 * needed, part * left))
        action, log = table[stage]
        shell = Shell(kit.environment(), plan.logs / f"{log}.log", deadline, plan.jobs)
        yield stage, timed(action, shell)
