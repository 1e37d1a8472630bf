"""Writes FROM and WHERE: joins for the tables whose columns are used, and EXISTS for those that only filter."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sense_runtime.sql.compiler.expressions import ExpressionWriter
from sense_runtime.sql.query import Call, Exists, Expr, Field, Join, Related, Test, tables_of
from sense_runtime.sql.schema import Path, path_to


@dataclass(frozen=True)
class Relation:
    tables: str
    conditions: list[str]
    repeats: bool
    """A row of the root table may occur more than once."""

    @property
    def sql(self) -> str:
        return f"FROM {self.tables}" + (f" WHERE {' AND '.join(self.conditions)}" if self.conditions else "")


class RelationWriter(ExpressionWriter):
    joins: dict[Join, None]
    """Those that were written so far."""

    def relation(self, root: str, tree: Path, used: Iterable[str], where: Sequence[Expr], outer: bool) -> Relation:
        """The rows of `root` beside those of the `used` tables. `outer` keeps the rows that have no parent there."""
        joined = {join for table in used for join in path_to(tree, table)}
        joined |= {join for join in tree if all(one in joined or not one.fans_out for one in path_to(tree, join.table))}
        core = tuple(join for join in tree if join in joined)
        inside = {root, *(join.table for join in core)}
        direct = [one for one in where if inside.issuperset(tables_of(one))]
        tables = self._joined(root, core, where, outer)
        conditions = self.conjunction(one for one in direct if not isinstance(one, Related))
        conditions += self._semi_joins(tree, inside, [one for one in where if one not in direct])
        return Relation(tables, conditions, any(join.fans_out for join in core))

    def exists(self, exists: Exists) -> str:
        tree = self.schema.tree(exists.table, tables_of(*exists.where), exists.joins)
        own = [one for one in exists.where if set(tables_of(one)) <= {exists.table}]
        parts = self.conjunction(one for one in own if not isinstance(one, Related))
        parts += self._semi_joins(tree, {exists.table}, [one for one in exists.where if one not in own])
        if not exists.negated:
            return " AND ".join(parts)
        return f"NOT {parts[0]}" if len(parts) == 1 and not own else f"({' AND '.join(parts)}) IS NOT TRUE"

    def _semi_joins(self, tree: Path, inside: Collection[str], conditions: Sequence[Expr]) -> list[str]:
        """An EXISTS for each branch of the tree beyond the tables `inside`. Conditions on one branch share its rows."""

        def branches(condition: Expr) -> set[Join]:
            paths = (path_to(tree, table) for table in tables_of(condition) if table not in inside)
            return {next(join for join in path if join.table not in inside) for path in paths}

        written = []
        by_branch: dict[Join, list[Expr]] = {}
        for condition in conditions:
            if len(firsts := branches(condition)) == 1 and not _is_either(condition):
                by_branch.setdefault(firsts.pop(), []).append(condition)
            elif isinstance(condition, Call) and _is_either(condition):
                sides = (self._side(tree, inside, side) for side in condition.arguments)
                written.append(f"({' OR '.join(sides)})")
            else:
                written.append(self._subquery(tree, inside, [condition]))
        return [*written, *(self._subquery(tree, inside, group) for group in by_branch.values())]

    def _side(self, tree: Path, inside: Collection[str], condition: Expr) -> str:
        is_direct = all(table in inside for table in tables_of(condition))
        return self.operand(condition) if is_direct else self._subquery(tree, inside, [condition])

    def _subquery(self, tree: Path, inside: Collection[str], conditions: Sequence[Expr]) -> str:
        needed = {join for table in tables_of(*conditions) for join in path_to(tree, table)}
        joins = [join for join in tree if join in needed and join.table not in inside]
        firsts = [join for join in joins if join.source in inside]
        tables = " CROSS JOIN ".join(self.table(join.table) for join in firsts)
        tables += "".join(f" JOIN {self.table(join.table)} ON {self._on(join)}" for join in joins if join not in firsts)
        tests = self.conjunction(one for one in conditions if not isinstance(one, Related))
        return f"EXISTS (SELECT 1 FROM {tables} WHERE {' AND '.join([*map(self._on, firsts), *tests])})"

    def _joined(self, root: str, joins: Path, where: Sequence[Expr], outer: bool) -> str:
        """A join is an outer one where a row with no parent could pass the conditions."""

        def on_the_way(conditions: Iterable[Expr]) -> set[Join]:
            return {join for table in tables_of(*conditions) for join in path_to(joins, table)}

        required = on_the_way(one for one in where if _rejects_null(one))
        lenient = on_the_way(one for one in where if not _rejects_null(one))
        sql = self.table(root)
        for join in joins:
            is_optional = join not in required and not join.fans_out and (outer or join in lenient)
            if is_optional:
                self.may_be_absent(join.table)
            sql += f" {'LEFT ' * is_optional}JOIN {self.table(join.table)} ON {self._on(join)}"
        return sql

    def _on(self, join: Join) -> str:
        def side(field: Field, other: Field) -> str:
            # A declared key may pair text with numbers, and DuckDB would fail on text that is no number.
            return self.write(field) + "::TEXT" * (other.kind not in (field.kind, "number"))

        self.joins[join] = None
        return " AND ".join(
            f"{side(far, near)} = {side(near, far)}" for far, near in zip(join.far, join.near, strict=True)
        )


def _is_either(condition: Expr) -> bool:
    return isinstance(condition, Call) and condition.template == " OR ".join(["{}"] * max(len(condition.arguments), 2))


def _rejects_null(condition: Expr) -> bool:
    if isinstance(condition, Test) and isinstance(condition.term, Field):
        return condition.negated == (condition.operator == "null")
    return isinstance(condition, Related)
