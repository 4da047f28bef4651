"""The stages that check results: `ivyc verify`, alone or under compute-sanitizer, and DLPack."""

import math
import re
from dataclasses import dataclass, replace
from typing import Optional

from . import toolkit
from .benchmarks import EXIT_NO_PEER
from .kit import PACKED, PYTHON, Kit
from .processes import Ending, Shell
from .verdicts import Status, Verdict

# A process takes a second or two to open the card, and neighbours in the list share kernels.
FUNCTIONS_A_PROCESS = 4

# NVIDIA's own kernels would take most of the time.
OUR_KERNELS = ["--kernel-name=kns=ivyc_"]
SANITIZER_OPTIONS = {
    # The backend checks each return code itself, and NVIDIA's libraries probe with calls that fail.
    "memcheck": ["--report-api-errors=no", *OUR_KERNELS],
    "racecheck": OUR_KERNELS,
    # It must see the libraries' writes, or their results look unwritten. And verify copies each
    # output to the host before the slot has written it.
    "initcheck": ["--check-api-memory-access=no"],
}
# For the slower tools: functions whose threads work together, or that read what they have written.
SAMPLE = (
    "add cumsum matmul scatter_nd argmax sort top_k reduce_sum reduce_var cholesky solve"
    " solve_tridiagonal max_pool layer_norm softmax adam_update scaled_dot_product_attention"
)
TRANSFORMS = "vjp jvp jacobian hessian vmap scan while_loop cond custom_gradient recompute"
NARROW_FUNCTIONS = "matmul conv2d conv2d_transpose"
TF32_FUNCTIONS = "matmul linear conv2d conv2d_transpose"
GENERATED_WORKLOADS = ("eos", "isoneutral", "tke", "mppi")

TOTALS = re.compile(r"^(\d+) passed, (\d+) failed$", re.MULTILINE)
CLEAN_SUMMARY = re.compile(r"(ERROR|RACECHECK) SUMMARY: 0 ")
COMPLAINT = re.compile(r"^(?:FAIL |ivyc: |ivyc-bench: |=+ (?!COMPUTE-|\w+ SUMMARY: 0 ))(.+)", re.M)


@dataclass
class ListedCase:
    name: str
    elements: int
    is_refusal: bool


def list_cases(
    kit: Kit, shell: Shell, functions: list[str], *options: str
) -> Optional[list[list[ListedCase]]]:
    """The cases of each of these functions, or of every function if none is named."""
    listing = shell.run(
        kit.ivyc("verify", "--list", *options, *(f"--function={f}" for f in functions))
    )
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


def verify_large(
    kit: Kit, shell: Shell, functions: list[str], types: str, usual: str = ""
) -> Verdict:
    """Each case has a process for each type, as ref takes seconds over some. `usual` names the
    functions of the stage, if it is not for all."""
    listed = list_cases(kit, shell, usual.split(), "--large")
    if not listed:
        return unlisted(shell)
    cases = [case for each in listed for case in each]
    cases.sort(key=lambda case: not case.name.startswith("conv"))  # the slowest
    commands = [
        kit.ivyc("verify", kit.backend, "--large", f"--function={case.name}/{dtype}")
        for dtype in types.split()
        for case in cases
        if not functions or case.name.partition("/")[0] in functions
    ]
    if not commands:
        return Verdict(Status.SKIPPED, "it has no case for the chosen functions")
    return judge(shell.run_all(commands), sanitized=False)


def verify_tf32(kit: Kit, shell: Shell, functions: list[str]) -> Verdict:
    if not kit.is_cuda:
        return Verdict(Status.SKIPPED, "TF32 is only for cuda")
    kit = replace(kit, backend=kit.backend + (",tf32" if ":" in kit.backend else ":tf32"))
    return verify_large(kit, shell, functions, "float32", TF32_FUNCTIONS)


def verify_transforms(kit: Kit, shell: Shell) -> Verdict:
    """Compiled, they make the formulas and loops that one thread runs whole."""
    command = kit.ivyc("verify", kit.backend, "--all-compiled")
    commands = [[*command, f"--function={name}"] for name in TRANSFORMS.split()]
    return judge(shell.run_all(commands), sanitized=False)


def share_with_pytorch(kit: Kit, shell: Shell) -> Verdict:
    device = f"cuda:{kit.backend.partition(':')[2] or 0}" if kit.is_cuda else "cpu"
    script, library = PACKED / "trial/sharing.py", kit.programs / "lib/libivyc.so.0"
    shell = replace(shell, environment={**shell.environment, "IVYC_BACKEND": kit.backend})
    ending = shell.run([PYTHON, str(script), str(library), device])
    if ending.status is None:
        return Verdict(Status.TIMED_OUT, "while sharing tensors")
    statuses = {0: Status.PASSED, EXIT_NO_PEER: Status.SKIPPED}
    return Verdict(statuses.get(ending.status, Status.FAILED), ending.last_line)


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
