"""Runs the likeliest queries, and estimates from their probabilities and their rows whether the first is right."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import exp, log
from typing import Any

from sense_runtime.artifacts.database import Database, QueryResult
from sense_runtime.errors import SenseError
from sense_runtime.sql.compiler.statements import compile_query
from sense_runtime.sql.english.planner import Plan
from sense_runtime.sql.english.scorer import Scorer
from sense_runtime.sql.query import Output, Query, aggregates_of
from sense_runtime.sql.schema import Schema

# A less likely query is not worth its running time.
_MIN_RIVAL_PROBABILITY = 0.04
_EPSILON = 1e-3
# Divisors that scale their features to about one.
_MAX_SCORE = 8.0
_TYPICAL_FEATURE_COUNT = 50
# A feature that weighs less than this is evidence of a misreading.
_DOUBTFUL_WEIGHT = -0.5


@dataclass(frozen=True)
class Trial:
    plan: Plan
    result: QueryResult
    rival: Plan | None
    """The likeliest query whose rows are different."""
    ranks: list[Any]
    """The values that a ranking is ordered by, with one past its limit to show a tie."""
    features: dict[str, float]
    confidence: float
    """The probability that the rows are right."""

    @property
    def is_tied(self) -> bool:
        return bool(self.features["tie"])


def try_plans(database: Database, schema: Schema, plans: Sequence[Plan], scorer: Scorer) -> Trial:
    """Queries that give the same rows pool their probability. Raises `SenseError` if the first fails."""
    best, query = plans[0], plans[0].candidate.query
    result = database.query(best.statement.sql)
    agreeing, rivals = best.probability, []
    for other in (one for one in plans[1:] if one.probability >= _MIN_RIVAL_PROBABILITY):
        with suppress(SenseError):
            if _agree(result, database.query(other.statement.sql)):
                agreeing += other.probability
            else:
                rivals.append(other)
    ranks = _ranks(database, schema, query, result)
    is_list = not aggregates_of(query)
    weights = [scorer.score([name]) for name in best.features]
    features = {
        "bias": 1.0,
        "pooled log-odds": _log_odds(agreeing),
        "own log-odds": _log_odds(best.probability),
        "disagreeing probability": sum(one.probability for one in rivals),
        "runner-up ratio": rivals[0].probability / best.probability if rivals else 0.0,
        "score": min(best.score, _MAX_SCORE) / _MAX_SCORE,
        "length": len(weights) / _TYPICAL_FEATURE_COUNT,
        "negative weights": -sum(weight for weight in weights if weight < _DOUBTFUL_WEIGHT) / _MAX_SCORE,
        "no rows": not result.rows,
        "only zeros": bool(result.rows) and is_empty(result),
        "repeated rows": len(set(map(repr, result.rows))) < len(result.rows),
        "tie": len(ranks) > len(result.rows) and ranks[-1] == ranks[-2],
        "one group": bool(query.group) and not query.limit and not query.having and len(result.rows) == 1,
        "one row listed": is_list and not query.limit and len(result.rows) == 1,
        "null first": bool(result.rows) and None in result.rows[0],
        "tables": len(best.statement.tables) - 1,
    }
    log_odds = sum(scorer.confidence.get(name, 0.0) * value for name, value in features.items())
    return Trial(best, result, rivals[0] if rivals else None, ranks, features, 1 / (1 + exp(-log_odds)))


def is_empty(result: QueryResult) -> bool:
    return all(value in (None, 0) for row in result.rows for value in row)


def _agree(first: QueryResult, other: QueryResult) -> bool:
    """Whether they hold the same rows, in any order. Columns with other names may be in another order too."""
    arrange = list if first.columns == other.columns else sorted

    def cells(result: QueryResult) -> list[list[str]]:
        return sorted(
            arrange(f"{one:.9g}" if isinstance(one, float) else str(one) for one in row) for row in result.rows
        )

    return (
        not first.truncated
        and not other.truncated
        and len(first.rows) == len(other.rows)
        and cells(first) == cells(other)
    )


def _ranks(database: Database, schema: Schema, query: Query, result: QueryResult) -> list[Any]:
    if query.limit is None or query.within or not result.rows:
        return []
    select = (Output(query.order[0].expression), *(query.select if query.group else ()))
    keys = replace(query, select=select, limit=query.limit + 1, distinct=False)
    with suppress(SenseError):
        return [row[0] for row in database.query(compile_query(keys, schema).sql).rows]
    return []


def _log_odds(probability: float) -> float:
    return log((probability + _EPSILON) / (1 - min(probability, 1) + _EPSILON))
