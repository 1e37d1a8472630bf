"""Which tables a question is about, how they join, and the stored values that it mentions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from sense_runtime.artifacts.catalog import ForeignKey, Table
from sense_runtime.sql.english.costs import RELEVANCE
from sense_runtime.sql.english.linker import Linking
from sense_runtime.sql.english.query import Field
from sense_runtime.sql.english.symbols import Cue, Mention, Stored, Subject, places, terms_of

_MOST_CENTRAL = 6
_MOST_TABLES = 48
_MOST_VALUES = 12


@dataclass(frozen=True)
class Relevant:
    tables: tuple[Table, ...]
    """The most relevant first."""
    central: int
    """How many of them explain the question or lie on a path between those that do. The rest are rivals."""
    columns: frozenset[tuple[str, str]]
    """The table id and name of each column that the question touches."""
    values: tuple[Stored, ...]
    share: float
    """Of the question's content words, the share that links to the tables."""
    tabular: bool
    """The question names a table or a column, and does not ask for instructions or reasons."""


def relevant(linking: Linking, planned: Sequence[str]) -> Relevant:
    """`planned` holds the ids of the tables that the best reading uses."""
    central = _with_paths(linking, _explaining(linking, planned))
    floor = RELEVANCE.least_share * max(linking.scores.values(), default=0.0)
    rivals = (table for table, score in linking.scores.items() if score >= floor and table not in central)
    links = [link for table in central for link in linking.tables.get(table, ())]
    sentence = linking.sentence
    linked = {place for place in places(links) if not sentence.is_glue(place) and not sentence.is_break(place)}
    operators = places(linking.general)
    content = linked | {place for place in range(len(sentence)) if sentence.is_content(place)} - operators
    longest_first = sorted(links, key=lambda link: link.start - link.end)
    values = dict.fromkeys(link.meaning for link in longest_first if isinstance(link.meaning, Stored))
    fields = [term for link in links for term in terms_of(link.meaning) if isinstance(term, Field)]
    named = any(isinstance(link.meaning, Subject | Mention | Cue) for link in links)
    prose = any(link.meaning == Cue("explain") for link in linking.general)
    return Relevant(
        tuple(linking.vocabulary.tables[name].table for name in [*central, *islice(rivals, _MOST_TABLES)]),
        len(central),
        frozenset((field.table, field.column) for field in fields),
        tuple(values)[:_MOST_VALUES],
        len(linked) / len(content) if content else 0.0,
        named and not prose,
    )


def joins(tables: Sequence[Table]) -> list[tuple[Table, ForeignKey]]:
    ids = {table.id for table in tables}
    return [(table, key) for table in tables for key in table.foreign_keys if key.table in ids]


def _explaining(linking: Linking, planned: Sequence[str]) -> list[str]:
    """Down the ranking, each table that is named or explains a word which those before it do not."""
    chosen = list(planned)
    for table, links in linking.tables.items():
        known = [link for other in chosen for link in linking.tables.get(other, ())]
        named, known_names = ([one for one in each if isinstance(one.meaning, Subject)] for each in (links, known))
        adds = places(links) - places(known) or places(named) - places(known_names)
        if adds and len(chosen) < _MOST_CENTRAL:
            chosen.append(table)
    return chosen


def _with_paths(linking: Linking, chosen: list[str]) -> list[str]:
    found: list[str] = []
    for table in chosen:
        paths = [path for other in found for path in linking.vocabulary.keys.paths(table, other)[:1]]
        steps = [table, *(join.table for join in min(paths, key=len, default=()))]
        found += [step for step in steps if step not in found]
    return found
