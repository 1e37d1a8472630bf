"""Public sets of business questions, with nothing declared: BIRD, ACME, PostgreSQL Exercises and BEAVER."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.business.cases import QuestionSet
from benchmarks.business.public import acme, beaver, bird, pgexercises
from benchmarks.harness import Run, Score, Suite
from benchmarks.metrics.evidence import try_call
from benchmarks.metrics.execution import tables_shown
from benchmarks.suites.business import SCHEMA_TOKENS, verdict
from sense_runtime.evaluation.systems import SENSE

_ACCURACY = "execution accuracy"
_COMMITTED = "committed"
_PRECISION = "precision of committed"
_RECALL = "table recall"
_ALL_SHOWN = "all tables shown"

_IN_SLICE = 44
_BEAVER_SLICE = ("keystone",)
_SCORING = (
    "A query from nl2sql is right as in the business suite: its result may have more columns than the reference. "
    "Questions are held out one by one, so both halves share the database."
)


def _execution(name: str, load: Callable[[Path], QuestionSet], run: Run) -> Iterator[Score]:
    with TemporaryDirectory() as folder:
        files, sources, cases = load(Path(folder))
        with run.pack(name, files, sources=sources) as engine:
            for case, held_out in run.each("asking", run.sliced(cases, _IN_SLICE), lambda case: case.id):
                right = verdict(run, engine, case)
                values = {_ACCURACY: bool(right), _COMMITTED: right is not None}
                for metric, value in (values | ({} if right is None else {_PRECISION: right})).items():
                    yield Score(case.id, held_out, SENSE, metric, value)


def _table_recall(run: Run) -> Iterator[Score]:
    for name in _BEAVER_SLICE if run.is_slice else beaver.DATABASES:
        with TemporaryDirectory() as folder:
            files, sources, questions = beaver.load(name, Path(folder))
            with run.pack("beaver", files, sources=sources) as engine:
                for question, held_out in run.each("asking", questions, lambda question: question.id):
                    result = try_call(run, engine, "nl2sql", {"question": question.text, "budget": SCHEMA_TOKENS})
                    needed = question.tables
                    shown = needed & tables_shown(result.data["schema"] if result else "", name, needed)
                    yield Score(question.id, held_out, SENSE, _RECALL, len(shown) / len(needed))
                    yield Score(question.id, held_out, SENSE, _ALL_SHOWN, shown == needed)


SUITES = (
    Suite(
        "bird",
        "The superhero database and its 129 questions, without their evidence strings or the descriptions of its "
        f"columns. Order counts where the reference has an outermost ORDER BY. {_SCORING}",
        bird.CREDIT,
        partial(_execution, "bird", bird.load),
        {(SENSE, _ACCURACY): 0.47, (SENSE, _PRECISION): 0.9},
    ),
    Suite(
        "acme",
        "An insurer's 44 questions on its CSV files, with those keys of its DDL whose tables have a file, less their "
        "dates. The tables have few rows, so a wrong query can give the right ones. References run in DuckDB. "
        + _SCORING,
        acme.CREDIT,
        partial(_execution, "acme", acme.load),
        {(SENSE, _ACCURACY): 0.045, (SENSE, _PRECISION): 0.9},
    ),
    Suite(
        "pgexercises",
        "The exercises that read the club's tables and write nothing, in their own words. References are translated "
        f"to DuckDB by SQLGlot, and the {len(pgexercises.UNRUNNABLE)} that it cannot run are left out. Order counts, "
        f"ties included, where an exercise checks it. {_SCORING}",
        pgexercises.CREDIT,
        partial(_execution, "pgexercises", pgexercises.load),
        {(SENSE, _ACCURACY): 0.02},
    ),
    Suite(
        "beaver",
        f"One pack for each of {len(beaver.DATABASES)} real schemas, with their keys and no rows. How many of the "
        f"tables that a question needs are described in the schema from nl2sql, at {SCHEMA_TOKENS:,} tokens? Questions "
        "are held out one by one.",
        beaver.CREDIT,
        _table_recall,
        {(SENSE, _RECALL): 0.9},
    ),
)
