"""Passage retrieval on real documents, and how much of an answer survives in a budget."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Any

from benchmarks.datasets.documents import DOCUMENT_SETS, MAX_QUESTIONS, SCENARIO_CHARACTERS, DocumentSet
from benchmarks.harness import MINILM, Run, Score, Suite
from benchmarks.metrics.spans import share_held
from benchmarks.suites.lance_baseline import lance_search
from sense_runtime import Engine
from sense_runtime.artifacts.documents import Passage
from sense_runtime.engine.pack import leased_build
from sense_runtime.evaluation.systems import SENSE, sense
from sense_runtime.retrieval.corpus import base_corpus

MRR, HIT = "MRR@10", "Hit@5"
# The weights of search are fitted on the tuning half of these.
FITTED = ("cookbook-code", "obliqa", "spans", "tatqa")

_DEPTH = 10
_SLICE_QUESTIONS = 40
_BUDGETS = (500, 1000)
_NOT_FITTED = "No weight was fitted on it, but the features of search were chosen with its tuning half in view."


def document_pack(run: Run, name: str, documents: DocumentSet, **pack_json: Any) -> AbstractContextManager[Engine]:
    return run.pack(name, documents.files, sources={"documents": documents.source}, **pack_json)


def _passages(engine: Engine, ids: Callable[[str], Sequence[str]], question: str) -> list[Passage]:
    with leased_build(engine) as build:
        corpus = build.stores.derived(base_corpus)
        return [corpus.passage(row) for name in ids(question)[:_DEPTH] if (row := corpus.find(name)) is not None]


def _sense_ids(engine: Engine, question: str) -> list[str]:
    return [hit["id"] for hit in engine.call("vector_search", {"query": question, "k": _DEPTH}).data["hits"]]


def _retrieval(name: str, run: Run) -> Iterator[Score]:
    documents = DOCUMENT_SETS[name]()
    with ExitStack() as stack:
        engine = stack.enter_context(document_pack(run, name, documents))
        rivals = run.rivals(engine)
        rankers: dict[str, Callable[[str], list[Passage]]] = {
            SENSE: partial(_passages, engine, partial(_sense_ids, engine)),
            **{system: partial(rivals.baselines.top, system, k=_DEPTH) for system in ("naive", "bm25", "hybrid")},
        }
        if not run.is_slice:
            peer = stack.enter_context(document_pack(run, f"{name}-minilm", documents, embedder=MINILM))
            search = stack.enter_context(lance_search(peer, "id"))
            rankers["lancedb hybrid, MiniLM"] = partial(_passages, peer, search)
        systems = {SENSE: sense(engine), "naive": rivals.systems()["naive"]}
        questions = run.sliced(documents.questions, _SLICE_QUESTIONS)
        for question, held_out in run.each("asking", questions, lambda question: question.id):
            score = partial(Score, question.id, held_out)
            for system, rank in rankers.items():
                ranks = (at for at, passage in enumerate(rank(question.text), 1) if question.is_relevant(passage))
                first = next(ranks, 0)
                yield score(system, MRR, 1 / first if first else 0)
                yield score(system, HIT, 0 < first <= 5)
            for budget in _BUDGETS if question.spans else ():
                for system, retrieve in systems.items():
                    held = share_held(question.spans, retrieve(question.text, budget).text)
                    yield score(system, f"span recall in {budget:,} tokens", held)


def _suite(name: str, method: str, credit: str, floor: float | None = None) -> Suite:
    fitting = "Search was fitted on half of its questions." if name in FITTED else _NOT_FITTED
    floors = {(SENSE, MRR): floor} if floor else {}
    return Suite(name, f"{method} {fitting}", credit, partial(_retrieval, name), floors)


_COOKBOOK = "Claude Cookbooks, Anthropic."

SUITES = (
    _suite("cookbook-docs", "The sections of an API's manual, as records.", _COOKBOOK, 0.8),
    _suite("cookbook-code", "The given chunks of 90 source files, as records with no file name.", _COOKBOOK),
    _suite(
        "obliqa",
        f"The clauses of financial regulations as records, with {MAX_QUESTIONS} of the questions.",
        "ObliQA, Gokhan et al. 2024.",
    ),
    _suite(
        "financebench",
        "Nine filings as PDF in one pack. A hit is relevant if it is on an evidence page of the right filing.",
        "FinanceBench, Islam et al. 2023 (Patronus AI).",
    ),
    _suite(
        "spans",
        "Five long texts in one pack. Span recall is the share of the marked words that `ask` returns word for word.",
        "The chunking evaluation of Smith and Troynikov 2024 (Chroma).",
    ),
    _suite(
        "tatqa",
        f"Each report table with its paragraphs as one record, with {MAX_QUESTIONS} of the questions.",
        "TAT-QA, Zhu et al. 2021.",
    ),
    _suite(
        "banking",
        f"A bank's 698 articles, searched with the first {SCENARIO_CHARACTERS:,} characters of a customer's scenario.",
        "The banking knowledge base of Shi et al. 2026 (Sierra).",
    ),
)
