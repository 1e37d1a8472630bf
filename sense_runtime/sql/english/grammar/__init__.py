"""The typed rules that join links into clauses. A rule yields nothing where the types do not fit."""

from sense_runtime.sql.english.grammar import bounds, comparisons, filters, measures, ordering

RULES = (
    *bounds.RULES,
    *measures.COLUMNS,
    *filters.RULES,
    *measures.RULES,
    *comparisons.RULES,
    *filters.COMBINING,
    *ordering.RULES,
)
