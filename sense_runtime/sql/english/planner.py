"""Finds the likeliest queries for a linked question."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import exp

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.errors import SenseError
from sense_runtime.sql.compiler.statements import Statement, compile_query
from sense_runtime.sql.english.building import build
from sense_runtime.sql.english.building.queries import Candidate
from sense_runtime.sql.english.linking.linker import Linking
from sense_runtime.sql.english.meanings import Features, tables_in
from sense_runtime.sql.english.parsing.beam import Parse, best_parses
from sense_runtime.sql.english.parsing.chart import Chart
from sense_runtime.sql.english.parsing.grammar import Scope
from sense_runtime.sql.english.scorer import Scorer
from sense_runtime.sql.query import Query

BEAM_WIDTH = 32
# A parse this far behind the best query, in log-odds, cannot catch up.
_MARGIN = 6.0


@dataclass(frozen=True)
class Plan:
    candidate: Candidate
    statement: Statement
    features: Features
    score: float
    probability: float = 0.0


def plan(linking: Linking, scorer: Scorer, limit: int, width: int = BEAM_WIDTH) -> list[Plan]:
    """Up to `limit` queries, the likeliest first. What their probabilities leave is that of none being right."""
    best: dict[Query, tuple[float, Candidate, Features]] = {}
    top = float("-inf")
    for parse in _parses(linking, scorer, width):
        raise_if_cancelled()
        if parse.score < top - _MARGIN and width == BEAM_WIDTH:
            break
        with suppress(SenseError):  # No keys join its tables.
            for candidate in build(linking, parse):
                score = parse.score + scorer.score(candidate.features)
                if candidate.query not in best or best[candidate.query][0] < score:
                    best[candidate.query] = score, candidate, parse.features + candidate.features
                    top = max(top, score)
    plans: dict[str, Plan] = {}
    # A query that the compiler refuses keeps its share of the probability, or a worse reading would inherit that.
    refused: list[float] = []
    for score, candidate, features in sorted(best.values(), key=lambda one: -one[0]):
        try:
            statement = compile_query(candidate.query, linking.vocabulary.schema)
            plans.setdefault(statement.sql, Plan(candidate, statement, features, score))
        except SenseError:
            refused.append(score)
        if len(plans) == limit:
            break
    return with_probabilities(list(plans.values()), refused)


def with_probabilities(plans: Sequence[Plan], other_scores: Sequence[float]) -> list[Plan]:
    """The softmax of their scores, the other scores, and the zero that stands for none being right."""
    scores = [0.0, *other_scores, *(one.score for one in plans)]
    top = max(scores)
    total = sum(exp(score - top) for score in scores)
    return [replace(one, probability=exp(one.score - top) / total) for one in plans]


def _parses(linking: Linking, scorer: Scorer, width: int) -> list[Parse]:
    sentence, known = linking.sentence, linking.vocabulary
    if sentence.is_too_long or linking.unknown:
        return []
    tables = dict.fromkeys(table for phrase in linking.specific for table in tables_in(phrase.meaning))
    scope = Scope(known, [known.tables[table] for table in tables])
    fillers = linking.fillers
    phrases = Chart(scope, fillers, scorer).parse([*linking.general, *linking.specific])
    return best_parses(scope, phrases, fillers, len(sentence), scorer, width)
