"""Finds text literals in =, <>, IN and LIKE that match no stored value, and suggests the nearest stored spelling."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from sense_runtime.artifacts.catalog import MAX_VALUE_CHARS, VALUES_PER_COLUMN, quote
from sense_runtime.sql.compiler.quoting import name_sql, table_sql, value_sql
from sense_runtime.sql.lint.context import Context, Finding
from sense_runtime.sql.lint.grain import Block, Origin, unwrap
from sense_runtime.sql.lint.spelling import candidates_sql, nearest
from sense_runtime.text.budget import clip

_FUNCTIONS: dict[str, Callable[[str], str]] = {"lower": str.lower, "upper": str.upper, "trim": str.strip}
_MAX_VALUE_TOKENS = 30
_MAX_LISTED_TOKENS = 40


@dataclass(frozen=True)
class _Comparison:
    origin: Origin
    functions: tuple[str, ...]
    """The functions applied to the column, the innermost first."""
    operator: str
    text: str


def check_literals(block: Block, context: Context) -> Iterator[Finding]:
    for operand, operator, other in _operands(block):
        (column, functions), (literal, literal_functions) = _peel(operand), _peel(other)
        origin = block.origin(column)
        # A test for blank text is a precaution, and an empty column has no spelling to offer.
        if (
            origin
            and origin.column.is_text
            and origin.column.distinct
            and literal.is_string
            and literal.name.strip("%_ ")
        ):
            comparison = _Comparison(origin, functions, operator, _apply(literal_functions, literal.name))
            if _matches_nothing(comparison, context):
                yield Finding("literal", _note(comparison, context))


def _operands(block: Block) -> Iterator[tuple[exp.Expr, str, exp.Expr]]:
    """Yield each comparison as what may be a column, its operator and what may be a literal."""
    for node in block.scope.walk():
        if isinstance(node, exp.EQ | exp.NEQ | exp.NullSafeEQ | exp.NullSafeNEQ):
            yield from ((node.this, "=", node.expression), (node.expression, "=", node.this))
        elif isinstance(node, exp.In):
            yield from ((node.this, "=", item) for item in node.expressions)
        elif isinstance(node, exp.Case) and node.this:
            yield from ((node.this, "=", branch.this) for branch in node.args["ifs"])
        elif isinstance(node, exp.Like | exp.ILike) and not isinstance(node.parent, exp.Escape):
            yield node.this, node.key.upper(), node.expression


def _peel(node: exp.Expr) -> tuple[exp.Expr, tuple[str, ...]]:
    """Split an operand into its core and the calls of lower, upper and plain trim around it."""
    node = unwrap(node)
    if node.key in _FUNCTIONS and not (node.expression or node.args.get("position")):
        core, functions = _peel(node.this)
        return core, (*functions, node.key)
    return node, ()


def _apply(functions: Sequence[str], text: str) -> str:
    for function in functions:
        text = _FUNCTIONS[function](text)
    return text


def _matches_nothing(comparison: _Comparison, context: Context) -> bool:
    """Ask the value index and, where it cannot be sure, the data. A probe that runs out of time proves nothing."""
    origin, text = comparison.origin, comparison.text
    if comparison.operator == "=":
        if any(_apply(comparison.functions, value) == text for value in _indexed(comparison, context)):
            return False
        is_indexable = len(text) <= MAX_VALUE_CHARS and any(map(str.isalnum, text))
        if is_indexable and origin.column.distinct <= VALUES_PER_COLUMN and not comparison.functions:
            return True
    operand = f"{quote(origin.column.name)}::VARCHAR"
    for function in comparison.functions:
        operand = f"{function}({operand})"
    table = table_sql(context.stores.catalog, origin.table)
    return context.probe(f"SELECT 1 FROM {table} WHERE {operand} {comparison.operator} {value_sql(text)} LIMIT 1") == []


def _indexed(comparison: _Comparison, context: Context) -> list[str]:
    """Return the column's indexed values that differ from the literal at most in case, accents and inflection."""
    column = (comparison.origin.table.id, comparison.origin.column.name)
    rows = context.stores.values.lookup(comparison.text)
    return [row["value"] for row in rows if (row["table"], row["column"]) == column]


def _note(comparison: _Comparison, context: Context) -> str:
    origin, table = comparison.origin, table_sql(context.stores.catalog, comparison.origin.table)
    fault = f"{_shown(comparison.text)} matches no value of {table}.{name_sql(origin.column.name)}."
    return f"{fault} {_suggestion(comparison, table, context) or _whereabouts(comparison, context)}"


def _suggestion(comparison: _Comparison, table: str, context: Context) -> str | None:
    column, is_pattern = comparison.origin.column, comparison.operator != "="
    text = " ".join(comparison.text.replace("%", " ").split()) if is_pattern else comparison.text
    candidates = _indexed(comparison, context)
    if not candidates:
        is_listed = len(column.examples) == column.distinct
        found = None if is_listed else context.probe(candidates_sql(table, column, text, is_pattern))
        candidates = [*column.examples, *(value for (value,) in found or ())]
    if (value := nearest(text, candidates, is_pattern)) is None:
        return None
    value = _apply(comparison.functions, value)
    if comparison.operator == "LIKE" and text not in value and text.lower() in value.lower():
        return f"Did you mean {_shown(value)}? ILIKE ignores case."
    return f"Did you mean {_shown(value)}?"


def _whereabouts(comparison: _Comparison, context: Context) -> str:
    """Name another column that holds the literal or, if none does, list the column's own values."""
    catalog, origin = context.stores.catalog, comparison.origin
    rows = context.stores.values.lookup(comparison.text)
    for row in sorted(rows, key=lambda row: (row["table"] != origin.table.id, -row["count"])):
        if (table := catalog.table(row["table"])).source == origin.table.source:
            return f"{table_sql(catalog, table)}.{name_sql(row['column'])} holds {_shown(row['value'])}."
    if not origin.column.examples:
        return "Select some of its values to see how they are written."
    listed = clip(", ".join(map(_shown, origin.column.examples)), _MAX_LISTED_TOKENS)
    return f"Its {'values' if len(origin.column.examples) == origin.column.distinct else 'commonest'} are {listed}."


def _shown(text: str) -> str:
    """Quote a value as SQL does, on one line, so that stored text cannot pass for a row or another note."""
    return value_sql("".join(c if c.isprintable() else repr(c)[1:-1] for c in clip(text, _MAX_VALUE_TOKENS)))
