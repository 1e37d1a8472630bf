"""Finds a sum, avg or count of rows that the joins repeat: the fan trap and the chasm trap.

An aggregate is safe when the rows that its argument comes from, with the GROUP BY, determine every other joined row.
Where the dependencies do not prove that, a probe counts the repeats, so that a note is about this query on this data.
"""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.table_scans import MAX_QUICK_SCAN_VALUES
from sense_runtime.sql.lint.context import Context, Finding
from sense_runtime.sql.lint.dependencies import Attribute
from sense_runtime.sql.lint.grain import Block, window_of
from sense_runtime.sql.lint.statement import stored_table, to_sql
from sense_runtime.text.budget import clip

_MAX_PROBED_ROWS = 200_000
_MAX_CALL_TOKENS = 15


def check_fan_out(block: Block, context: Context) -> Iterator[Finding]:
    if len(block.rows) < 2:
        return
    reported: list[set[Attribute]] = []
    for call in list(block.scope.find_all(exp.Sum, exp.Avg, exp.Count)):
        groups = _groups(block, call)
        if groups is None or not call.this or isinstance(call.this, exp.Distinct):
            continue
        owners = block.owners(call.this)
        if not owners or owners in reported or not (repeaters := _repeaters(block, call, owners, groups)):
            continue
        if (repeats := _probe(block, call, owners, groups, context)) is not False:
            reported.append(owners)
            owner, repeater = (_name(block, row, context.stores.catalog) for row in (min(owners), repeaters[0]))
            yield Finding("fan-out", _note(call, owner, repeater, is_certain=bool(repeats)))


def _groups(block: Block, call: exp.Expr) -> list[exp.Expr] | None:
    """Return the expressions that the call groups by, or None if it is a window over rows already grouped."""
    if window := window_of(call):
        return (window.args.get("partition_by") or []) if block.group_by is None else None
    return block.group_by


def _repeaters(block: Block, call: exp.Expr, owners: set[Attribute], groups: Sequence[exp.Expr]) -> list[Attribute]:
    """Return the joined relations that may hold several rows for one row of the owners, the finest first."""
    closure, grouped = block.dependencies.closure, list(map(block.attribute, groups))
    # With one owner row to a group, an average is unchanged, and a count is the usual way to count the joined rows.
    if not isinstance(call, exp.Sum) and owners <= closure(grouped):
        return []
    known = closure([*owners, *grouped])
    free = [row for row in block.rows if row not in known]
    return sorted(free, key=lambda row: -len(closure([*known, row]).intersection(free)))


def _probe(
    block: Block, call: exp.Expr, owners: set[Attribute], groups: Sequence[exp.Expr], context: Context
) -> bool | None:
    """Whether the data holds a repeat, or None if it is too large to tell in time."""
    tables = (stored_table(node, context.stores.catalog) for node in block.select.root().find_all(exp.Table))
    if sum(table.rows for table in tables if table) > MAX_QUICK_SCAN_VALUES:
        return None
    found = context.probe(
        "SELECT count(*), count(DISTINCT (grouped, owner)), count(DISTINCT grouped) "
        f"FROM ({to_sql(_aggregated_rows(block, call, owners, groups))})"
    )
    if not found:
        return None
    [[rows, owner_rows, group_count]] = found
    if rows > owner_rows and (isinstance(call, exp.Sum) or owner_rows > group_count):
        return True
    return False if rows < _MAX_PROBED_ROWS else None


def _aggregated_rows(block: Block, call: exp.Expr, owners: set[Attribute], groups: Sequence[exp.Expr]) -> exp.Select:
    """Write a query for the rows that the call aggregates, each as its group and the identity of its owners."""
    identity = [_row_id(block, row) for row in sorted(owners)]
    query = exp.Select(
        expressions=[
            exp.Anonymous(this="row", expressions=[exp.true(), *(one.copy() for one in groups)]).as_("grouped"),
            exp.Anonymous(this="row", expressions=identity).as_("owner"),
        ],
        **{part: value for part, value in block.select.copy().args.items() if part in ("from_", "joins", "where")},
    )
    value = exp.paren(call.this)
    # A zero adds nothing to a sum, so ELSE 0 can pick one of the repeated rows just as a null can.
    query.where(value.neq(0) if isinstance(call, exp.Sum) else value.is_(exp.null()).not_(), copy=False)
    if isinstance(call.parent, exp.Filter):
        query.where(call.parent.expression.this.copy(), copy=False)
    query.limit(_MAX_PROBED_ROWS, copy=False)
    node: exp.Expr | None = block.select
    while node:
        if ctes := node.args.get("with_"):
            query = exp.select("*").from_(query.subquery(copy=False), copy=False)
            query.set("with_", ctes.copy())
        node = node.parent
    return query


def _row_id(block: Block, row: Attribute) -> exp.Column:
    """Return a column that numbers these rows. It is added to the statement's tree where a subquery lacks it."""
    alias, inner = row[0], row[1:]
    source, name = block.sources[alias], ".".join(inner)
    if source.table:
        return exp.column("rowid", alias, quoted=True)
    if source.block:
        if name not in source.block.select.named_selects:
            source.block.select.append("expressions", _row_id(source.block, inner).as_(name, quoted=True))
        return exp.column(name, alias, quoted=True)
    node = block.scope.selected_sources[alias][0]
    item = node.parent if isinstance(node.parent, exp.Subquery) else node
    if not item.meta.get("numbered"):
        item.meta["numbered"] = True
        number = exp.Window(this=exp.RowNumber()).as_(name, quoted=True)
        item.replace(exp.select("*", number).from_(item.copy()).subquery(exp.to_identifier(alias, quoted=True)))
    return exp.column(name, alias, quoted=True)


def _name(block: Block, row: Attribute, catalog: Catalog) -> str:
    source = block.sources[row[0]]
    if source.block:
        return _name(source.block, row[1:], catalog)
    if not source.table:
        return row[0]
    is_self_join = sum(other.table is source.table for other in block.sources.values()) > 1
    return catalog.short_name(source.table) + (f" {row[0]}" if is_self_join else "")


def _note(call: exp.Expr, owner: str, repeater: str, is_certain: bool) -> str:
    advice = (
        "Use count(DISTINCT …) on its key, or count(*) if you mean the joined rows."
        if isinstance(call, exp.Count)
        else f"Unless that is meant, aggregate {repeater} in a subquery before joining, or filter with EXISTS."
    )
    counts, repeats = ("counts", "repeats") if is_certain else ("may count", "can repeat")
    return (
        f"{clip(to_sql(call), _MAX_CALL_TOKENS)} {counts} rows of {owner} more than once: "
        f"the join to {repeater} {repeats} them. {advice}"
    )
