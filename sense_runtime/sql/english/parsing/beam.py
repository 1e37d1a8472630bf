"""Beam search over the ways to cover a question with phrases, each in a role. It is a semi-Markov model."""

from collections.abc import Iterator, Sequence
from functools import cache
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.sql.english.meanings import (
    Attribute,
    Condition,
    Constant,
    Entity,
    Features,
    Measure,
    Operator,
    Phrase,
    Ranking,
    tables_in,
)
from sense_runtime.sql.english.parsing.chart import Gap
from sense_runtime.sql.english.parsing.grammar import Scope
from sense_runtime.sql.english.scorer import Scorer
from sense_runtime.sql.english.sentence import REQUEST
from sense_runtime.sql.query import tables_of
from sense_runtime.sql.schema import YEARS

SHOW, GROUP, KEY, CONTEXT, WHERE, RANK, LIMIT = "show", "group", "key", "context", "where", "rank", "limit"

_ROLES = {
    Entity: (SHOW, CONTEXT, GROUP),
    Attribute: (SHOW, GROUP, KEY),
    Measure: (SHOW, KEY),
    Condition: (WHERE,),
    Ranking: (RANK,),
}
# These operators speak of the whole query, so they need no neighbour.
_FREE_OPERATORS = {"each", "by", "sort", "direction", "alphabetical", "distinct", "both", "not", "without", "wanted"}
_FREE_OPERATORS |= {"everything", "versus", "share", "ratio", "difference", "growth", "running", "function", "periodic"}
_FREE_OPERATORS |= {"between"}
# What must come before a grouping and a sort key.
_LICENSED_BY = {GROUP: ("each", "by", GROUP, "periodic"), KEY: ("by", "sort", "direction", "alphabetical", KEY)}
_MARGIN = 7.0
NEGATIONS = ("not", "without")


class Part(NamedTuple):
    phrase: Phrase
    role: str
    kind: str
    """The role with the meaning's type."""
    tag: str
    tables: tuple[str, ...]


class Parse(NamedTuple):
    score: float
    parts: tuple[Part, ...]
    gaps: tuple[Gap, ...]
    """The fillers before each part."""
    features: Features
    tables: frozenset[str]
    zone: str = "opening"
    """Whether the question has yet to say what it wants, is saying so, or has gone on to qualify it."""


_EDGE = Part(Phrase(0, 0, None), "edge", "edge", "", ())


def best_parses(
    scope: Scope, phrases: Sequence[Phrase], fillers: dict[int, str], length: int, scorer: Scorer, width: int
) -> list[Parse]:
    search = _Search(scope, phrases, fillers, scorer)
    parts = [part for phrase in phrases for part in _parts(phrase)]
    for end in sorted({part.phrase.end for part in parts}):
        raise_if_cancelled()
        search.beams[end] = search.extend([part for part in parts if part.phrase.end == end], width)
    return search.extend([_EDGE._replace(phrase=Phrase(length, length, None))], width)


def _may_follow(zone: str, last: Part, gap: Gap, part: Part) -> bool:
    if part.role in _LICENSED_BY:
        return last.role in _LICENSED_BY[part.role]
    if last.role in NEGATIONS:
        return part.role in (WHERE, CONTEXT, "edge")
    if last.kind == part.kind == f"{SHOW} Measure" and not gap:
        return bool(last.phrase.meaning.expressions == part.phrase.meaning.expressions)  # "Units sold" is one figure.
    # "The books and their authors" shows both.
    return not (zone == "opening" and last.role == CONTEXT and part.role == SHOW and gap[:2] == ("and", "THEIR"))


def _zone_after(zone: str, part: Part) -> str:
    if part.role == SHOW:
        return "listing"
    return "qualifying" if zone == "listing" and part.role in (CONTEXT, WHERE, RANK, KEY) else zone


def _parts(phrase: Phrase) -> Iterator[Part]:
    meaning = phrase.meaning
    roles: Sequence[str] = _ROLES.get(type(meaning), ())
    if isinstance(meaning, Operator) and meaning.role in _FREE_OPERATORS:
        roles = [meaning.role] * ("," not in meaning.value)
    elif isinstance(meaning, Constant) and isinstance(meaning.low, int) and not meaning.unit:
        roles = [LIMIT] * (0 < meaning.low < YEARS.start)
    elif isinstance(meaning, Entity) and meaning.tag in ("sale", "full name"):
        roles = [CONTEXT if meaning.tag == "sale" else SHOW]
    elif isinstance(meaning, Attribute) and meaning.tag == "interval":
        roles = []
    elif isinstance(meaning, Attribute) and meaning.tag == "time":
        roles = [*roles, CONTEXT]  # It says which date a period is about.
    tables = (*tables_in(meaning), *tables_of(*phrase.conditions)) if roles else ()
    for role in roles:
        kind = (
            role
            if isinstance(meaning, Operator | Condition | Ranking | Constant)
            else f"{role} {type(meaning).__name__}"
        )
        yield Part(phrase, role, kind, meaning.tag, tuple(filter(None, tables)))


class _Search:
    def __init__(self, scope: Scope, phrases: Sequence[Phrase], fillers: dict[int, str], scorer: Scorer) -> None:
        self.beams = {0: [Parse(0.0, (), (), (), frozenset())]}
        self._schema, self._fillers, self._scorer = scope.known.schema, fillers, scorer
        named = {
            one.meaning.table for one in phrases if isinstance(one.meaning, Entity) and "table|exact" in one.features
        }
        self._entries = {
            table.id: ("new table", "new table|unnamed")[: 1 + (table.id not in named)] for table in scope.tables
        }
        self._entry = cache(self._score_entry)
        self._relations: dict[tuple[str, str], str] = {}

    def extend(self, parts: Sequence[Part], width: int) -> list[Parse]:
        """The best parses that end with one of the parts."""
        found = []
        leading = {start: list(self._leading_to(start)) for start in {part.phrase.start for part in parts}}
        for part in parts:
            steps: dict[int, tuple[float, Features] | None] = {}
            for parse, gap, state in leading[part.phrase.start]:
                if state not in steps:
                    steps[state] = self._step(parse, gap, part)
                if step := steps[state]:
                    score, features = step
                    if not parse.tables.issuperset(part.tables):
                        entry_score, entry = self._entry(parse.tables, part.tables)
                        score, features = score + entry_score, features + entry
                    found.append((parse.score + part.phrase.score + score, parse, part, gap, features))
        best = nlargest(width, found, key=itemgetter(0))
        return [
            Parse(
                score,
                (*parse.parts, part) if part.role != "edge" else parse.parts,
                (*parse.gaps, gap),
                parse.features + part.phrase.features + features,
                parse.tables.union(part.tables),
                _zone_after(parse.zone, part),
            )
            for score, parse, part, gap, features in best
            if score > best[0][0] - _MARGIN
        ]

    def _leading_to(self, start: int) -> Iterator[tuple[Parse, Gap, int]]:
        """Each parse that a part can follow, with the gap, and a number that those share whose `_step` is the same."""
        gap: Gap = ()
        states: dict[object, int] = {}
        for end in range(start, -1, -1):
            for parse in self.beams.get(end, ()):
                last = parse.parts[-1] if parse.parts else _EDGE
                figure = last.phrase.meaning if isinstance(last.phrase.meaning, Measure) else None
                state = end, parse.zone, last.kind, last.tag, last.tables[:1], id(figure)
                yield parse, gap, states.setdefault(state, len(states))
            if end - 1 not in self._fillers:
                return
            gap = (self._fillers[end - 1], *gap)

    def _step(self, parse: Parse, gap: Gap, part: Part) -> tuple[float, Features] | None:
        last = parse.parts[-1] if parse.parts else _EDGE
        return self._transition(parse.zone, last, gap, part) if _may_follow(parse.zone, last, gap, part) else None

    def _score_entry(self, reached: frozenset[str], tables: Sequence[str]) -> tuple[float, Features]:
        new = [table for table in dict.fromkeys(tables) if table not in reached]
        found = tuple(feature for table in new for feature in self._entries.get(table, ("new table",)))
        if reached and all(self._relation(other, new[0]) == "far" for other in reached):
            found += ("new table|far",)
        return self._scorer.score(found), found

    def _relation(self, first: str, second: str) -> str:
        if (first, second) not in self._relations:
            joins = [join for join in self._schema.leaving(first) if join.table == second]
            near = ("parent" if joins[0].to_parent else "child") if joins else "far"
            self._relations[first, second] = "same" if first == second else near
        return self._relations[first, second]

    def _transition(self, zone: str, last: Part, gap: Gap, part: Part) -> tuple[float, Features]:
        relation = self._relation(last.tables[0], part.tables[0]) if last.tables and part.tables else ""
        key = (zone, last.kind, last.tag, gap, part.kind, part.tag, relation)
        if key not in self._scorer.transitions:
            features = _transition_features(*key)
            self._scorer.transitions[key] = self._scorer.score(features), features
        return self._scorer.transitions[key]


def _transition_features(
    zone: str, before: str, before_tag: str, gap: Gap, kind: str, tag: str, relation: str
) -> Features:
    words = [word for word in gap if word != "ARTICLE"]
    pair, last = f"{before}>{kind}", words[-1] if words else "adjacent" if not gap else "article"
    return (
        kind,
        f"{kind}|{tag}",
        pair,
        f"{pair}|{before_tag}>",
        f"{pair}|>{tag}",
        f"{last}>{kind}|{tag}",
        f"{last}>{kind}",
        f"{zone}|{kind}",
        f"{zone}|{'listed' if {'and', ','} & {*gap} else 'request' if REQUEST in gap else ''}>{kind}",
        f"{pair}|last {last}",
        f"{before}>{words[0] if words else last}",
        *((f"{pair}|{relation}", f"{pair}|{last}|{relation}") if relation else ()),
        *(f"skip|{word}" for word in gap),
        *(f"{pair}|gap {word}" for word in dict.fromkeys(words[:-1])),
    )
