"""Questions with their reference results, and the pack to ask them of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import business
from benchmarks.business.references import connect, run_reference
from benchmarks.metrics.execution import Reference, answers


@dataclass(frozen=True)
class Case:
    id: str
    text: str
    sql: tuple[str, ...]
    references: tuple[Reference, ...]
    """One for each query, and any of them is right. With none, the right response is to decline."""

    def accepts(self, rows: Sequence[Sequence[Any]]) -> bool:
        return any(answers(reference, rows) for reference in self.references)


class QuestionSet(NamedTuple):
    files: dict[str, Path]
    sources: dict[str, Any]
    cases: list[Case]


def files_in(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def load(name: str, folder: Path, *, defined: bool = False) -> QuestionSet:
    """Writes a business database into an empty folder. `defined` takes the references that its definitions imply."""
    sources = business.write(name, folder)
    return QuestionSet(files_in(folder), sources, cases_of(business.questions(name), folder, defined=defined))


def cases_of(questions: Iterable[business.Question], folder: Path, *, defined: bool) -> list[Case]:
    cases = []
    with connect(folder) as connection:
        for question in questions:
            queries = question.defined if defined else question.sql
            references = tuple(run_reference(connection, sql, question.ordered) for sql in queries)
            cases.append(Case(question.id, question.text, queries, references))
    return cases
