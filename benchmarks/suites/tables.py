"""Questions to SQL on Spider: each database alone, and all of them in one pack."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median, quantiles
from time import perf_counter

from benchmarks.datasets import spider
from benchmarks.datasets.spider import Database, Question
from benchmarks.harness import Run, Score, Suite, is_held_out
from benchmarks.metrics.evidence import (
    RECALL,
    UNSCORED,
    context_from,
    every_system,
    note_once,
    spread_evenly,
    target_of,
    try_call,
)
from benchmarks.metrics.execution import Reference, same_result, same_result_or_ranked, tables_read, tables_shown
from sense_runtime import Engine
from sense_runtime.engine.pack import leased_build
from sense_runtime.evaluation.runner import evidence_recall
from sense_runtime.evaluation.systems import SENSE
from sense_runtime.limits import Limit
from sense_runtime.sql.english.answer import MAX_PLANS
from sense_runtime.sql.english.linking.linker import link
from sense_runtime.sql.english.planner import plan
from sense_runtime.sql.english.scorer import fitted_scorer

_ACCURACY = "execution accuracy"
_EXACT = "with no added column"
_COMMITTED = "committed"
_PRECISION = "precision of committed"
_ABSTAINED = "abstains on foreign"
_UNIQUE = "all tables shown, one uniquely named"
_SHARED = "all tables shown, the rest"

_EVIDENCE_TOKENS = 200
_SCHEMA_TOKENS = 2_000
# Odd, because many questions come in pairs of two wordings.
_EVERY = 5
# The baselines embed every row. A larger database would have to be sampled, which would handicap them.
_MOST_EMBEDDED_ROWS = 20_000
_FOREIGN_EACH = 10
_SLICE_ROWS = range(10, 100)


def _databases(run: Run, in_slice: int) -> Sequence[Database]:
    return run.sliced([one for one in spider.databases() if not run.is_slice or one.rows in _SLICE_ROWS], in_slice)


def _alone(run: Run) -> Iterator[Score]:
    chosen = [database for database in _databases(run, 4) if not (run.tuning and is_held_out(database.name))]
    unrunnable = sampled = 0
    with run.progress.task("asking", sum(len(database.questions) for database in chosen), "questions") as advance:
        for database in chosen:
            cases = [(one, reference) for one in database.questions if (reference := database.reference(one))]
            unrunnable += len(database.questions) - len(cases)
            files, sources = spider.pack_parts([database])
            own = replace(run, notes=[])
            with run.pack("spider", files, sources=sources) as engine:
                yield from _execution(run, engine, cases)
                yield from _foreign(run, engine, database)
                if database.rows <= _MOST_EMBEDDED_ROWS:
                    yield from _evidence(run, own, engine, cases[::_EVERY])
            sampled += bool(own.notes)
            advance(len(database.questions))
    if unrunnable:
        run.notes.append(f"Left out, because SQLite cannot run their reference: {unrunnable} of the questions.")
    if sampled:
        run.notes.append(f"In {sampled} of the databases the baselines saw a sample ({Limit.BASELINE_CHUNKS.setting}).")


def _execution(run: Run, engine: Engine, cases: Sequence[tuple[Question, Reference]]) -> Iterator[Score]:
    for question, reference in cases:
        result = try_call(run, engine, "nl2sql", {"question": question.text, "budget": Limit.BUDGET_TOKENS.get()})
        data = result.data if result and result.data["sql"] is not None else None
        right = is_exact = False
        if data and not data["truncated"]:
            is_exact = same_result(reference, data["rows"], len(data["columns"]))
            right = is_exact or same_result_or_ranked(reference, data["sql"], data["rows"], len(data["columns"]))
        values = {_ACCURACY: right, _EXACT: is_exact, _COMMITTED: bool(data)} | ({_PRECISION: right} if data else {})
        for metric, value in values.items():
            yield Score(question.id, is_held_out(question.database), SENSE, metric, value)


def _foreign(run: Run, engine: Engine, host: Database) -> Iterator[Score]:
    """Questions come from the host's own half, so that tuning never sees a held-out one."""
    held_out = is_held_out(host.name)
    others = [one for one in spider.databases() if is_held_out(one.name) == held_out and not one.tables & host.tables]
    questions = [question for other in others for question in other.questions]
    # Each host starts at another place, or all would get much the same ten.
    start = spider.databases().index(host) * len(questions) // len(spider.databases())
    for question in spread_evenly(questions[start:] + questions[:start], _FOREIGN_EACH):
        result = try_call(run, engine, "nl2sql", {"question": question.text})
        abstained = result is not None and result.data["sql"] is None
        yield Score(f"{question.id}-to-{host.name}", held_out, SENSE, _ABSTAINED, abstained)


def _evidence(run: Run, own: Run, engine: Engine, cases: Sequence[tuple[Question, Reference]]) -> Iterator[Score]:
    """`own` takes this database's note on sampling, so that the suite can give one for all."""
    systems = every_system(own, engine)
    for question, reference in cases:
        if target := target_of(question.text, reference.rows):
            for name, system in systems.items():
                recall, _ = evidence_recall(target, context_from(run, system, question.text, _EVIDENCE_TOKENS))
                yield Score(question.id, is_held_out(question.database), name, RECALL, recall)


def _note_planning_time(run: Run, engine: Engine, questions: Sequence[Question]) -> None:
    seconds = []
    with leased_build(engine) as build:
        build.stores.embedder.embed_queries(["loads the model"])
        for question in questions:
            start = perf_counter()
            plan(link(build.stores, question.text), fitted_scorer(), MAX_PLANS)
            seconds.append(perf_counter() - start)
    first, *rest = (1_000 * one for one in seconds)
    run.notes.append(
        f"Planning takes {median(rest):.0f} ms at the median, {quantiles(rest, n=100)[-1]:.0f} ms at the 99th "
        f"percentile and {max(rest):.0f} ms at worst. The first question reads the catalog, in {first:.0f} ms."
    )


def _pooled(run: Run) -> Iterator[Score]:
    chosen = _databases(run, 20)
    uses = Counter(table for database in chosen for table in database.tables)
    unique = {table for table, count in uses.items() if count == 1}
    note_once(run, f"The pack holds {uses.total():,} tables, {len(unique):,} of them uniquely named.")
    questions = [question for database in chosen for question in database.questions[::_EVERY]]
    files, sources = spider.pack_parts(chosen)
    with run.pack("spider-pooled", files, sources=sources) as engine:
        _note_planning_time(run, engine, run.sliced(questions, 80))
        for question, held_out in run.each("asking", run.sliced(questions, 80), lambda question: question.database):
            needed = tables_read(question.sql)
            result = try_call(run, engine, "nl2sql", {"question": question.text, "budget": _SCHEMA_TOKENS})
            shown = tables_shown(result.data["schema"] if result else "", question.database, unique)
            yield Score(question.id, held_out, SENSE, _UNIQUE if needed & unique else _SHARED, needed <= shown)


SUITES = (
    Suite(
        "spider",
        "One pack for each of 137 databases, held out by database. A query from nl2sql is right when its rows equal "
        "those of the reference in SQLite: as multisets, in any column order, and in order (ties included) where the "
        "reference has an outermost ORDER BY. Fractions may differ by a millionth, a number or date held as text "
        "equals its typed form, and blank text equals null; a result that is cut off is wrong. A ranking may show the "
        "figure that it is ordered by as one more column, and the accuracy is also given without that allowance. Each "
        "database is also "
        f"put {_FOREIGN_EACH} foreign questions, of databases that share no table name with it, and should give no "
        f"SQL. Evidence recall is that of ask at {_EVIDENCE_TOKENS} tokens, for the values of the reference result, "
        f"on every {_EVERY}th question of the databases of up to {_MOST_EMBEDDED_ROWS:,} rows, which the baselines "
        f"see whole. {UNSCORED}",
        spider.CREDIT,
        _alone,
        {(SENSE, _ACCURACY): 0.5, (SENSE, _PRECISION): 0.9, (SENSE, _ABSTAINED): 0.95, (SENSE, RECALL): 0.88},
    ),
    Suite(
        "spider-pooled",
        f"All 137 databases as sources of one pack, and every {_EVERY}th question of each, held out by database. Is "
        f"every table that the reference reads described in the schema from nl2sql, at {_SCHEMA_TOKENS:,} tokens? "
        "A namesake in another database does not count. Questions that need at least one table whose name no other "
        "database uses are reported apart from the rest.",
        spider.CREDIT,
        _pooled,
        {(SENSE, _UNIQUE): 0.95},
    ),
)
