"""Rows that may help with a question that got no query. They are shown as what they are, and never as an answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from sense_runtime.sql.english.linker import Linking
from sense_runtime.sql.english.planner import Plan, nearest
from sense_runtime.sql.english.query import Condition, Query, Test
from sense_runtime.sql.english.relevance import Relevant
from sense_runtime.sql.english.scope import NamedTable
from sense_runtime.sql.english.symbols import Link, Mention, Stored, Subject

_MOST_ROWS = 50
_MOST_COLUMNS = 4
_MOST_CONDITIONS = 12
_MOST_READINGS = 2
_MOST_TABLES = 2


@dataclass(frozen=True)
class Lead:
    query: Query
    caption: str
    is_sample: bool = False
    """Whether the query's limit is only there to keep it quick, and not something that the question asks for."""


def leads(linking: Linking, planned: Plan, relevant: Relevant) -> Iterator[Lead]:
    """The nearest readings, and then the columns and rows that the question names."""
    readings = planned.readings or nearest(linking)
    for reading in readings[:_MOST_READINGS]:
        words = ", ".join(f"'{word}'" for word in reading.ignored)
        yield Lead(reading.query, f"Not an answer, as it ignores {words}" if words else "Not an answer, only a guess")
    links = [link for table in relevant.tables[: relevant.central] for link in linking.tables.get(table.id, ())]
    nouns = [link for link in links if isinstance(link.meaning, Subject | Mention | Stored)]
    best = _unbeaten(nouns)
    for table in _asked_of(best)[:_MOST_TABLES]:
        own = [link.meaning for link in best if _table(link) == table]
        if query := _named_rows(linking.vocabulary.tables[table], own):
            yield Lead(query, "Not an answer, only related rows", is_sample=True)


def _asked_of(links: list[Link]) -> list[str]:
    """The tables in the order in which they are spoken of. Of those that share a word, a named one comes first."""
    named = {link.meaning.table: link.start for link in reversed(links) if isinstance(link.meaning, Subject)}
    ordered = sorted(links, key=lambda x: (isinstance(x.meaning, Stored), x.start, named.get(_table(x), inf)))
    return list(dict.fromkeys(map(_table, ordered)))


def _named_rows(table: NamedTable, meanings: list[Subject | Mention | Stored]) -> Query | None:
    """The named columns of the rows that hold the named values. None where too many columns could be meant."""
    values = {meaning.field: meaning.values for meaning in meanings if isinstance(meaning, Stored)}
    if len(values) > _MOST_CONDITIONS:
        return None
    named = [meaning.field for meaning in meanings if isinstance(meaning, Mention) and meaning.field not in values]
    select = dict.fromkeys([*(() if isinstance(meanings[0], Mention) and named else table.label), *named])
    conditions = tuple(Condition((Test(field, "in", stored),)) for field, stored in values.items())
    shown = () if set(select) <= values.keys() else tuple(select)[:_MOST_COLUMNS]
    return Query(table.table.id, shown, conditions, limit=_MOST_ROWS, distinct=bool(shown))


def _table(link: Link) -> str:
    return str(link.meaning.table if isinstance(link.meaning, Subject) else link.meaning.field.table)


def _unbeaten(links: list[Link]) -> list[Link]:
    """In order, the links whose words no other explains together with more, or with less guessing."""
    cheapest: dict[tuple[int, int], float] = {}
    for link in links:
        cheapest[link.start, link.end] = min(link.cost, cheapest.get((link.start, link.end), inf))
    furthest = 0
    for start, end in sorted(cheapest, key=lambda span: (span[0], -span[1])):
        if end <= furthest:
            del cheapest[start, end]
        furthest = max(furthest, end)
    return sorted((link for link in links if link.cost == cheapest.get((link.start, link.end))), key=lambda x: x.start)
