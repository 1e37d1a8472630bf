"""How well `sql` checks an agent's own query: the share of seeded mistakes, and of sound queries, that it flags."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from benchmarks.datasets import spider
from benchmarks.datasets.spider_faults import Case, Seeder, to_duckdb
from benchmarks.harness import Run, Score, Suite, is_held_out
from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.steps.tables.build import build_tables
from sense_runtime.artifacts.layout import TABLES
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.artifacts.stores import Stores
from sense_runtime.evaluation.systems import SENSE
from sense_runtime.pack.embedder import EmbedderIdentity
from sense_runtime.pack.model import Settings
from sense_runtime.pack.sources import SqliteSource
from sense_runtime.sql.lint import lint
from sense_runtime.sql.sandbox import Sandbox

_DOUBLE_COUNTS = "double counts flagged"
_SOUND = "sound joins flagged"
_MISSPELT = "misspelt values flagged"
_SUGGESTED = "stored spelling suggested"
_FLAGGED = "references flagged"
_WRONGLY = "references flagged wrongly"

_IN_SLICE = 6
_SLICE_ROWS = range(50, 500)


def _measure(run: Run) -> Iterator[Score]:
    small = [one for one in spider.databases() if not run.is_slice or one.rows in _SLICE_ROWS]
    chosen = [one for one in run.sliced(small, _IN_SLICE) if not (run.tuning and is_held_out(one.name))]
    with run.progress.task("checking", len(chosen), "files") as advance:
        for database in chosen:
            with _tables(database) as stores, closing(spider.connect(database.path)) as connection:
                for case, metric, value in _scores(database, Seeder(connection, database.tables), stores):
                    yield Score(case, is_held_out(database.name), SENSE, metric, value)
            advance(1)


def _scores(database: spider.Database, seeder: Seeder, stores: Stores) -> Iterator[tuple[str, str, bool]]:
    def notes(case: Case, kind: str) -> list[str]:
        return [finding.note for finding in lint(stores, case.sql) if finding.kind == kind]

    for number, case in enumerate(seeder.double_counts_from_keys()):
        yield f"{database.name}-fault-{number}", _DOUBLE_COUNTS, bool(notes(case, "fan-out"))
    for number, case in enumerate(seeder.sound_joins()):
        yield f"{database.name}-sound-{number}", _SOUND, bool(lint(stores, case.sql))
    # Most queries are the reference of two questions.
    for question in {question.sql: question for question in database.questions}.values():
        tree = seeder.parse(question.sql)
        findings = lint(stores, to_duckdb(tree))
        yield question.id, _FLAGGED, bool(findings)
        yield question.id, _WRONGLY, not all(seeder.confirms(tree, one.kind, one.note) for one in findings)
        if findings:  # A note on a fault of its own must not pass for one on the seeded fault.
            continue
        if doubled := seeder.double_count(tree):
            yield f"{question.id}-doubled", _DOUBLE_COUNTS, bool(notes(doubled, "fan-out"))
        if misspelt := seeder.misspelling(tree, question.id):
            found = notes(misspelt, "literal")
            yield f"{question.id}-misspelt", _MISSPELT, bool(found)
            yield f"{question.id}-misspelt", _SUGGESTED, any(_suggests(note, misspelt.stored) for note in found)


def _suggests(note: str, stored: str) -> bool:
    """For a LIKE pattern, any value that holds its text will do."""
    suggestion, text = note.partition("Did you mean ")[2], stored.replace("'", "''")
    return text.strip("%").lower() in suggestion.lower() if "%" in text else suggestion.startswith(f"'{text}'")


@contextmanager
def _tables(database: spider.Database) -> Iterator[Stores]:
    """Run only a build's tables step, since the check reads nothing else and needs no embedder."""
    file = SourceFile(f"{database.name}.sqlite", database.path.name, database.path)
    source = Fetched(database.name, SqliteSource(type="sqlite", path=file.name), (file,))
    with TemporaryDirectory() as folder:
        build_tables([source], Path(folder), LoadReport())
        no_embedder = cast(EmbedderIdentity, None)
        with closing(Stores({TABLES: Path(folder)}, Settings(name="sql-check"), no_embedder, Sandbox)) as stores:
            stores.database.query("SELECT 1")  # The tool runs the statement first, which starts the worker.
            yield stores


SUITES = (
    Suite(
        "sql-check",
        "The notes that sql gives on a query, on each of 137 databases, held out by database. Double counts are seeded "
        "by joining a reference query's aggregated table to one that refers to it, and from six templates over the "
        "declared keys (joins, a CTE, a grouped subquery, a chasm trap); each is kept only if SQLite gives another "
        "result for it than for its repeat-free version. Sound joins aggregate first, or multiply by a column of the "
        "finer table. A misspelt value is a reference's literal in another case, with accents, with one typo or "
        "abbreviated, so that it matches nothing in SQLite. Each distinct reference query is also checked as it is, "
        "translated to DuckDB. A flag on it is wrong unless SQLite confirms it: the literal matches no row, an "
        "aggregated row is twice in one group, or the join gives no rows. So a missing join condition, which some "
        "references have, counts as wrong.",
        spider.CREDIT,
        _measure,
        {(SENSE, _DOUBLE_COUNTS): 0.9, (SENSE, _MISSPELT): 0.9, (SENSE, _SUGGESTED): 0.8}
        | {(SENSE, _SOUND): 0.03, (SENSE, _WRONGLY): 0.03},
        frozenset({_SOUND, _FLAGGED, _WRONGLY}),
    ),
)
