"""The stages that time a workload against its peers, and the one that judges the ratios."""

import json
from dataclasses import dataclass

from .kit import PACKED, PYTHON, Kit
from .processes import Shell
from .verdicts import Status, Verdict

EXIT_NO_PEER = 3  # of bench/compare


@dataclass(frozen=True)
class Benchmark:
    name: str
    cuda_size: int
    other_size: int
    rival: str
    goal: float = 0  # the least ratio of the rival's time to libivyc's
    needs_pyhpc: bool = False
    needs_onnx: bool = False


NEARLY = 1 / 1.05
BENCHMARKS = (
    Benchmark("matmul", 4096, 128, "pytorch", NEARLY),
    Benchmark("matmul-bf16", 8192, 128, "pytorch", NEARLY),
    Benchmark("conv2d-grad", 64, 1, "pytorch", NEARLY),
    Benchmark("conv2d-grad-bf16", 64, 1, "pytorch", NEARLY),
    Benchmark("cnn", 1024, 8, "pytorch", NEARLY),
    Benchmark("cnn-bf16", 1024, 8, "pytorch", NEARLY),
    Benchmark("stream", 1 << 26, 1 << 16, "copying", 0.85),
    Benchmark("eos", 4194304, 4096, "jax", 1.5, needs_pyhpc=True),
    Benchmark("tke", 4194304, 4096, "jax", 1.5, needs_pyhpc=True),
    Benchmark("isoneutral", 4194304, 4096, "jax", 1.5, needs_pyhpc=True),
    Benchmark("mppi", 65536, 64, "jax", 1.5),
    Benchmark("wave", 1000, 10, "jax"),
    Benchmark("resnet", 32, 1, "pytorch", needs_onnx=True),
    Benchmark("minilm", 32, 1, "pytorch", needs_onnx=True),
)


def time_alone(kit: Kit, shell: Shell, arguments: list[str], reason: str) -> Verdict:
    """Never passes, since nothing has checked the results."""
    ending = shell.run(kit.bench(*arguments, "--calls=3"))
    if ending.status is None:
        return Verdict(Status.TIMED_OUT, f"{reason}, and libivyc alone did not finish")
    if ending.status != 0:
        return Verdict(Status.FAILED, ending.last_line)
    return Verdict(Status.SKIPPED, f"{reason}; {shell.log.name} has libivyc's time alone")


def compare(kit: Kit, shell: Shell, benchmark: Benchmark, ratios: dict[str, float]) -> Verdict:
    """Where the results agree, adds the ratio against the rival to `ratios`."""
    size = benchmark.cuda_size if kit.is_cuda else benchmark.other_size
    arguments = [benchmark.name, f"--size={size}"]
    if benchmark.needs_pyhpc and not (PACKED / "pyhpc").is_dir():
        return time_alone(kit, shell, arguments, "pyhpc-benchmarks was not packed")
    if benchmark.needs_onnx and not (kit.programs / "bench/ivyc-bench-onnx").exists():
        return Verdict(Status.SKIPPED, "the packed build has no libivyc-onnx")
    rows = kit.scratch / f"{benchmark.name}.json"
    command = [PYTHON, str(PACKED / "bench/compare"), *arguments, f"--json={rows}"]
    command += [f"--backend={kit.backend}", f"--build={kit.programs}"]
    command += [f"--pyhpc={PACKED / 'pyhpc'}"] if benchmark.needs_pyhpc else []
    command += ["--random-weights"] if benchmark.needs_onnx else []
    ending = shell.run(command)
    if ending.status is None:
        return Verdict(Status.TIMED_OUT, f"at size {size}")
    if ending.status == EXIT_NO_PEER:
        reason = ending.last_line.removeprefix("compare: ")
        if benchmark.needs_onnx:  # the peer makes the model
            return Verdict(Status.SKIPPED, reason)
        return time_alone(kit, shell, arguments, reason)
    if not rows.exists():
        return Verdict(Status.FAILED, ending.last_line)

    (row,) = json.loads(rows.read_text())
    against = ", ".join(f"{ratio:.3g}x {peer}" for peer, ratio in row["ratios"].items())
    detail = f"{1e3 * row['median_s']:.3f} ms at size {size}; speed {against}"
    if not row["agrees"]:
        return Verdict(Status.FAILED, f"the results disagree; {detail}")
    if benchmark.rival in row["ratios"]:
        ratios[benchmark.name] = row["ratios"][benchmark.rival]
    if ending.status != 0:
        return Verdict(Status.FAILED, f"a peer failed; {detail}")
    return Verdict(Status.PASSED, detail)


def judge_goals(kit: Kit, ratios: dict[str, float]) -> Verdict:
    if not kit.is_cuda:
        return Verdict(Status.SKIPPED, "the speed goals are only for cuda")
    missed = [b for b in BENCHMARKS if b.name in ratios and ratios[b.name] < b.goal]
    if missed:
        misses = (f"{b.name} has {ratios[b.name]:.3f}x {b.rival}'s speed" for b in missed)
        return Verdict(Status.FAILED, ", ".join(misses))
    unknown = [f"{b.name} against {b.rival}" for b in BENCHMARKS if b.goal and b.name not in ratios]
    if unknown:
        return Verdict(Status.SKIPPED, f"no ratio for {', '.join(unknown)}")
    return Verdict(Status.PASSED, "every goal is met")
