"""Searches the readings of a question, and keeps those that are about as cheap as the best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.sql.english.assembly import Assembly
from sense_runtime.sql.english.chart import Chart, ChartFullError, Cover
from sense_runtime.sql.english.clauses import BeyondScope, Clauses, Refusal, require
from sense_runtime.sql.english.costs import COSTS
from sense_runtime.sql.english.doubt import shape_doubt, wording_doubt
from sense_runtime.sql.english.grammar import RULES
from sense_runtime.sql.english.keys import Joiner
from sense_runtime.sql.english.layout import Layout
from sense_runtime.sql.english.linker import Linking
from sense_runtime.sql.english.nesting import absence, nest
from sense_runtime.sql.english.query import Field, Query
from sense_runtime.sql.english.reader import PARTS, Reader
from sense_runtime.sql.english.scope import Scope
from sense_runtime.sql.english.symbols import Constant, Filter, Link, Mention, Subject, places, tables_of, terms_of
from sense_runtime.sql.english.wording import word_list

_WORDS_NAMED = 6
_MOST_SCOPES = 6


@dataclass(frozen=True)
class Reading:
    query: Query
    cost: float
    doubt: float
    """From 0. Above 1, it is not given as the answer."""
    ignored: tuple[str, ...] = ()
    """The words that a lead passes over."""


@dataclass(frozen=True)
class Plan:
    readings: tuple[Reading, ...] = ()
    """The best reading and those that tie with it."""
    reason: str = ""
    """Why none of them can be trusted."""


def plan(linking: Linking) -> Plan:
    """The readings that explain every content word."""
    return _Search(linking, lenient=False).plan()


def nearest(linking: Linking) -> tuple[Reading, ...]:
    """The readings that ignore the fewest words. They are leads, and never an answer."""
    return _Search(linking, lenient=True).plan().readings


class _Search:
    def __init__(self, linking: Linking, lenient: bool) -> None:
        self._linking = linking
        self._lenient = lenient
        self._fillers = _fillers(linking)
        self._scope = Scope(linking.vocabulary.tables)
        hinted = {link.meaning.table for link in _subjects(linking) if not link.cost}
        said = {token.stem for token in linking.sentence.tokens}
        unfit = {key for table in linking.tables for key in self._scope.keys_passed_over(table, said)}
        self._joiner = Joiner(linking.vocabulary.keys, hinted, unfit)
        self._readings: list[Reading] = []
        self._refusals: list[tuple[float, Refusal]] = []

    def plan(self) -> Plan:
        if self._linking.sentence.is_too_long:
            return Plan(reason="it is too long to read as one query")
        scopes = list(_scopes(self._linking))[: 1 if self._lenient else _MOST_SCOPES]
        try:
            for scope in scopes:
                if self._lenient or not self._unexplained(scope):
                    self._search(scope)
        except ChartFullError:
            return Plan(reason="it can be read in too many ways")
        readings = sorted(self._readings, key=lambda reading: reading.cost)
        refusals = sorted(self._refusals, key=lambda refused: refused[0])
        for cost, refusal in () if self._lenient else refusals:
            if isinstance(refusal, BeyondScope) and (not readings or cost < readings[0].cost - COSTS.margin):
                return Plan(reason=str(refusal))
        if not readings:
            return Plan(reason=str(refusals[0][1]) if refusals else self._why_unread(scopes))
        close: dict[Query, Reading] = {}
        for reading in readings:
            if reading.cost < readings[0].cost + COSTS.margin:
                close.setdefault(_canonical(reading.query), reading)
        reason = "its best reading rests on too many guesses" if readings[0].doubt > 1 else ""
        return Plan(tuple(close.values()), reason)

    def _links(self, scope: list[str]) -> list[Link]:
        return [*self._linking.general, *(link for table in scope for link in self._linking.tables[table])]

    def _search(self, scope: list[str]) -> None:
        sentence, links = self._linking.sentence, self._links(scope)
        chart = Chart(sentence, links, self._fillers)
        chart.apply(RULES, Scope(self._linking.vocabulary.tables, scope))
        named = {link.meaning.table for link in links if isinstance(link.meaning, Subject)}
        tables = {*scope, *(table for link in links for table in tables_of(link))}
        entry = {table: COSTS.join + COSTS.unnamed_table * (table not in named) for table in tables}
        skips = dict.fromkeys(range(len(sentence)) if self._lenient else (), COSTS.ignored_word) | self._fillers
        covers = chart.covers(PARTS, entry, skips)
        for cover in covers:
            raise_if_cancelled()
            # Reading a cover only adds to its cost.
            if any(reading.cost + COSTS.margin < cover.cost for reading in self._readings):
                break
            # A cover that is cheaper because it passes over a verb is not the plainer one.
            plainest = next(other for other in covers if self._verbs(other) <= self._verbs(cover))
            self._read(cover, cover.cost - plainest.cost)

    def _verbs(self, cover: Cover) -> set[int]:
        """The places of the verbs that the cover passes over."""
        return {place for place, cost in self._fillers.items() if cost == COSTS.relation_word} - places(cover.parts)

    def _read(self, cover: Cover, detour: float) -> None:
        sentence, scope = self._linking.sentence, self._scope
        layout = Layout(sentence, cover.parts)
        cost = cover.cost + sum(layout.stray_costs().values())
        passed = set(range(len(sentence))) - places(cover.parts)
        ignored = tuple(sentence.written(place, place + 1) for place in sorted(passed - self._fillers.keys()))
        verbs = len(self._verbs(cover))
        try:
            clauses = Reader(layout, scope).read()
            if verbs and not self._lenient:
                related = len(cover.tables) > 1 or clauses.present.conditions or clauses.groupings or clauses.rankings
                require(related and not self._strands_verb(cover, layout), "nothing in it says what its verb relates")
            for query, joining in self._queries(clauses, cost):
                several = COSTS.related_rows * any(not exists.negated for exists in query.related)
                doubt = wording_doubt(layout, scope, verbs, detour) + shape_doubt(query, joining)
                self._readings.append(Reading(query, cost + joining + several, doubt, ignored))
        except Refusal as refusal:
            self._refusals.append((cost, refusal))

    def _strands_verb(self, cover: Cover, layout: Layout) -> bool:
        """In "how many red pens were sold", the verb is not the condition's, and may stand for another table's rows."""
        last, sentence = len(cover.parts) - 1, layout.sentence
        if len(cover.tables) > 1 or not all(map(sentence.is_stop, range(max(self._verbs(cover)) + 1, len(sentence)))):
            return False
        terms = [term for part in cover.parts for term in terms_of(part.meaning)]
        dated = any(isinstance(term, Field) and term.is_time for term in terms)
        # In "the books that Ann wrote", it is.
        spoken_of = any(layout.named(place) or isinstance(layout.meanings[place], Mention) for place in range(last))
        has_doer = isinstance(layout.meanings[last], Filter) and spoken_of and not layout.has(last, "prepositions")
        keys = [join for table in cover.tables for join in self._linking.vocabulary.keys.leaving(table)]
        return not dated and not has_doer and any(not join.to_parent for join in keys)

    def _queries(self, clauses: Clauses, cost: float) -> Iterator[tuple[Query, float]]:
        """A query for each way to join the tables, with what that way costs."""
        scope, present, absent = self._scope, clauses.present, clauses.absent
        trees = self._joiner.trees(list(dict.fromkeys(present.tables)), present.keys)
        lacking = self._joiner.trees(list(dict.fromkeys(absent.tables)), absent.keys) if absent else trees[:1]
        require(trees and lacking, "no keys join the tables that it speaks of")
        for tree, other in ((tree, other) for tree in trees for other in lacking):
            joining = tree.cost + (other.cost if absent else 0.0)
            try:
                flat = Assembly(scope, clauses, tree.joins).query()
                query = nest(scope, flat, [absence(absent, other.joins)] if absent else [], "both" in clauses.roles)
                joining += COSTS.bare_existence * sum(not one.conditions and not one.negated for one in query.related)
                yield query, joining + COSTS.every_column * (not query.select and "everything" not in clauses.roles)
            except Refusal as refusal:
                self._refusals.append((cost + joining, refusal))

    def _unexplained(self, scope: list[str]) -> list[int]:
        explained = places(self._links(scope)).union(self._fillers)
        return [place for place in range(len(self._linking.sentence)) if place not in explained]

    def _why_unread(self, scopes: list[list[str]]) -> str:
        if not scopes:
            return "it names no table, column or stored value"
        left = min(map(self._unexplained, scopes), key=len)
        if not left:
            return "its words do not fit together as one query"
        elsewhere = places(link for links in self._linking.tables.values() for link in links)
        if unknown := [place for place in left if place not in elsewhere]:
            said = dict.fromkeys(f"'{self._linking.sentence.written(place, place + 1)}'" for place in unknown)
            values = "indexed" if self._linking.unsearched else "stored"
            return f"no table, column or {values} value explains {', '.join(list(said)[:_WORDS_NAMED])}"
        return "no keys join the tables that it speaks of"


def _scopes(linking: Linking) -> Iterator[list[str]]:
    """The linked tables in sets that keys can join, the likeliest first."""
    left = [table for table, links in linking.tables.items() if links]
    while left:
        near = linking.vocabulary.keys.distances(left[0])
        yield [table for table in left if table in near]
        left = [table for table in left if table not in near]


def _canonical(query: Query) -> Query:
    """The query without the orderings that do not change its answer."""
    return replace(
        query, select=tuple(sorted(query.select, key=repr)), conditions=tuple(sorted(query.conditions, key=repr))
    )


def _subjects(linking: Linking) -> list[Link]:
    return [link for links in linking.tables.values() for link in links if isinstance(link.meaning, Subject)]


def _fillers(linking: Linking) -> dict[int, float]:
    sentence, fillers = linking.sentence, {}
    tables = places(link for link in _subjects(linking) if not link.cost and not link.meaning.via)
    numbers = places(link for link in linking.general if isinstance(link.meaning, Constant))
    plural = tuple(word_list("pluralEndings"))
    for place in range(len(sentence)):
        if sentence.is_break(place) or sentence.is_glue(place):
            fillers[place] = 0.0
        elif (
            sentence.is_light(place)
            and place not in tables
            and (place not in numbers or sentence.follows_article(place))
        ):
            fillers[place] = COSTS.light_word
        elif sentence.is_relation(place) and (place not in tables or not sentence.tokens[place].text.endswith(plural)):
            fillers[place] = COSTS.relation_word
    return fillers
