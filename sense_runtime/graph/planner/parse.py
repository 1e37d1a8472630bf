"""A parse of a question: a path from a named entity, and the words that each part of the path accounts for."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from sense_runtime.graph.planner.entity_linking import Mention
from sense_runtime.graph.planner.question_form import QuestionForm
from sense_runtime.graph.store.model import EdgeLabel, EdgePattern

Patterns = tuple[EdgePattern, ...]


class WordRole(Enum):
    RELATION = auto()
    TARGET = auto()
    """The word names the node type that an action arrives at."""
    ORIGIN = auto()
    """The word names the node type that an action leaves or passes through."""
    KIND = auto()
    """A noun for nodes that have no type."""
    SHARING = auto()
    WH_WORD = auto()


@dataclass(frozen=True, slots=True)
class WordMatch:
    credit: float
    role: WordRole
    guessed: bool = False


Matches = Mapping[int, WordMatch]
"""Keyed by the word's position in the question."""


@dataclass(frozen=True)
class Action:
    """Extends a path by one edge or, for `the same … as`, by an edge and the way back along it."""

    patterns: Patterns
    matches: Matches
    cost: float
    inferred: bool
    """Whether no word names the relation, where another relation might have been meant."""

    def names(self, role: WordRole) -> bool:
        return any(match.role is role and not match.guessed for match in self.matches.values())


@dataclass(frozen=True)
class Parse:
    mention: Mention
    actions: tuple[Action, ...]
    matches: Matches
    covered: range
    """The stretch of the question that has been read, outward from the name."""
    score: float
    conditions: tuple[tuple[int, "Parse"], ...] = ()
    """Paths from other named entities, each with the number of edges after which this path must meet its end."""

    @property
    def patterns(self) -> Patterns:
        return tuple(pattern for action in self.actions for pattern in action.patterns)

    @property
    def labels(self) -> tuple[EdgeLabel, ...]:
        return tuple(pattern.label for pattern in self.patterns)

    @property
    def asked_patterns(self) -> Patterns:
        """The patterns, with a target type only where the question names it."""
        return tuple(
            pattern if pattern is action.patterns[-1] and action.names(WordRole.TARGET) else EdgePattern(pattern.label)
            for action in self.actions
            for pattern in action.patterns
        )

    @property
    def parts(self) -> tuple["Parse", ...]:
        return (self, *(other for _, other in self.conditions))

    @property
    def meaning(self) -> object:
        """This is equal for parses that run the same query, whichever name they start from."""
        met = min((level for level, _ in self.conditions), default=0)
        ends = [(met, self.mention, self.labels[:met]), *((at, o.mention, o.labels) for at, o in self.conditions)]
        return frozenset((at - met, name.span, name.type, labels) for at, name, labels in ends), self.labels[met:]

    def level_of(self, positions: frozenset[int]) -> int | None:
        """The number of edges to the last nodes that one of these words stands for."""
        level = len(self.patterns)
        for action in reversed(self.actions):
            if any(match.role is not WordRole.ORIGIN for at, match in action.matches.items() if at in positions):
                return level
            level -= len(action.patterns)
        return None

    def superlative_levels(self, form: QuestionForm) -> tuple[int, int] | None:
        """For a superlative, the levels of the nodes that are ranked and of those that are counted."""
        last, ranked = len(self.patterns), self.level_of(form.focus)
        if form.superlative is None or ranked is None:
            return None
        if not self.mention.nodes:
            return (last, 0) if ranked == last else None
        counted = self.level_of(frozenset([form.superlative.stop]))
        counted = ranked - 1 if counted is None or counted == ranked else counted
        return (ranked, counted) if counted and last in (ranked, counted) else None
