"""Searches the readings of a question on each table, and commits to a query only when one clearly wins."""

from dataclasses import dataclass, replace

from sense_runtime.tools.nl2sql.assembly import assemble
from sense_runtime.tools.nl2sql.chart import Chart, ChartFullError
from sense_runtime.tools.nl2sql.clauses import PARTS, BeyondScope, Reader, Refusal
from sense_runtime.tools.nl2sql.costs import COSTS
from sense_runtime.tools.nl2sql.grammar import RULES
from sense_runtime.tools.nl2sql.linker import Linking
from sense_runtime.tools.nl2sql.query import Query
from sense_runtime.tools.nl2sql.symbols import Link, Stored, Subject

# A longer text is several questions, or a story.
_MOST_TOKENS = 60
_WORDS_NAMED = 6


@dataclass(frozen=True)
class Reading:
    query: Query
    cost: float
    doubt: float
    """The part of the cost that is guesswork, from 0 to 1 at the ceiling."""


@dataclass(frozen=True)
class Plan:
    readings: tuple[Reading, ...] = ()
    """The winner alone, those that tie, or none."""
    reason: str = ""
    """Why there is no winner."""


def plan(linking: Linking) -> Plan:
    if len(linking.sentence) > _MOST_TOKENS:
        return Plan(reason="it is too long to read as one query")
    readings: list[Reading] = []
    refusals: list[tuple[float, Refusal]] = []
    try:
        for table in linking.tables:
            if linking.tables[table] and not _unexplained(linking, table):
                _search(linking, table, readings, refusals)
    except ChartFullError:
        return Plan(reason="it can be read in too many ways")
    readings.sort(key=lambda reading: reading.cost)
    refusals.sort(key=lambda refused: refused[0])
    for cost, refusal in refusals:
        if isinstance(refusal, BeyondScope) and (not readings or cost < readings[0].cost - COSTS.margin):
            return Plan(reason=str(refusal))
    if not readings:
        return Plan(reason=str(refusals[0][1]) if refusals else _why_unread(linking))
    if readings[0].doubt > 1:
        return Plan(tuple(readings[:1]), "its best reading rests on too many guesses")
    close: dict[Query, Reading] = {}
    for reading in readings:
        if reading.cost < readings[0].cost + COSTS.margin:
            close.setdefault(_canonical(reading.query), reading)
    return Plan(tuple(close.values()), "it can be read in more than one way" if len(close) > 1 else "")


def _search(linking: Linking, name: str, readings: list[Reading], refusals: list[tuple[float, Refusal]]) -> None:
    table, links = linking.vocabulary.tables[name], linking.tables[name]
    chart = Chart(linking.sentence, [*linking.general, *links], _fillers(linking))
    chart.apply(RULES, table)
    naming = [link.cost for link in links if isinstance(link.meaning, Subject)]
    for cover in chart.covers(PARTS):
        cost = cover.cost + (0.0 if naming else COSTS.unnamed_table)
        doubt = (cost - COSTS.part * len(cover.parts)) / COSTS.ceiling
        try:
            query = assemble(table, Reader(linking.sentence, table, cover.parts).read())
        except Refusal as refusal:
            refusals.append((cost, refusal))
        else:
            readings.append(Reading(query, cost, max(doubt, 0.0)))


def _canonical(query: Query) -> Query:
    """The query without the orderings that do not change its answer."""
    return replace(
        query, select=tuple(sorted(query.select, key=repr)), conditions=tuple(sorted(query.conditions, key=repr))
    )


def _fillers(linking: Linking) -> dict[int, float]:
    sentence, fillers = linking.sentence, {}
    for place, token in enumerate(sentence.tokens):
        if sentence.is_break(place) or sentence.is_glue(place):
            fillers[place] = 0.0
        elif sentence.is_light(place) and (token.stem,) not in linking.vocabulary.tables_called:
            fillers[place] = COSTS.light_word
    return fillers


def _places(links: list[Link]) -> set[int]:
    return {place for link in links for place in range(link.start, link.end)}


def _unexplained(linking: Linking, table: str) -> list[int]:
    explained = _places([*linking.general, *linking.tables[table]]).union(_fillers(linking))
    return [place for place in range(len(linking.sentence)) if place not in explained]


def _why_unread(linking: Linking) -> str:
    touched = [table for table, links in linking.tables.items() if links]
    if not touched:
        return "it names no table, column or stored value"
    left = min((_unexplained(linking, table) for table in touched), key=len)
    stored = [link.meaning for table in touched for link in linking.tables[table] if isinstance(link.meaning, Stored)]
    if not left and not any(value.contested for value in stored):
        return "its words do not fit together as one query on one table"
    elsewhere = _places([link for table in touched for link in linking.tables[table]])
    if unknown := [place for place in left if place not in elsewhere]:
        said = dict.fromkeys(f"'{linking.sentence.written(place, place + 1)}'" for place in unknown)
        return f"no table, column or stored value explains {', '.join(list(said)[:_WORDS_NAMED])}"
    return "it speaks of more than one table, which takes a join"
