"""How likely the cheapest reading is to be a misreading. Costs choose among readings, and doubt decides to abstain."""

from sense_runtime.artifacts.database import QueryResult
from sense_runtime.sql.english.costs import DOUBTS
from sense_runtime.sql.english.layout import Layout
from sense_runtime.sql.english.query import Query
from sense_runtime.sql.english.scope import Scope
from sense_runtime.sql.english.symbols import Filter, tables_of, terms_of


def wording_doubt(layout: Layout, scope: Scope, verbs: int, detour: float) -> float:
    """`verbs` were passed over, and `detour` is how much cheaper the cheapest cover was, which made no query."""
    tables = {table for part in layout.parts for table in tables_of(part)}
    unnamed = tables - {layout.named(place) for place in range(len(layout.parts))}
    # A row's name says whose it is, wherever it stands.
    strays = [cost for place, cost in layout.stray_costs().items() if not _names_row(scope, layout.meanings[place])]
    return (
        DOUBTS.guess * sum(part.cost for part in layout.parts)
        + DOUBTS.verb * verbs
        + DOUBTS.compound * any(map(layout.opens_compound, range(len(layout.parts))))
        + DOUBTS.table * (len(tables) - 1)
        + (DOUBTS.nothing_named if unnamed == tables else DOUBTS.unnamed_table * len(unnamed))
        # A preference between tables, however many columns it touches, is one guess.
        + DOUBTS.stray * max(strays, default=0.0)
        + DOUBTS.detour * detour
        + DOUBTS.per_word * max(len(layout.sentence) - DOUBTS.short_question, 0)
    )


def _names_row(scope: Scope, meaning: object) -> bool:
    return isinstance(meaning, Filter) and all(one.table and one in scope[one.table].label for one in terms_of(meaning))


def shape_doubt(query: Query, joining: float) -> float:
    """`joining` is the cost of the way in which the query's tables are joined."""
    through = len(query.joins) > 1 and any(not join.to_parent for join in query.joins)
    return (
        DOUBTS.joining * joining
        + DOUBTS.fan_out * (through or any(not exists.negated for exists in query.related))
        + DOUBTS.zero_count * query.keeps_unmatched
        + DOUBTS.grouping * bool(query.group)
        + DOUBTS.negation * any(test.negated and test.values for one in query.conditions for test in one.tests)
    )


def result_doubt(rows: QueryResult, tied: bool) -> float:
    repeats = len(set(map(repr, rows.rows))) < len(rows.rows)
    return DOUBTS.no_rows * (not rows.rows) + DOUBTS.repeated_rows * repeats + DOUBTS.tie * tied
