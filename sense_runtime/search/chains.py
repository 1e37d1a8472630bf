"""Multi-hop search: a beam over chains of passages. A passage ranks by its chance of being in the right chain."""

from dataclasses import dataclass, field

import numpy as np

from sense_runtime.search.steps import Chain, Stepper
from sense_runtime.search.weights import START, STEP

LONGEST_CHAIN = 4
_BEAM = 8
# A chain less likely than this is not followed, so a query that needs no step pays for few.
_LEAST_CHANCE = 0.005


@dataclass
class Reached:
    chance: float = 0.0
    via: Chain = ()
    """The passages whose links led here, in the likeliest chain that holds it. Empty if it was found directly."""
    _best: float = field(default=0.0, repr=False)

    def add(self, chance: float, via: Chain) -> None:
        self.chance += chance
        if chance > self._best:
            self._best, self.via = chance, via


@dataclass(frozen=True)
class _Branch:
    chance: float
    lineage: dict[int, Chain]
    """The chain's rows in order, each with the rows that led to it."""


def follow_chains(stepper: Stepper, k: int) -> dict[int, Reached]:
    """The k likeliest rows, best first."""
    reached: dict[int, Reached] = {}
    start = stepper.start()
    branches = []
    for row, chance in zip(start.rows.tolist(), start.chances(START).tolist(), strict=True):
        reached[row] = Reached()
        reached[row].add(chance, ())
        branches.append(_Branch(chance, {row: ()}))
    for _ in range(LONGEST_CHAIN - 1):
        branches = _extend(stepper, _likeliest(branches), reached, max(k, _BEAM))
    return dict(sorted(reached.items(), key=lambda item: -item[1].chance)[:k])


def _extend(stepper: Stepper, beam: list[_Branch], reached: dict[int, Reached], width: int) -> list[_Branch]:
    longer = []
    for branch, step in zip(beam, stepper.steps([tuple(branch.lineage) for branch in beam]), strict=True):
        chances = branch.chance * step.choice.chances(STEP)
        origins = step.origins()
        for candidate in np.argsort(-chances, kind="stable")[:width].tolist():
            row, chance, origin = int(step.choice.rows[candidate]), float(chances[candidate]), origins.get(candidate)
            via = () if origin is None else (*branch.lineage[origin], origin)
            reached.setdefault(row, Reached()).add(chance, via)
            longer.append(_Branch(chance, branch.lineage | {row: via}))
    return longer


def _likeliest(branches: list[_Branch]) -> list[_Branch]:
    """Chains of the same passages in another order are one chain, kept in its likeliest order."""
    merged: dict[frozenset[int], _Branch] = {}
    for branch in sorted(branches, key=lambda branch: -branch.chance):
        first = merged.get(rows := frozenset(branch.lineage))
        merged[rows] = _Branch(first.chance + branch.chance, first.lineage) if first else branch
    best = sorted(merged.values(), key=lambda branch: -branch.chance)[:_BEAM]
    return [branch for branch in best if branch.chance >= _LEAST_CHANCE]
