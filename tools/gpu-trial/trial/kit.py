"""The programs under trial, and the first stage, which makes sure that they can run here."""

import os
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from . import toolkit
from .processes import Ending, Shell
from .verdicts import Status, Verdict

PACKED = Path(__file__).resolve().parents[1]
PYTHON = sys.executable or os.readlink("/proc/self/exe")  # with no PATH, Python may not know


@dataclass
class Kit:
    backend: str
    scratch: Path
    programs: Path = PACKED  # or a folder that `rebuild` has laid out alike

    @property
    def plugin_name(self) -> str:
        return self.backend.partition(":")[0]

    @property
    def is_cuda(self) -> bool:
        return self.plugin_name == "cuda"

    def ivyc(self, *arguments: str) -> list[str]:
        return [str(self.programs / "bin/ivyc"), *arguments]

    def bench(self, *arguments: str) -> list[str]:
        return [str(self.programs / "bench/ivyc-bench"), f"--backend={self.backend}", *arguments]

    def environment(self) -> dict[str, str]:
        """The caller's IVYC_* variables are dropped. Only cuda promises no trips to the host."""
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith("IVYC_")},
            "PATH": toolkit.program_path(),
            "LD_LIBRARY_PATH": toolkit.library_path(self.programs / "lib"),
            "IVYC_CACHE_DIR": str(self.scratch / "kernels"),
            "IVYC_STRICT": "2" if self.is_cuda else "0",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONUNBUFFERED": "1",
            "TMPDIR": str(self.scratch),
        }


def probe(kit: Kit, shell: Shell) -> Ending:
    """Loads the backend, and checks one upload."""
    command = kit.ivyc("verify", kit.backend, "--function=array/1/float32/dense/values")
    return replace(shell, environment=kit.environment()).run(command)


def needs_rebuilding(kit: Kit, shell: Shell) -> bool:
    if kit.is_cuda and not (kit.programs / "lib/libivyc_cuda.so").exists():
        return True
    return shell.run(kit.ivyc("--version")).status != 0 or "GLIBC_" in probe(kit, shell).output


def set_up(kit: Kit, shell: Shell, rebuild: bool) -> Verdict:
    """Points the kit at new programs if it has to build them."""
    shell.run([PYTHON, "--version"])
    if kit.is_cuda and shutil.which("nvidia-smi", path=shell.environment["PATH"]):
        shell.run(["nvidia-smi"])
    if rebuild or needs_rebuilding(kit, shell):
        kit.programs = kit.scratch / "rebuilt"
        options = toolkit.cuda_compiler_options() if kit.is_cuda else []
        command = ["sh", str(PACKED / "rebuild"), str(kit.programs), kit.plugin_name, *options]
        built = replace(shell, environment=kit.environment()).run(command)
        if built.status is None:
            return Verdict(Status.TIMED_OUT, "while rebuilding")
        if built.status != 0:
            return Verdict(Status.FAILED, f"cannot rebuild: {built.last_line}")

    shell = replace(shell, environment=kit.environment())
    shell.run(["ldd", str(kit.programs / f"lib/libivyc_{kit.plugin_name}.so")])
    loaded = probe(kit, shell)
    if loaded.status is None:
        return Verdict(Status.TIMED_OUT, f"while loading {kit.backend}")
    if loaded.status != 0:
        reason = loaded.output.partition("\n")[0] or loaded.last_line
        return Verdict(Status.FAILED, reason.replace(f"{kit.programs}/", ""))
    shell.run(kit.ivyc("backends"))
    origin = "packed" if kit.programs == PACKED else "rebuilt"
    return Verdict(Status.PASSED, f"{kit.backend} loads, from the {origin} programs")
