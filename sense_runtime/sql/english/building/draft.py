"""A query in the making."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from sense_runtime.sql.english.linking.vocabulary import Vocabulary
from sense_runtime.sql.english.meanings import Attribute, Entity, Features, Measure, Ranking, expressions_of, tables_in
from sense_runtime.sql.query import Expr, Field, Join, Order, Test, tables_of
from sense_runtime.sql.schema import Path

Term = Attribute | Measure
Shown = Entity | Attribute | Measure


class SortKey(NamedTuple):
    term: Term
    descending: bool | None


class Draft(NamedTuple):
    known: Vocabulary
    joins: tuple[Join, ...]
    opening: str
    """The question's first word, as a filler or an operator."""
    verb: str = ""
    """The class of any verb that the parse passes over, which a join or a condition is taken to express."""
    entities: tuple[Entity, ...] = ()
    """Every table that is spoken of by name, in order."""
    related: tuple[str, ...] = ()
    """The tables in which there must be a related row."""
    shown: tuple[Shown, ...] = ()
    groups: tuple[Entity | Attribute, ...] = ()
    where: tuple[Expr, ...] = ()
    having: tuple[Expr, ...] = ()
    rankings: tuple[Ranking, ...] = ()
    keys: tuple[SortKey, ...] = ()
    limit: int | None = None
    time: Field | None = None
    """A date that is named only to say which one a period is about."""
    operators: Mapping[str, str] = {}
    """Those that no stage has dealt with yet: each role with its value."""
    features: Features = ()
    notes: tuple[str, ...] = ()

    def but(self, *features: str, note: str = "", used: tuple[str, ...] = (), **changes: Any) -> "Draft":
        if used:
            changes["operators"] = {role: value for role, value in self.operators.items() if role not in used}
        return self._replace(features=self.features + features, notes=self.notes + (note,) * bool(note), **changes)

    def with_measures(self, change: Callable[[Expr], Expr]) -> "Draft":
        """Changes every expression that may hold an aggregate."""

        def changed(term: Any) -> Any:
            if not isinstance(term, Measure):
                return term
            return Measure(tuple(map(change, term.expressions)), term.names, term.tag, term.per, term.is_averaged)

        return self._replace(
            shown=tuple(map(changed, self.shown)),
            keys=tuple(SortKey(changed(term), descending) for term, descending in self.keys),
            having=tuple(map(change, self.having)),
        )

    @property
    def measures(self) -> list[Measure]:
        terms = [*self.shown, *(key.term for key in self.keys)]
        return list(dict.fromkeys(one for one in terms if isinstance(one, Measure)))

    @property
    def dimensions(self) -> list[Entity | Attribute]:
        return list(dict.fromkeys([*self.groups, *(one for one in self.shown if not isinstance(one, Measure))]))

    @property
    def figures(self) -> list[Expr]:
        """The expressions that hold aggregates."""
        return [*(one for measure in self.measures for one in measure.expressions), *self.having]

    @property
    def expressions(self) -> list[Expr]:
        terms = [*self.shown, *self.groups, *(key.term for key in self.keys)]
        return [*(one for term in terms for one in expressions_of(term)), *self.where, *self.having]

    @property
    def order(self) -> tuple[Order, ...]:
        return tuple(Order(expressions_of(term)[0], bool(descending)) for term, descending in self.keys)

    @property
    def subject(self) -> str:
        """The table that the question is about."""
        tables = [table for one in (*self.shown, *self.groups, *self.entities) for table in tables_in(one)]
        return next(filter(None, [*tables, *tables_of(*self.expressions)]), "")

    @property
    def fixed(self) -> list[Expr]:
        """What the conditions give one value."""
        tests = [one for one in self.where if isinstance(one, Test) and not one.negated]
        return [one.term for one in tests if one.operator == "in" and len(one.operands) == 1]

    def names_one_row(self, table: str) -> bool:
        label = self.known.tables[table].label
        return bool(label) and set(self.fixed).issuperset(label)

    def path(self, start: str, goal: str) -> Path:
        return self.known.schema.path(start, goal, self.joins)

    def relation(self, start: str, goal: str) -> str:
        """`same`, `parent` (a row of `start` has one of `goal`), `child` (the reverse) or `many`."""
        path = self.path(start, goal)
        if not any(join.fans_out for join in path):
            return "parent" if path else "same"
        return "many" if any(join.fans_in for join in path) else "child"

    def determines(self, start: str, *expressions: Expr) -> bool:
        """Whether a row of `start` has one value of each."""
        return all(self.relation(start, table) in ("same", "parent") for table in tables_of(*expressions))
