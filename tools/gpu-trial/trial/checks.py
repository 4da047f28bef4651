"""The stages that run `ivyc verify`, alone or under compute-sanitizer."""

import math
import re
from dataclasses import dataclass, replace
from typing import Optional

from . import toolkit
from .kit import Kit
from .processes import Ending, Shell
from .verdicts import Status, Verdict

# A process takes a second or two to open the card, and neighbours in the list share kernels.
FUNCTIONS_A_PROCESS = 4

SANITIZER_OPTIONS = {
    # The backend checks each return code itself, and NVIDIA's libraries probe with calls that fail.
    "memcheck": ["--report-api-errors=no"],
    "racecheck": [],
    # verify copies each output to the host before the slot has written it.
    "initcheck": ["--check-api-memory-access=no"],
}
# For the slower tools: functions whose threads work together, or that read what they have written.
SAMPLE = (
    "add cumsum matmul scatter_nd argmax sort top_k reduce_sum reduce_var cholesky solve"
    " solve_tridiagonal max_pool layer_norm softmax adam_update"
)
GENERATED_WORKLOADS = ("eos", "isoneutral", "tke")

TOTALS = re.compile(r"^(\d+) passed, (\d+) failed$", re.MULTILINE)
CLEAN_SUMMARY = re.compile(r"(ERROR|RACECHECK) SUMMARY: 0 ")
COMPLAINT = re.compile(r"^(?:FAIL |ivyc: |ivyc-bench: |=+ (?!COMPUTE-|\w+ SUMMARY: 0 ))(.+)", re.M)


@dataclass
class ListedCase:
    name: str
    elements: int
    is_refusal: bool


def list_cases(kit: Kit, shell: Shell, functions: list[str]) -> Optional[list[list[ListedCase]]]:
    """The cases of each of these functions, or of every function if none is named."""
    listing = shell.run(kit.ivyc("verify", "--list", *(f"--function={f}" for f in functions)))
    if listing.status != 0:
        return None
    cases: dict[str, list[ListedCase]] = {}
    for line in listing.output.splitlines():
        shapes = re.findall(r"\[([\d,]*)\]", line)
        elements = sum(math.prod(map(int, re.findall(r"\d+", shape))) for shape in shapes)
        case = ListedCase(line.split()[0], elements, line.endswith("(must be refused)"))
        cases.setdefault(case.name.partition("/")[0], []).append(case)
    return list(cases.values())


def hardest(cases: list[ListedCase]) -> list[str]:
    """The largest case, and those that must be refused, such as indices out of range."""
    ordinary = [case for case in reversed(cases) if not case.is_refusal]
    largest = max(ordinary, key=lambda case: case.elements)
    return [case.name for case in cases if case is largest or case.is_refusal]


def verify_commands(kit: Kit, names_by_function: list[list[str]]) -> list[list[str]]:
    commands = []
    for start in range(0, len(names_by_function), FUNCTIONS_A_PROCESS):
        batch = names_by_function[start : start + FUNCTIONS_A_PROCESS]
        options = (f"--function={name}" for names in batch for name in names)
        commands.append(kit.ivyc("verify", kit.backend, *options))
    return commands


def judge(endings: list[Ending], sanitized: bool) -> Verdict:
    """A failure outranks the deadline, even in a process that was stopped."""
    totals = [match for ending in endings for match in TOTALS.findall(ending.output)]
    passed, failed = (sum(int(total[i]) for total in totals) for i in (0, 1))
    detail = f"{passed} checks passed, {failed} failed"
    stopped = sum(ending.status is None for ending in endings)
    if stopped:
        detail += f"; {stopped} of {len(endings)} processes did not finish"
    for ending in endings:
        complaint = COMPLAINT.search(ending.output)
        if ending.status not in (0, None) or (ending.status is None and complaint):
            first = complaint[1] if complaint else ending.last_line
            return Verdict(Status.FAILED, f"{detail}; first: {first}")
        if ending.status == 0 and sanitized and not CLEAN_SUMMARY.search(ending.output):
            return Verdict(Status.FAILED, f"{detail}; compute-sanitizer gave no clean summary")
    if stopped:
        return Verdict(Status.TIMED_OUT, detail)
    return Verdict(Status.PASSED if passed else Status.FAILED, detail)


def unlisted(shell: Shell) -> Verdict:
    if shell.is_out_of_time():
        return Verdict(Status.TIMED_OUT, "before the first check")
    return Verdict(Status.FAILED, f"cannot list the checks; see {shell.log.name}")


def verify(kit: Kit, shell: Shell, functions: list[str]) -> Verdict:
    listed = list_cases(kit, shell, functions)
    if not listed:
        return unlisted(shell)
    names = [[cases[0].name.partition("/")[0]] for cases in listed]
    return judge(shell.run_all(verify_commands(kit, names)), sanitized=False)


def sanitize(kit: Kit, shell: Shell, functions: list[str], tool: str) -> Verdict:
    if not kit.is_cuda:
        return Verdict(Status.SKIPPED, "compute-sanitizer is only for cuda")
    program = toolkit.sanitizer()
    if not program:
        return Verdict(Status.SKIPPED, "there is no compute-sanitizer on PATH or in the toolkit")
    listed = list_cases(kit, shell, functions or ([] if tool == "memcheck" else SAMPLE.split()))
    if not listed:
        return unlisted(shell)
    commands = verify_commands(kit, [hardest(cases) for cases in listed])
    if not functions:
        commands[:0] = [kit.bench(name, "--size=4096", "--calls=3") for name in GENERATED_WORKLOADS]
    prefix = [
        program,
        f"--tool={tool}",
        "--target-processes=all",  # verify's checks run in a child
        "--error-exitcode=9",
        f"--max-connections={4 * shell.jobs + 10}",
        *SANITIZER_OPTIONS[tool],
    ]
    if tool == "initcheck":  # to which a buffer that is used again looks written
        shell = replace(shell, environment={**shell.environment, "IVYC_DEBUG": "1"})
    endings = shell.run_all([prefix + command for command in commands])
    if any("Device not supported" in ending.output for ending in endings):
        return Verdict(Status.SKIPPED, "compute-sanitizer does not support this device")
    return judge(endings, sanitized=True)
