"""The words that should draw a question to the tables."""

from collections.abc import Iterator

from sense_runtime.artifacts.stores import Stores
from sense_runtime.text.words import spell_out, words

# A column with few values that repeat holds categories. Other text names single rows, as documents and graphs do too.
_MOST_CATEGORIES = 200
_BATCH_ROWS = 50_000


def lexicon(stores: Stores) -> list[str]:
    found = dict.fromkeys(_phrases(stores))
    return [phrase for phrase in found if any(not word.is_stop and not word.text.isdecimal() for word in words(phrase))]


def _phrases(stores: Stores) -> Iterator[str]:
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
            if column.distinct <= _MOST_CATEGORIES
            and column.distinct < table.rows - column.nulls
            and column.name not in table.label
        }
    for start in range(0, len(stores.values), _BATCH_ROWS):
        rows = stores.values.rows(range(start, start + _BATCH_ROWS))
        yield from (row["value"] for row in rows if (row["table"], row["column"]) in categories)
