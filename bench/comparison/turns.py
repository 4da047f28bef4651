"""Times the sides in turns, so that a machine's changes of pace fall on all of them alike."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Optional

TURN_SECONDS = 0.02
MOST_CALLS_A_TURN = 50
FEWEST_ROUNDS, MOST_ROUNDS = 3, 25
CASE_SECONDS = 3.0
HOPELESS_RATIO = 3.0


@dataclass
class Side:
    name: str
    time_call: Callable[[], float]
    seconds: list[float] = field(default_factory=list)
    retired: bool = False
    first_call_seconds: Optional[float] = None  # where it includes all the compiling

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def compile_seconds(self) -> Optional[float]:
        first = self.first_call_seconds
        return None if first is None else max(0, first - self.median)

    def take_turn(self) -> float:
        """Short calls are repeated, since the first finds the caches full of another's data."""
        turn = [self.time_call()]
        while sum(turn) < TURN_SECONDS and len(turn) < MOST_CALLS_A_TURN:
            turn.append(self.time_call())
        self.seconds += turn
        return sum(turn)


def fastest_of(sides: list[Side]) -> Side:
    return min(sides, key=lambda side: side.median)


def take_turns(ours: Side, peers: list[Side]) -> None:
    """A peer far behind the best one after the first round is retired."""
    for side in (ours, *peers):
        side.take_turn()
    best = fastest_of(peers).median
    for peer in peers:
        peer.retired = peer.median > HOPELESS_RATIO * best
    rounds, spent = 1, 0.0
    while rounds < FEWEST_ROUNDS or (rounds < MOST_ROUNDS and spent < CASE_SECONDS):
        spent += sum(side.take_turn() for side in (ours, *peers) if not side.retired)
        rounds += 1
