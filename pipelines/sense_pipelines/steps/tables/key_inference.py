"""Infers undeclared keys. Column names suggest a candidate, and uniqueness or an inclusion dependency confirms it."""

from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cache

from sense_pipelines.sources.word_lists import word_list
from sense_pipelines.steps.tables.inclusion import Inclusions, is_number
from sense_runtime.artifacts.catalog import Catalog, Column, ForeignKey, Table
from sense_runtime.text.words import name_key

# Exports often hold a few rows whose parent was deleted.
_MIN_CONTAINED_SHARE = 0.9


@cache
def _word_keys(kind: str) -> tuple[str, ...]:
    return tuple(map(name_key, word_list(kind)))


def _own_names(table: Table) -> list[str]:
    """What a column that identifies this table's rows would be called elsewhere, such as `order id` or `orderid`."""
    own = name_key(table.name)
    joined = [name_key(f"{own.replace(' ', '')}{word}") for word in word_list("identifiers")]
    return [*(f"{own} {word}" for word in _word_keys("identifiers")), *joined]


def _can_be_key(column: Column) -> bool:
    return column.is_integer or column.is_text or column.type == "UUID"


def _is_fractional_key(column: Column) -> bool:
    """Whether it is an id stored as floats, as a data frame exports a key that has nulls."""
    return column.type == "DOUBLE" and name_key(column.name).rpartition(" ")[2] in _word_keys("identifiers")


def infer_primary_key(table: Table, catalog: Catalog) -> tuple[str, ...]:
    unique = {
        name_key(column.name): column
        for column in table.columns
        if _can_be_key(column) and table.rows and column.distinct == table.rows
    }
    generic = _word_keys("identifiers")
    for key in (generic[0], *_own_names(table), *generic):
        if key in unique:
            return (unique[key].name,)
    # A leading `sku_code` identifies the row, unless it names another table: then it points there.
    subject, _, last = (first := name_key(table.columns[0].name)).rpartition(" ")
    if first in unique and last in generic and all(name_key(other.name) != subject for other in catalog.tables):
        return (unique[first].name,)
    return ()


class ForeignKeyFinder:
    def __init__(self, inclusions: Inclusions, catalog: Catalog) -> None:
        self._inclusions = inclusions
        self._self_contained = {t.source for t in catalog.tables if any(not key.inferred for key in t.foreign_keys)}
        self._by_table_name: dict[str, list[Table]] = defaultdict(list)
        self._by_key_name: dict[str, list[Table]] = defaultdict(list)
        for table in catalog.tables:
            if len(table.primary_key) == 1:
                own, key = name_key(table.name), name_key(table.primary_key[0])
                for name in {own, f"{own} {key}", *_own_names(table)}:
                    self._by_table_name[name].append(table)
                if key not in _word_keys("identifiers") and key not in _word_keys("names"):
                    self._by_key_name[key].append(table)

    def foreign_keys(self, table: Table, taken: Set[str]) -> list[ForeignKey]:
        keys = []
        for column in table.columns:
            if column.name in taken or not column.distinct or not (_can_be_key(column) or _is_fractional_key(column)):
                continue
            groups = self._candidate_parents(table, column)
            matches = ([parent for parent in group if self._contains(parent, table, column)] for group in groups)
            if len(parents := next(filter(None, matches), [])) == 1:
                target, references = parents[0].id, parents[0].primary_key
                keys.append(ForeignKey(columns=(column.name,), table=target, references=references, inferred=True))
        return keys

    def _candidate_parents(self, table: Table, column: Column) -> Iterator[list[Table]]:
        """Groups of tables that the column's name points to, the best evidence first."""
        words = name_key(column.name).split()
        is_own_key = table.primary_key == (column.name,)
        if is_own_key and " ".join(words) in _own_names(table):
            return
        # `billing_customer_id` ends in the name of what it points to. A table's bare name counts only on its own.
        has_id_word = bool(words) and words[-1] in _word_keys("identifiers")
        for start in range(len(words) - 1 if has_id_word else min(1, len(words))):
            name = " ".join(words[start:])
            named = self._by_table_name.get(name, [])
            others = [one for one in named if one is not table or (start and not is_own_key)]
            yield [one for one in others if one.source == table.source]
            if not is_own_key:
                same_key = self._by_key_name.get(name, [])
                yield [one for one in same_key if one.source == table.source]
            # Small whole numbers fit anywhere, so across sources the name must be beyond doubt.
            if len(named) == 1 and table.source not in self._self_contained and (has_id_word or column.is_text):
                yield others
        if len(table.primary_key) == 1 and not is_own_key:
            role = " ".join(words[:-1] if has_id_word else words)
            yield [table] if role in _word_keys("parents") else []

    def _contains(self, parent: Table, table: Table, column: Column) -> bool:
        (key,) = (one for one in parent.columns if one.name == parent.primary_key[0])
        if key.is_integer != is_number(column) or key.distinct < _MIN_CONTAINED_SHARE * column.distinct:
            return False
        missing = self._inclusions.unmatched_values(table, column.name, parent, key.name)
        return column.distinct - missing >= _MIN_CONTAINED_SHARE * column.distinct
