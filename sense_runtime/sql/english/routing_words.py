"""The words that should draw a question to the tables."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts.stores import Stores
from sense_runtime.sql.english.linking.vocabulary import vocabulary_of
from sense_runtime.sql.verified.template import SLOT
from sense_runtime.sql.wording import WORDING
from sense_runtime.text.words import spell_out, words

# A column with few values that repeat holds categories. Other text names single rows, as documents and graphs do too.
_MAX_CATEGORIES = 200
_BATCH_ROWS = 50_000


def routing_words(stores: Stores) -> list[str]:
    found = dict.fromkeys(_phrases(stores))
    return [phrase for phrase in found if any(not word.is_stop and not word.text.isdecimal() for word in words(phrase))]


def _phrases(stores: Stores) -> Iterator[str]:
    known = vocabulary_of(stores)
    for definition, _ in known.definitions:
        yield from (spell_out(definition.name), *definition.synonyms)
    for query in known.model.declared.queries:
        yield from (word.text for text in query.questions for word in words(SLOT.sub("", text)))
    for described in known.model.tables.values():
        yield from (word for one in (described, *described.columns.values()) for word in one.synonyms)
    yield from WORDING.phrases("revenueSynonyms") if known.model.conventions.sales else ()
    categories = set()
    for table in stores.catalog.tables:
        for name, comment in [
            (table.name, table.comment),
            *((column.name, column.comment) for column in table.columns),
        ]:
            yield spell_out(name)
            yield from (word.text for word in words(comment))
        categories |= {
            (table.id, column.name)
            for column in table.columns
            if column.distinct <= _MAX_CATEGORIES
            and column.distinct < table.rows - column.nulls
            and column.name not in table.label
        }
    names = pa.array([column for _, column in categories], pa.string())
    values = stores.values.table.filter(pc.is_in(stores.values.table["column"], names))
    for start in range(0, len(values), _BATCH_ROWS):
        rows = values.slice(start, _BATCH_ROWS).to_pylist()
        yield from (row["value"] for row in rows if (row["table"], row["column"]) in categories)
