"""Writes FROM and WHERE: joins for the tables whose columns are used, and EXISTS for those that only filter."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sense_runtime.sql.compiler.expressions import AND, COMPARISON, ExpressionWriter, Scope
from sense_runtime.sql.query import Call, Exists, Expr, Field, Join, Related, Test, operator_of, tables_of
from sense_runtime.sql.schema import Path, path_to


@dataclass(frozen=True)
class Relation:
    tables: str
    conditions: list[str]
    scope: Scope
    repeats: bool
    """A row of the root table may occur more than once."""

    @property
    def sql(self) -> str:
        return f"FROM {self.tables}" + (f" WHERE {' AND '.join(self.conditions)}" if self.conditions else "")


class RelationWriter(ExpressionWriter):
    def relation(
        self, root: str, tree: Path, used: Iterable[str], where: Sequence[Expr], outer: Path, aliases: Collection[str]
    ) -> Relation:
        """The rows of `root` beside those of the `used` tables. The `outer` joins keep a row that has no match."""
        joined = _on_the_way(tree, used)
        joined |= {join for join in tree if all(one in joined or not one.fans_out for one in path_to(tree, join.table))}
        core = tuple(join for join in tree if join in joined)
        optional = _optional(tree, core, where, outer)
        scope = self.scope([root, *(join.table for join in core)], optional, aliases)
        tables = self.table(root) + self._joined(core, scope)
        conditions = self._conditions(tree, scope.tables, where, scope)
        return Relation(tables, conditions, scope, any(join.fans_out for join in core))

    def exists(self, exists: Exists, scope: Scope) -> str:
        tree = self.schema.tree(exists.table, tables_of(*exists.where), exists.joins)
        parts = self._conditions(tree, [exists.table], exists.where, scope) or ["TRUE"]
        if not exists.negated:
            return " AND ".join(parts)
        is_one_subquery = len(parts) == 1 and parts[0].startswith("EXISTS (")
        return f"NOT {parts[0]}" if is_one_subquery else f"({' AND '.join(parts)}) IS NOT TRUE"

    def _conditions(self, tree: Path, inside: Collection[str], conditions: Sequence[Expr], scope: Scope) -> list[str]:
        """Beyond the tables `inside`, each branch of the tree gets an EXISTS, whose conditions share its rows."""

        def beyond(condition: Expr) -> list[Path]:
            paths = (path_to(tree, table) for table in tables_of(condition) if table not in inside)
            return [tuple(join for join in path if join.table not in inside) for path in paths]

        def repeating(*parts: Expr) -> set[Path]:
            return {tuple(join for join in path if join.fans_out) for part in parts for path in beyond(part)}

        def needs_one_row(sides: Sequence[Expr]) -> bool:
            """Whether an OR can go inside the EXISTS, since it or another condition fails without such a row."""
            rows, others = repeating(*sides), repeating(*(one for one in conditions if not _sides(one)))
            return len(rows) == 1 and all(rows) and (all(map(beyond, sides)) or rows <= others)

        written = self.conjunction((one for one in conditions if not beyond(one)), scope)
        by_branch: dict[Join, list[Expr]] = {}
        for condition in filter(beyond, conditions):
            if (sides := _sides(condition)) and not needs_one_row(sides):
                each = (self._side(tree, inside, side, scope) for side in sides)
                written.append(f"({' OR '.join(each)})")
            elif len(firsts := {path[0] for path in beyond(condition)}) == 1:
                by_branch.setdefault(firsts.pop(), []).append(condition)
            else:
                written.append(self._subquery(tree, inside, [condition], scope))
        return [*written, *(self._subquery(tree, inside, group, scope) for group in by_branch.values())]

    def _side(self, tree: Path, inside: Collection[str], condition: Expr, scope: Scope) -> str:
        if all(table in inside for table in tables_of(condition)):
            return self.write(condition, scope, COMPARISON if isinstance(condition, Call) else AND)
        return self._subquery(tree, inside, [condition], scope)

    def _subquery(self, tree: Path, inside: Collection[str], conditions: Sequence[Expr], outer: Scope) -> str:
        needed = _on_the_way(tree, tables_of(*conditions))
        joins = tuple(join for join in tree if join in needed and join.table not in inside)
        firsts = tuple(join for join in joins if join.source in inside)
        rest = tuple(join for join in joins if join not in firsts)
        scope = self.scope((join.table for join in joins), outer.optional | _optional(tree, rest, conditions, ()))
        tables = " CROSS JOIN ".join(self.table(join.table) for join in firsts) + self._joined(rest, scope)
        tests = [*(self._on(join, scope) for join in firsts), *self.conjunction(conditions, scope)]
        return f"EXISTS (SELECT 1 FROM {tables} WHERE {' AND '.join(tests)})"

    def _joined(self, joins: Path, scope: Scope) -> str:
        return "".join(
            (" LEFT JOIN " if join.table in scope.optional else " JOIN ")
            + f"{self.table(join.table)} ON {self._on(join, scope)}"
            for join in joins
        )

    def _on(self, join: Join, scope: Scope) -> str:
        def side(field: Field, other: Field) -> str:
            # A declared key may pair text with numbers, and DuckDB would fail on text that is no number.
            return self.write(field, scope) + ("::TEXT" if other.kind == "text" != field.kind else "")

        self.joins[join] = None
        return " AND ".join(
            f"{side(far, near)} = {side(near, far)}" for far, near in zip(join.far, join.near, strict=True)
        )


def _on_the_way(tree: Path, tables: Iterable[str]) -> set[Join]:
    return {join for table in tables for join in path_to(tree, table)}


def _optional(tree: Path, joins: Path, where: Sequence[Expr], outer: Path) -> set[str]:
    """The tables to outer-join: those asked for, and parents without which a row could still pass the conditions."""
    required = _on_the_way(tree, tables_of(*(one for one in where if _rejects_null(one))))
    lenient = {join for join in _on_the_way(tree, tables_of(*where)) if not join.fans_out}
    return {join.table for join in joins if join not in required and (join in outer or join in lenient)}


def _sides(condition: Expr) -> tuple[Expr, ...]:
    """The alternatives, if it is an OR."""
    return condition.arguments if isinstance(condition, Call) and operator_of(condition) == "OR" else ()


def _rejects_null(condition: Expr) -> bool:
    if isinstance(condition, Test) and isinstance(condition.term, Field):
        return condition.negated == (condition.operator == "null")
    return isinstance(condition, Related)
