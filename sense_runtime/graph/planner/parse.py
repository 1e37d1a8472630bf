"""A reading of a question: a path from a named thing, and the words that each part of the path accounts for."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from sense_runtime.graph.planner.entity_linking import Mention
from sense_runtime.graph.planner.question_form import Form
from sense_runtime.graph.store.model import EdgeLabel, EdgePattern


class Role(Enum):
    RELATION = auto()
    TARGET = auto()
    """The type that a move arrives at."""
    ORIGIN = auto()
    """The type that it leaves, or passes through."""
    KIND = auto()
    """A noun for nodes that have no type."""
    SHARING = auto()
    ASKER = auto()


@dataclass(frozen=True, slots=True)
class Claim:
    credit: float
    role: Role
    guessed: bool = False


Claims = Mapping[int, Claim]
"""By position in the question."""


@dataclass(frozen=True)
class Move:
    """One leg, or for `the same … as`, a leg and the way back along it."""

    legs: tuple[EdgePattern, ...]
    claims: Claims
    cost: float
    inferred: bool
    """Whether no word names the relation, where another relation might have been meant."""

    def names(self, role: Role) -> bool:
        return any(claim.role is role and not claim.guessed for claim in self.claims.values())


@dataclass(frozen=True)
class Reading:
    mention: Mention
    moves: tuple[Move, ...]
    claims: Claims
    covered: range
    """The stretch of the question that has been read, outward from the name."""
    score: float
    conditions: tuple[tuple[int, "Reading"], ...] = ()
    """Paths from other named things, each with the number of steps after which this path must meet its end."""

    @property
    def legs(self) -> tuple[EdgePattern, ...]:
        return tuple(leg for move in self.moves for leg in move.legs)

    @property
    def steps(self) -> tuple[EdgeLabel, ...]:
        return tuple(leg.step for leg in self.legs)

    @property
    def asked_legs(self) -> tuple[EdgePattern, ...]:
        """The legs, with a type only where the question names it."""
        return tuple(
            leg if leg is move.legs[-1] and move.names(Role.TARGET) else EdgePattern(leg.step)
            for move in self.moves
            for leg in move.legs
        )

    @property
    def parts(self) -> tuple["Reading", ...]:
        return (self, *(other for _, other in self.conditions))

    @property
    def meaning(self) -> object:
        """Equal for readings that run the same query, whichever name they start from."""
        met = min((level for level, _ in self.conditions), default=0)
        ends = [(met, self.mention, self.steps[:met]), *((at, o.mention, o.steps) for at, o in self.conditions)]
        return frozenset((at - met, name.span, name.type, steps) for at, name, steps in ends), self.steps[met:]

    def level_of(self, positions: frozenset[int]) -> int | None:
        """The number of steps to the last nodes that one of these words stands for."""
        level = len(self.legs)
        for move in reversed(self.moves):
            if any(claim.role is not Role.ORIGIN for at, claim in move.claims.items() if at in positions):
                return level
            level -= len(move.legs)
        return None

    def tally_levels(self, form: Form) -> tuple[int, int] | None:
        """For `the most`: after how many steps come the nodes that are ranked, and those that are counted."""
        last, ranked = len(self.legs), self.level_of(form.focus)
        if form.most is None or ranked is None:
            return None
        if not self.mention.nodes:
            return (last, 0) if ranked == last else None
        counted = self.level_of(frozenset([form.most.stop]))
        counted = ranked - 1 if counted is None or counted == ranked else counted
        return (ranked, counted) if counted and last in (ranked, counted) else None
