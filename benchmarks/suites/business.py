"""Business questions to SQL: each database with nothing declared, and with its owner's definitions."""

import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import business
from benchmarks.business.cases import Case, cases_of, files_in
from benchmarks.business.databases.northwind import YEARS_SHIFTED
from benchmarks.business.needs import needs_of
from benchmarks.business.references import connect, schema_of
from benchmarks.harness import Run, Score, Suite
from benchmarks.metrics.evidence import try_call
from sense_runtime import Engine
from sense_runtime.limits import Limit

EXTERNAL_QUESTIONS = "SENSE_BENCH_QUESTIONS"
SCHEMA_TOKENS = 2_000

_UNDECLARED = "nothing declared"
_DEFINED = "with definitions"
_RIGHT = "right"
_WRONG = "wrong and given"
_DECLINED = "declined"
_UNANSWERABLE = "unanswerable and given"
_SHOWN = "tables and joins shown when declined"

_SLICE = ("saas",)


def verdict(run: Run, engine: Engine, case: Case) -> bool | None:
    """Whether nl2sql's rows are right, or None where it gives no query. A result that is cut off is wrong."""
    result = try_call(run, engine, "nl2sql", {"question": case.text, "budget": Limit.BUDGET_TOKENS.get()})
    if result is None or result.data["sql"] is None:
        return None
    return not result.data["truncated"] and case.accepts(result.data["rows"])


def _business(run: Run) -> Iterator[Score]:
    seconds: list[float] = []
    for name in _SLICE if run.is_slice else business.TUNING + business.HELD_OUT * (not run.tuning):
        for defined in (False, True):
            yield from ask_database(run, name, defined, seconds)
    run.notes.append(
        f"A question takes {median(seconds):.3f} s at the median and {max(seconds):.3f} s at worst, with its query and "
        "the comparison of its rows, and leaving out the first of each pack."
    )


def ask_database(run: Run, name: str, defined: bool, seconds: list[float]) -> Iterator[Score]:
    """Appends to `seconds` what each question took."""
    system = _DEFINED if defined else _UNDECLARED
    sets = [(system, name in business.HELD_OUT, business.questions(name))]
    if (path := os.environ.get(EXTERNAL_QUESTIONS)) and not run.tuning:
        sets.append((f"external questions, {system}", True, business.external_questions(name, Path(path))))
    semantics = {"semantics": business.definitions(name)} if defined else {}
    with TemporaryDirectory() as temporary:
        sources = business.write(name, folder := Path(temporary))
        with connect(folder) as connection:
            schema = schema_of(connection)
        asked = [
            (label, held_out, case)
            for label, held_out, questions in sets
            for case in cases_of(questions, folder, defined=defined)
        ]
        with (
            run.pack(f"business-{name}", files_in(folder), sources=sources, **semantics) as engine,
            run.progress.task("asking", len(asked), "questions") as advance,
        ):
            for number, (label, held_out, case) in enumerate(asked):
                start = time.perf_counter()
                right = verdict(run, engine, case)
                if number:
                    seconds.append(time.perf_counter() - start)
                values = outcomes(case, right)
                if values.get(_DECLINED):
                    values[_SHOWN] = _shows_needs(run, engine, case, schema, next(iter(sources)))
                yield from (Score(case.id, held_out, label, metric, value) for metric, value in values.items())
                advance(1)


def outcomes(case: Case, right: bool | None) -> dict[str, bool]:
    if not case.references:
        return {_UNANSWERABLE: right is not None}
    return {_RIGHT: right is True, _WRONG: right is False, _DECLINED: right is None}


def _shows_needs(run: Run, engine: Engine, case: Case, schema: Mapping[str, Any], source: str) -> bool:
    result = try_call(run, engine, "nl2sql", {"question": case.text, "budget": SCHEMA_TOKENS})
    return result is not None and any(needs_of(sql, schema).met_by(result.text, source) for sql in case.sql)


SUITES = (
    Suite(
        "business",
        f"Model-written questions and references on {len(business.TUNING + business.HELD_OUT)} databases, of which "
        f"{len(business.HELD_OUT)} are held out; the planner is fitted on the rest. Each database is asked through "
        "nl2sql with nothing declared, and again with a page of definitions written before its questions. An answer is "
        "right when it holds the columns of any of the question's references, with the same rows, in order for a "
        "ranking. Numbers may differ by a millionth, or by 0.5% from a rounded reference; a share may be a fraction or "
        "a percentage, a year its number or its first day, and a name one column or two. Right, wrong and declined are "
        "shares of the answerable questions. A question is unanswerable where the data lacks what it asks for, or it "
        "needs a definition that is not declared. Where an answerable one is declined, does the text at "
        f"{SCHEMA_TOKENS:,} tokens show every table and join of a reference? Northwind's dates are shifted by "
        f"{YEARS_SHIFTED} years, and the made-up data ends with 2026, so questions about the last month or year find "
        f"less as time passes. {EXTERNAL_QUESTIONS} may name a TSV file with the columns `database` and `question`: "
        "those of its questions that have a reference are scored as a set of their own, which is not fitted on, though "
        "its databases are.",
        "Chinook, Luis Rocha (MIT); Northwind, Microsoft, in the port by Pascal Thomet (Ms-PL); the rest is made up.",
        _business,
        {(_UNDECLARED, _RIGHT): 0.75, (_DEFINED, _RIGHT): 0.85}
        | {(system, metric): 0.02 for system in (_UNDECLARED, _DEFINED) for metric in (_WRONG, _UNANSWERABLE)}
        | {(_UNDECLARED, _WRONG): 0.035},
        lower_is_better=frozenset({_WRONG, _DECLINED, _UNANSWERABLE}),
    ),
)
