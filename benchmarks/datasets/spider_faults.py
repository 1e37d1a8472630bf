"""Seeds mistakes in queries on Spider's databases, and confirms mistakes from the data.

All of it runs on the original SQLite files and their declared keys, and shares no code with the check that it measures.
"""

import random
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import sqlglot
from sqlglot import exp

from sense_runtime.artifacts.catalog import quote

_AGGREGATES = (exp.Sum, exp.Avg, exp.Count)
_JOIN = "{parent} p JOIN {child} c ON c.{fk} = p.{key}"
_FILTER = "{parent} p WHERE EXISTS (SELECT 1 FROM {child} c WHERE c.{fk} = p.{key})"
_PLAIN = "SELECT {agg}(p.{value}) FROM "
# Each is a query that may count twice, and the same query without the repeats.
_DOUBLE_COUNTS = (
    (_PLAIN + _JOIN, _PLAIN + _FILTER),
    (_PLAIN + "{child} c, {parent} p WHERE p.{key} = c.{fk}", _PLAIN + _FILTER),
    (f"WITH j AS (SELECT p.{{value}} AS v, c.{{other}} AS w FROM {_JOIN}) SELECT {{agg}}(v) FROM j", _PLAIN + _FILTER),
    (
        _PLAIN + "{parent} p JOIN (SELECT {fk} AS {key}, count(*) AS n FROM {child} x GROUP BY x.{fk}, x.{other}) c "
        "USING ({key})",
        _PLAIN + _FILTER,
    ),
    (
        f"SELECT p.{{group}}, {{agg}}(p.{{value}}) FROM {_JOIN} GROUP BY 1",
        f"SELECT p.{{group}}, {{agg}}(p.{{value}}) FROM {_FILTER} GROUP BY 1",
    ),
    (
        f"SELECT count(c.{{other}}) FROM {_JOIN} LEFT JOIN {{sibling}} s ON s.{{sibling_fk}} = p.{{key}}",
        f"SELECT count(c.{{other}}) FROM {_JOIN}",
    ),
)
_SOUND_JOINS = (
    _PLAIN + "{parent} p JOIN (SELECT {fk}, count(*) AS n FROM {child} GROUP BY 1) c ON c.{fk} = p.{key}",
    "WITH c AS (SELECT DISTINCT {fk} FROM {child}) " + _PLAIN + "{parent} p, c WHERE c.{fk} = p.{key}",
    "SELECT sum(p.{value} * length(CAST(c.{other} AS TEXT))), max(p.{value}), count(DISTINCT p.{key}) FROM " + _JOIN,
)
_ACCENTED = str.maketrans("aeiou", "áéíöü")


@dataclass(frozen=True)
class Case:
    sql: str
    """In DuckDB's dialect."""
    stored: str = ""
    """For a misspelt literal, what it was before."""


@dataclass(frozen=True)
class _Key:
    child: str
    column: str
    parent: str
    reference: str


class Seeder:
    """Works on one database. Names are kept in lower case."""

    def __init__(self, connection: sqlite3.Connection, tables: frozenset[str]) -> None:
        self._connection = connection
        self._columns = {
            table: [name for (name,) in self._rows("SELECT lower(name) FROM pragma_table_info(?)", table)]
            for table in sorted(tables)
        }
        self._keys = [
            _Key(table, *found)
            for table in self._columns
            for found in self._rows(
                'SELECT lower("from"), lower("table"), lower("to") FROM pragma_foreign_key_list(?) '
                "GROUP BY id HAVING count(*) = 1",
                table,
            )
            if found[2] in self._columns.get(found[1], ())
        ]

    def parse(self, sql: str) -> exp.Expr:
        """Parse a reference query, in which double quotes around anything but a column's name make a string."""
        tree = sqlglot.parse_one(sql, dialect="sqlite")
        for column in list(tree.find_all(exp.Column)):
            if not column.table and column.this.args.get("quoted") and not self._resolve(column):
                column.replace(exp.Literal.string(column.name))
        return tree

    def double_counts_from_keys(self) -> Iterator[Case]:
        """Yield queries over each foreign key whose results differ from those of their repeat-free versions."""
        shapes = cycle(_DOUBLE_COUNTS)
        for names in self._template_names():
            for faulty, sound in (next(shapes), next(shapes)):
                if self._differ(faulty.format(**names), sound.format(**names)):
                    yield Case(faulty.format(**names))

    def sound_joins(self) -> Iterator[Case]:
        for names, template in zip(self._template_names(), cycle(_SOUND_JOINS)):
            if self._differ(template.format(**names), _DOUBLE_COUNTS[0][0].format(**names)):
                yield Case(template.format(**names))

    def double_count(self, tree: exp.Expr) -> Case | None:
        """Join an aggregated table to one that refers to it, if that gives another result than EXISTS does."""
        for call in tree.find_all(*_AGGREGATES):
            if not (
                call.parent_select is tree and isinstance(tree, exp.Select) and (found := self._resolve(call.this))
            ):
                continue
            for key in (key for key in self._keys if key.parent == found[1]):
                child = f"{quote(key.child)} AS added"
                on = f"added.{quote(key.column)} = {quote(found[0], key.reference)}"
                faulty = tree.join(child, on=on, dialect="sqlite")
                sound = tree.where(f"EXISTS (SELECT 1 FROM {child} WHERE {on})", dialect="sqlite")
                if self._differ(faulty.sql("sqlite"), sound.sql("sqlite")):
                    return Case(to_duckdb(faulty))
        return None

    def misspelling(self, tree: exp.Expr, seed: str) -> Case | None:
        """Misspell a literal that matches stored text, so that it matches none."""
        tree, draw = tree.copy(), random.Random(seed)
        for literal in tree.find_all(exp.Literal):
            stored = literal.name
            if literal.is_string and sum(map(str.isalpha, stored)) >= 3 and self._matches(literal):
                literal.set("this", draw.choice(_misspellings(stored, draw)))
                if self._matches(literal) is False:
                    return Case(to_duckdb(tree), stored)
                literal.set("this", stored)
        return None

    def confirms(self, tree: exp.Expr, kind: str, note: str) -> bool:
        """Whether the data bears out a note on a reference query. A join is faulty only if it gives no row at all."""
        if kind == "literal":
            named = (one for one in tree.find_all(exp.Literal) if note.startswith(one.sql()))
            return any(self._matches(literal) is False for literal in named)
        if kind == "fan-out":
            calls = (call for call in tree.find_all(*_AGGREGATES) if note.startswith(call.key))
            return any(call.this.name.lower() in note.split(")")[0] and self._repeats(call) for call in calls)
        joined = (_joined_rows(select) for select in tree.find_all(exp.Select) if select.args.get("joins"))
        return any(self._rows(query.limit(1).sql("sqlite")) == [] for query in joined)

    def _repeats(self, call: exp.Expr) -> bool:
        """Whether some row of the aggregated table is in one group twice."""
        if not ((found := self._resolve(call.this)) and (select := call.parent_select)):
            return False
        query = _joined_rows(select)
        query.set("where", select.args["where"].copy() if select.args.get("where") else None)
        groups = select.args["group"].expressions if select.args.get("group") else []
        query = query.group_by(*groups, exp.column("rowid", found[0])).having(exp.Count(this=call.this.copy()) > 1)
        return bool(self._rows(query.limit(1).sql("sqlite")))

    def _matches(self, literal: exp.Expr) -> bool | None:
        """Whether the column that the literal is compared with holds a match. None if it is in no such comparison."""
        test = literal.parent
        if not (isinstance(test, exp.EQ | exp.NEQ | exp.In | exp.Like) and (found := self._resolve(test.this))):
            return None
        condition = f"{quote(test.this.name)} {'LIKE' if isinstance(test, exp.Like) else '='} ?"
        return bool(self._rows(f"SELECT 1 FROM {quote(found[1])} WHERE {condition} LIMIT 1", literal.name))

    def _resolve(self, column: exp.Expr) -> tuple[str, str] | None:
        """Return the alias and the name of the table that a column belongs to in its own SELECT."""
        select = column.parent_select if isinstance(column, exp.Column) else None
        for table in select.find_all(exp.Table) if select else ():
            alias, name = table.alias_or_name.lower(), table.name.lower()
            is_named = table.parent_select is select and column.text("table").lower() in ("", alias)
            if is_named and column.name.lower() in self._columns.get(name, ()):
                return alias, name
        return None

    def _template_names(self) -> Iterator[dict[str, str]]:
        """Yield the names for a template, for each foreign key whose parent has a numeric column."""
        aggregates = cycle(("sum", "avg", "sum", "count", "sum"))
        for key in self._keys:
            own, others = self._columns[key.parent], [one for one in self._columns[key.child] if one != key.column]
            keys = {key.reference, *(one.column for one in self._keys if one.child == key.parent)}
            value = next((one for one in own if one not in keys and self._is_numeric(key.parent, one)), None)
            siblings = [one for one in self._keys if (one.parent, one.reference) == (key.parent, key.reference)]
            sibling = siblings[siblings.index(key) - 1]
            if value and others:
                names = {"parent": key.parent, "key": key.reference, "value": value, "group": own[-1]}
                names |= {"child": key.child, "fk": key.column, "other": others[-1]}
                names |= {"sibling": sibling.child, "sibling_fk": sibling.column}
                yield {part: quote(name) for part, name in names.items()} | {"agg": next(aggregates)}

    def _is_numeric(self, table: str, column: str) -> bool:
        kinds = {kind for (kind,) in self._rows(f"SELECT DISTINCT typeof({quote(column)}) FROM {quote(table)}") or ()}
        return bool(kinds - {"null"}) and kinds <= {"integer", "real", "null"}

    def _differ(self, *queries: str) -> bool:
        """Whether both run and give other rows. Sums in another order differ in their last digits."""
        results = [self._rows(sql) for sql in queries]
        one, other = (
            sorted(repr([f"{cell:.9g}" if isinstance(cell, float) else cell for cell in row]) for row in rows or ())
            for rows in results
        )
        return None not in results and one != other

    def _rows(self, sql: str, *parameters: str) -> Any:
        """Return the rows, or None if SQLite refuses the query or needs more than five million steps for it."""
        steps = iter(range(50))
        self._connection.set_progress_handler(lambda: next(steps, None) is None, 100_000)
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error:
            return None


def to_duckdb(tree: exp.Expr) -> str:
    """SQLite's LIKE ignores case, so it becomes ILIKE. A JOIN without ON is a comma join, not a CROSS JOIN."""
    tree = tree.transform(lambda node: exp.ILike(**node.args) if isinstance(node, exp.Like) else node)
    for join in tree.find_all(exp.Join):
        if join.kind == "CROSS":
            join.set("kind", None)
    return tree.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.IGNORE)


def _joined_rows(select: exp.Select) -> exp.Select:
    parts = {part: value for part, value in select.copy().args.items() if part in ("from_", "joins")}
    return exp.Select(expressions=[exp.Literal.number(1)], **parts)


def _misspellings(text: str, draw: random.Random) -> list[str]:
    """Another case, an accent, a letter dropped, doubled, replaced or swapped, and an abbreviation."""
    at = draw.choice([position for position, letter in enumerate(text) if letter.isalpha()][1:])
    before, letter, after = text[:at], text[at], text[at + 1 :]
    words = text.strip("%").split()
    return [
        text.upper() if text.islower() else text.lower(),
        before + (letter + after).translate(_ACCENTED),
        before + after,
        before + letter + letter + after,
        before + draw.choice("aeioustn") + after,
        before[:-1] + letter + before[-1] + after,
        "".join(word[0] for word in words).upper() if len(words) > 1 else text[: max(2, len(text) // 2)],
    ]
