"""One pack of databases, a graph and passages, with the questions of all three shuffled together."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.datasets import corpora, metaqa, spider
from benchmarks.datasets.spider import Database
from benchmarks.harness import Run, is_held_out
from benchmarks.metrics.evidence import spread_evenly, target_of
from sense_runtime.evaluation.targets import Target
from sense_runtime.pack.loading import PackFile

KINDS = TABLES, GRAPH, TEXT = "tables", "graph", "text"
EACH_KIND = 150
EACH_HALF = 5
ROWS = range(30, 501)
MIN_QUESTIONS = 40

_SLICE_EACH_KIND = 9
_PASSAGES = "passages"


@dataclass(frozen=True)
class Case:
    id: str
    split_by: str
    """The key by which its own suite holds it out."""
    kind: str
    target: Target


def mixture(run: Run) -> tuple[PackFile, list[Case]]:
    count = _SLICE_EACH_KIND if run.is_slice else EACH_KIND
    databases = choose_databases(spider.databases(), 1 if run.is_slice else EACH_HALF)
    films = _film_questions(count)
    graph = metaqa.around(metaqa.triples(), films) if run.is_slice else metaqa.triples()
    corpus = corpora.two_wiki()
    texts = spread_evenly(corpus, count)

    files, sources = spider.pack_parts(databases)
    files[metaqa.FILE] = metaqa.as_csv(graph, typed=True)
    files["passages.jsonl"] = corpora.records(corpora.pooled(texts if run.is_slice else corpus))
    sources |= metaqa.SOURCES | {_PASSAGES: {"type": "records", "path": "passages.jsonl"}}

    cases = spread_evenly(_table_cases(databases), count)
    cases += [Case(one.id, one.id, GRAPH, target) for one in films if (target := target_of(one.text, one.answers))]
    cases += [
        Case(one.id, one.id, TEXT, Target(one.text, documents=tuple(f"{_PASSAGES}:{p.id}" for p in one.relevant)))
        for one in texts
    ]
    random.Random(0).shuffle(cases)
    return run.write_pack("mixed", files, sources=sources, graph=metaqa.cues(graph)), cases


def choose_databases(databases: Sequence[Database], each_half: int) -> list[Database]:
    """The first small ones of each half that share no table name with an earlier choice."""
    chosen: list[Database] = []
    for database in databases:
        if (
            database.rows in ROWS
            and len(database.questions) >= MIN_QUESTIONS
            and sum(is_held_out(other.name) == is_held_out(database.name) for other in chosen) < each_half
            and not any(other.tables & database.tables for other in chosen)
        ):
            chosen.append(database)
    return chosen


def _table_cases(databases: Sequence[Database]) -> list[Case]:
    return [
        Case(question.id, database.name, TABLES, target)
        for database in databases
        for question in database.questions
        if (reference := database.reference(question)) and (target := target_of(question.text, reference.rows))
    ]


def _film_questions(count: int) -> list[metaqa.Question]:
    scored = ([one for one in metaqa.questions(hops) if target_of(one.text, one.answers)] for hops in metaqa.HOPS)
    return [question for questions in scored for question in spread_evenly(questions, count // len(metaqa.HOPS))]
