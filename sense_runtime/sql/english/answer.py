"""Answers a question with the likeliest query, or says why not. A configured language model may then write one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.routing.evidence import Finding
from sense_runtime.sql.english import llm_fallback
from sense_runtime.sql.english.confidence import Trial, is_empty, try_plans
from sense_runtime.sql.english.linking.linker import Linking, link
from sense_runtime.sql.english.outcome import Answer, Result
from sense_runtime.sql.english.planner import Plan, plan
from sense_runtime.sql.english.relevance import excerpt, is_about_tables, is_tabular, linked_share
from sense_runtime.sql.english.scorer import fitted_scorer
from sense_runtime.sql.english.sentence import VERB
from sense_runtime.sql.notes import overlap_notes
from sense_runtime.sql.query import Field, aggregates_of
from sense_runtime.sql.semantics.listing import described_excerpt
from sense_runtime.sql.verified.matching import nearest, run_verified
from sense_runtime.text.words import well_formed

MAX_PLANS = 5
_MAX_WORDS_NAMED = 6
_MAX_WORDS_IGNORED = 2
_MAX_RANKS_NOTED = 10

# What a finding is worth to the router, for which half marks an answer.
_SURE = 0.9
_CUT = 0.75
_WRITTEN_BY_MODEL = 0.7
_EMPTY = 0.6
# These two are multiplied by the share of the question that links. Documents name things too, hence the second.
_SCHEMA = 0.45
_PASSING_MENTION = 0.17


def answer(stores: Stores, question: str, routed: bool) -> Finding[Answer]:
    """`routed` says that the question came through `ask`, so it may not be about the tables at all."""
    finding = _answer(stores, question, routed)
    return replace(finding, status=finding.found.status)


def _answer(stores: Stores, question: str, routed: bool) -> Finding[Answer]:
    linking, scorer = link(stores, question := well_formed(question)), fitted_scorer()
    model = linking.vocabulary.model
    if verified := run_verified(stores, question):
        shown = described_excerpt(
            model, excerpt(linking, [one for one in verified[1].tables if one in model.schema.tables])
        )
        return Finding(Answer(stores.catalog, shown, Result(*verified)), 1.0 if verified[1].cut_rows == 0 else _CUT)
    plans = plan(linking, scorer, MAX_PLANS)
    found = Answer(
        stores.catalog, described_excerpt(model, excerpt(linking, plans[0].statement.tables if plans else ()))
    )
    try:
        trial = try_plans(stores.database, linking.vocabulary.schema, plans, scorer) if plans else None
    except SenseError as error:
        trial, found = None, replace(found, cause=f"its query failed: {str(error).rstrip('.')}")
    if trial and trial.confidence >= scorer.threshold:
        result = _result(linking, trial)
        if is_empty(result.rows):
            return Finding(replace(found, result=result, unsearched=linking.unsearched), _EMPTY)
        strength = _SURE + (1 - _SURE) * trial.confidence if result.rows.cut_rows == 0 else _CUT
        return Finding(replace(found, result=result), strength)
    found = _declined(linking, trial, replace(found, unsearched=linking.unsearched))
    found = replace(found, excerpt=replace(found.excerpt, example=nearest(stores, question)))
    central = [table.id for table in found.excerpt.tables[: found.excerpt.central]]
    strength = linked_share(linking, central) * (_SCHEMA if is_tabular(linking) else _PASSING_MENTION)
    is_promising = strength > _PASSING_MENTION
    found = replace(found, is_related=is_about_tables(stores, linking, central))
    if llm_fallback.is_configured() and (is_promising or not routed):
        found = _written(stores, question, found)
        if found.result:
            return Finding(found, strength if is_empty(found.result.rows) else _WRITTEN_BY_MODEL)
    if routed and is_promising:
        found = replace(found, guess=_guess(stores, linking, _with_rows(stores, linking, plans, trial)))
    return Finding(found, strength, unsearched=linking.unsearched)


def _result(linking: Linking, trial: Trial) -> Result:
    candidate, statement = trial.plan.candidate, trial.plan.statement
    notes = [
        *trial.result.notes,
        *candidate.notes,
        *overlap_notes(candidate.query, statement, linking.vocabulary.schema),
    ]
    if (figure := candidate.figure) and trial.ranks:
        name = figure.name or (figure.expression.column if isinstance(figure.expression, Field) else "")
        shown = trial.ranks[: min(len(trial.result.rows), _MAX_RANKS_NOTED)]
        notes.append(f"Ranked by {name}: {', '.join(map(str, shown))}{', …' * (len(shown) < len(trial.result.rows))}")
    notes += ["Other rows tie with the last one."] * trial.is_tied
    return Result(statement.sql, replace(trial.result, tables=statement.tables, notes=list(dict.fromkeys(notes))))


def _declined(linking: Linking, trial: Trial | None, found: Answer) -> Answer:
    if trial and trial.rival:
        readings = f", such as `{trial.plan.statement.sql}` or `{trial.rival.statement.sql}`"
        return replace(found, cause="it can be read in more than one way", details=readings)
    if trial:
        return replace(found, cause="its best reading is not sure enough", details=f": `{trial.plan.statement.sql}`")
    return found if found.cause else replace(found, cause=_why_unparsed(linking))


def _why_unparsed(linking: Linking) -> str:
    if linking.sentence.is_too_long:
        return "it is too long to read as one query"
    if not linking.specific:
        return "it names no table, column or stored value"
    if unknown := _unknown_words(linking):
        values = "indexed" if linking.unsearched else "stored"
        return f"no table, column or {values} value explains {', '.join(unknown[:_MAX_WORDS_NAMED])}"
    named = [one.meaning.table for one in linking.specific if "table|exact" in one.features]
    for start, goal in pairwise(named):
        try:
            linking.vocabulary.schema.path(start, goal)
        except SenseError:
            return f"no keys join {start} and {goal}"
    return "its words do not fit together as one query"


def _unknown_words(linking: Linking) -> list[str]:
    return list(dict.fromkeys(f"'{linking.sentence.written(at, at + 1)}'" for at in linking.unknown))


def _with_rows(stores: Stores, linking: Linking, plans: Sequence[Plan], trial: Trial | None) -> Trial | None:
    """A guess that finds nothing gives way to the next reading."""
    if trial and is_empty(trial.result) and len(plans) > 1:
        with suppress(SenseError):
            return try_plans(stores.database, linking.vocabulary.schema, plans[1:2], fitted_scorer())
    return trial


def _guess(stores: Stores, linking: Linking, trial: Trial | None) -> Result | None:
    """The rows of the nearest reading. One that would only list a whole table has nothing to do with the question."""
    caption = "Not an answer, only a guess"
    if not trial and 0 < len(unknown := _unknown_words(linking)) <= _MAX_WORDS_IGNORED:
        caption = f"Not an answer, as it ignores {', '.join(unknown)}"
        linking.sentence.fillers |= dict.fromkeys(linking.unknown, VERB)
        plans: list[Plan] = plan(linking, fitted_scorer(), 1)
        query = plans[0].candidate.query if plans else None
        with suppress(SenseError):
            if query and (query.where or query.limit or aggregates_of(query)):
                trial = try_plans(stores.database, linking.vocabulary.schema, plans, fitted_scorer())
    return replace(_result(linking, trial), caption=caption) if trial and not is_empty(trial.result) else None


def _written(stores: Stores, question: str, found: Answer) -> Answer:
    try:
        written = llm_fallback.write_query(stores, question, found.excerpt)
    except SenseError as error:
        return replace(found, details=f"{found.details}. {str(error).rstrip('.')}")
    caption = f"The language model '{written.model}' wrote this query"
    result = Result(written.sql, replace(written.rows, tables=stores.catalog.ids_of(written.rows.tables)), caption)
    return replace(found, result=result, model=written.model)
