"""Multi-hop search: a beam over chains of passages. A passage ranks by its chance of being in the right chain."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.retrieval.multihop.hops import Chain, Stepper
from sense_runtime.retrieval.multihop.weights import START

LONGEST_CHAIN = 4
_BEAM = 8
# A chain less likely than this is not followed, so a query that needs no step pays for few.
_LEAST_CHANCE = 0.005
# One order of a chain is forgotten below this, though with the other orders it might have been followed.
_LEAST_PART = _LEAST_CHANCE / 20


@dataclass
class Reached:
    probability: float = 0.0
    via: Chain = ()
    """The passages whose links led here, in the likeliest chain that holds it. Empty if it was found directly."""
    _best: float = field(default=0.0, repr=False)

    def add(self, probability: float, via: Chain) -> None:
        self.probability += probability
        if probability > self._best:
            self._best, self.via = probability, via


class _Branch(NamedTuple):
    probability: float
    rows: Chain
    ways: tuple[Chain, ...]
    """For each of its rows, the rows that led to it."""


def follow_chains(stepper: Stepper, k: int) -> dict[int, Reached]:
    """The k likeliest rows, best first."""
    start = stepper.start()
    firsts = list(zip(start.rows.tolist(), start.probabilities(START).tolist(), strict=True))
    reached = {row: Reached(probability, (), probability) for row, probability in firsts}
    branches = [_Branch(probability, (row,), ((),)) for row, probability in firsts if probability >= _LEAST_CHANCE]
    for _ in range(LONGEST_CHAIN - 1):
        raise_if_cancelled()
        if beam := _likeliest(branches):
            branches = _extend(stepper, beam, reached, max(k, _BEAM))
    return dict(sorted(reached.items(), key=lambda item: -item[1].probability)[:k])


def _extend(stepper: Stepper, beam: list[_Branch], reached: dict[int, Reached], width: int) -> list[_Branch]:
    longer = []
    ways = [[*((*way, row) for way, row in zip(branch.ways, branch.rows, strict=True)), ()] for branch in beam]
    for number, row, share, origin in stepper.step([branch.rows for branch in beam]).likeliest(width):
        branch, via = beam[number], ways[number][origin]
        probability = branch.probability * share
        (reached.get(row) or reached.setdefault(row, Reached())).add(probability, via)
        if probability >= _LEAST_PART:
            longer.append(_Branch(probability, (*branch.rows, row), (*branch.ways, via)))
    return longer


def _likeliest(branches: list[_Branch]) -> list[_Branch]:
    """Chains of the same passages in another order are one chain, kept in its likeliest order."""
    merged: dict[frozenset[int], _Branch] = {}
    for branch in sorted(branches, key=lambda branch: -branch.probability):
        first = merged.get(rows := frozenset(branch.rows))
        merged[rows] = _Branch(first.probability + branch.probability, first.rows, first.ways) if first else branch
    best = sorted(merged.values(), key=lambda branch: -branch.probability)[:_BEAM]
    return [branch for branch in best if branch.probability >= _LEAST_CHANCE]
