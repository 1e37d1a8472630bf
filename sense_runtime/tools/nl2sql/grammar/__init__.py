"""The typed rules that join links into clauses. A rule yields nothing where the types do not fit."""

from sense_runtime.tools.nl2sql.grammar import bounds, filters, measures, ordering

RULES = (*bounds.RULES, *measures.RULES, *filters.RULES, *ordering.RULES)
