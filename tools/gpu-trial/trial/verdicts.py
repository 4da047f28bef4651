"""What became of each stage, and the closing table."""

import enum
from dataclasses import dataclass


class Status(enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    TIMED_OUT = "timed out"
    SKIPPED = "skipped"


@dataclass
class Verdict:
    status: Status
    detail: str
    seconds: float = 0


def table_row(stage: str, verdict: Verdict) -> str:
    return f"{stage:17}{verdict.status.value:10}{verdict.seconds:4.0f} s  {verdict.detail}"
