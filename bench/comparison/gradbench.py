"""libivyc's tool for GradBench beside its hand-written one, on the problems that its evals pose."""

import importlib
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Optional

from . import CompareError

# Each eval's derivative. In ode's, `manual` skips most of the work, and it lacks particle.
DERIVATIVES = {
    "hello": "double",
    "lse": "gradient",
    "llsq": "gradient",
    "gmm": "jacobian",
    "kmeans": "dir",
    "lstm": "jacobian",
    "ba": "jacobian",
}
REPEATS = {"min_runs": 3, "min_seconds": 0.05}

Message = dict[str, Any]


def _problems(checkout: Path, name: str) -> Iterator[Message]:
    """Every request is refused, so that the eval spends no time on checking an answer."""
    package = checkout.resolve() / "python" / "gradbench"
    with subprocess.Popen(
        [sys.executable, "-B", package / "gradbench" / "evals" / name / "run.py"],
        cwd=checkout,
        env={**os.environ, "PYTHONPATH": str(package)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as child:
        assert child.stdin and child.stdout
        for line in child.stdout:
            message = json.loads(line)
            if message.get("function") == DERIVATIVES[name]:
                yield message
            # hello feeds each answer into its next question.
            goes_on = message["kind"] == "define" or name == "hello"
            answer = {"id": message["id"], "success": goes_on, "output": 1.0}
            print(json.dumps(answer), file=child.stdin, flush=True)
    if child.returncode != 0:
        raise CompareError(f"GradBench's eval {name} failed")


def _median_seconds(timings: list[Message]) -> float:
    taken: list[int] = [each["nanoseconds"] for each in timings if each["name"] == "evaluate"]
    return 1e-9 * statistics.median(taken)


def _run(command: list[Any], text: str = "") -> list[Any]:
    done = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise CompareError(f"{command[0]} stopped with status {done.returncode}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def _measure(program: Path, checkout: Path, problem: Message, scratch: Path) -> tuple[float, bool]:
    """Prints a row. Gives the ratio, and whether the results agree by GradBench's own rule."""
    if isinstance(problem["input"], dict):
        problem["input"].update(REPEATS)
    (ours,) = _run([program], json.dumps(problem) + "\n")
    if not ours["success"]:
        raise CompareError(ours["error"])
    file = scratch / "input.json"
    file.write_text(json.dumps(problem["input"]))
    manual = checkout / "tools" / "manual" / "bin" / problem["module"]
    output, *timings = _run([manual, file, problem["function"]])

    rule = importlib.import_module("gradbench.comparison").compare_json_objects
    agrees = not rule(output, ours["output"])
    seconds, their_seconds = _median_seconds(ours["timings"]), _median_seconds(timings)
    print(
        f"  {problem.get('description', ''):36} {1e6 * seconds:11.2f} {1e6 * their_seconds:11.2f}"
        f" {their_seconds / seconds:7.2f}{'' if agrees else '  DISAGREES'}",
        flush=True,
    )
    return their_seconds / seconds, agrees


def compare_gradbench(
    program: Path, checkout: Path, names: Optional[list[str]], scratch: Path
) -> bool:
    """Whether every result agreed."""
    for name in names or DERIVATIVES:
        if name not in DERIVATIVES:
            raise CompareError(f"there is no eval '{name}'; choose from {', '.join(DERIVATIVES)}")
        if not (checkout / "tools" / "manual" / "bin" / name).is_file():
            raise CompareError(f"{checkout} has no tools/manual/bin/{name}; build it first")
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(checkout / "python" / "gradbench"))
    everything: list[tuple[float, bool]] = []
    for name in names or DERIVATIVES:
        print(f"\n{name:38} {'libivyc':>11} {'manual':>11} {'ratio':>7}")
        rows = [_measure(program, checkout, each, scratch) for each in _problems(checkout, name)]
        ratios = [ratio for ratio, _ in rows]
        mean = statistics.geometric_mean(ratios)
        print(f"{name}: geometric mean {mean:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}")
        everything += rows
    mean = statistics.geometric_mean(ratio for ratio, _ in everything)
    print(f"\nAll {len(everything)} timings: geometric mean {mean:.2f}")
    print("Times are medians in us. The ratio is manual's time over libivyc's.")
    return all(agrees for _, agrees in everything)
