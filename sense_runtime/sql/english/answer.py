"""Plans a question and runs the plan. Where the planner is unsure, a language model or some related rows follow."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from sense_runtime.artifacts.database import QueryResult
from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.routing.evidence import Finding
from sense_runtime.sql.english import model
from sense_runtime.sql.english.costs import STRENGTHS
from sense_runtime.sql.english.doubt import result_doubt
from sense_runtime.sql.english.leads import leads
from sense_runtime.sql.english.linker import Linking, link
from sense_runtime.sql.english.outcome import Answer, Result
from sense_runtime.sql.english.planner import Plan, plan
from sense_runtime.sql.english.query import Query
from sense_runtime.sql.english.relevance import Relevant, relevant
from sense_runtime.sql.english.render import render
from sense_runtime.text.words import well_formed

_MOST_TIED = 4
_AMBIGUOUS = "it can be read in more than one way"
_TIED = "Other rows tie with the last one."


def answer(stores: Stores, question: str, routed: bool) -> Finding[Answer]:
    """`routed` says that the question came through `ask`, so it may not be about the tables at all."""
    question = well_formed(question)
    linking = link(stores, question)
    planned = plan(linking)
    about = relevant(linking, planned.readings[0].query.tables if planned.readings else ())
    found = _planned(stores, planned, Answer(stores.catalog, about))
    if not found.result or _is_empty(found.result.rows):
        found = replace(found, unsearched=linking.unsearched)
    if found.result:
        sure = STRENGTHS.planned - STRENGTHS.doubt * planned.readings[0].doubt
        rows = found.result.rows
        return Finding(found, STRENGTHS.empty if _is_empty(rows) else sure if rows.cut_rows == 0 else STRENGTHS.cut)
    strength = about.share * (STRENGTHS.schema if about.tabular else STRENGTHS.passing_mention)
    promising = strength > STRENGTHS.passing_mention
    if model.is_configured() and (promising or not routed):
        found = _written(stores, question, found)
        if found.result:
            return Finding(found, strength if _is_empty(found.result.rows) else STRENGTHS.written)
    if routed and promising:
        found = replace(found, leads=tuple(_leads(stores, linking, planned, about)))
    return Finding(found, strength, unsearched=linking.unsearched)


def _planned(stores: Stores, planned: Plan, found: Answer) -> Answer:
    """Readings that tie are all run. Where their rows agree, it does not matter which was meant."""
    queries = [reading.query for reading in planned.readings]
    reason = planned.reason or (_AMBIGUOUS if len(queries) > _MOST_TIED else "")
    if not reason:
        try:
            result, *others = [_run(stores, query) for query in queries]
        except SenseError as error:
            return replace(found, cause=f"its query failed: {str(error).rstrip('.')}")
        rivals = [query for query, other in zip(queries[1:], others, strict=True) if not _agree(result, other)]
        tied = _ties(stores, queries[0], result.rows)
        if rivals:
            reason, queries = _AMBIGUOUS, [queries[0], *rivals]
        elif planned.readings[0].doubt + result_doubt(result.rows, tied) > 1:
            reason = "its best reading rests on guesses, and its rows are missing, repeated or tied"
        else:
            notes = [*result.rows.notes, *([_TIED] if tied else [])]
            return replace(found, result=replace(result, rows=replace(result.rows, notes=notes)))
    shown = [f"`{render(query, stores.catalog)}`" for query in queries[: 2 if reason == _AMBIGUOUS else 1]]
    return replace(found, cause=reason, details=f", such as {' or '.join(shown)}" if shown else "")


def _ties(stores: Stores, query: Query, rows: QueryResult) -> bool:
    """Whether the first row left out ranks as high as the last one shown."""
    if query.limit is None or query.within or len(rows.rows) < query.limit:
        return False
    with suppress(SenseError):
        ranks = replace(query, select=(query.order[0].term,), limit=query.limit + 1, distinct=False)
        keys = _run(stores, ranks).rows.rows
        return len(keys) > query.limit and keys[-1] == keys[-2]
    return False


def _agree(first: Result, other: Result) -> bool:
    rows = first.rows
    whole = not rows.truncated and not other.rows.truncated
    return whole and sorted(map(repr, rows.rows)) == sorted(map(repr, other.rows.rows))


def _written(stores: Stores, question: str, found: Answer) -> Answer:
    try:
        written = model.write_query(stores, question, found.relevant)
    except SenseError as error:
        return replace(found, details=f"{found.details}. {str(error).rstrip('.')}")
    caption = f"The language model '{written.model}' wrote this query"
    result = Result(written.sql, replace(written.rows, tables=stores.catalog.ids_of(written.rows.tables)), caption)
    return replace(found, result=result, model=written.model)


def _leads(stores: Stores, linking: Linking, planned: Plan, about: Relevant) -> Iterator[Result]:
    seen = []
    for lead in leads(linking, planned, about):
        with suppress(SenseError):
            result = _run(stores, lead.query)
            if any(value is not None for row in result.rows.rows for value in row) and result.rows.rows not in seen:
                seen.append(result.rows.rows)
                if lead.is_sample and len(result.rows.rows) == lead.query.limit:
                    result = replace(result, rows=_with_total(stores, lead.query, result.rows))
                yield replace(result, caption=lead.caption)


def _with_total(stores: Stores, query: Query, sample: QueryResult) -> QueryResult:
    whole = render(replace(query, limit=None), stores.catalog)
    [[total]] = stores.database.query(f"SELECT count(*) FROM ({whole})").rows
    return replace(sample, cut_rows=total - len(sample.rows))


def _run(stores: Stores, query: Query) -> Result:
    sql = render(query, stores.catalog)
    return Result(sql, replace(stores.database.query(sql), tables=query.tables))


def _is_empty(rows: QueryResult) -> bool:
    return all(value in (None, 0) for row in rows.rows for value in row)
