"""The `moving` and `paths` suites: a look after a move, and a path between the ends of a multi-hop chain."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from benchmarks.datasets.corpora import Passage, Question
from benchmarks.harness import Run, Score, Suite
from benchmarks.metrics.ranking import DEPTH, baseline_rankers, distinct
from benchmarks.suites.text import CREDITS, passage_pack, questions_of
from sense_runtime import Engine, Result
from sense_runtime.engine.pack import leased_build
from sense_runtime.evaluation.baselines import BASELINES
from sense_runtime.evaluation.systems import SENSE
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.models.embedding.base import normalize
from sense_runtime.retrieval.ingested import current_corpus

_MOVED_IN = ("2wiki", "musique")
_TOP = 5
_STEPS = _EACH_STEP = 3
_ITEMS = _STEPS * _EACH_STEP
_BY_PASSAGE, _BY_TITLE = "middle found, from passages", "middle found, from titles"


def _documents(result: Result) -> list[str]:
    return distinct(hit["document"] for hit in result.data["hits"])


def _moving(run: Run) -> Iterator[Score]:
    for corpus in _MOVED_IN:
        questions = questions_of(run, corpus)
        with passage_pack(run, corpus, questions) as engine:
            hybrid = baseline_rankers(run.rivals(engine).baselines)["hybrid"]
            chains = [question for question in questions if question.chain and len(question.relevant) > 1]
            for question, held_out in run.each("asking", chains, lambda question: question.id):
                first, second = (passage.id for passage in question.relevant[:2])
                session = engine.navigate(question.id)
                before = _documents(session.look(question.text, k=DEPTH))
                session.move(f"to_point:{first}")
                ranked = {
                    SENSE: _documents(session.look(question.text, k=DEPTH)),
                    "geometry alone": _documents(session.look(question.text, k=DEPTH, rerank="none")),
                    "look from the origin": before,
                    "hybrid": hybrid(question.text),
                }
                for system, documents in ranked.items():
                    found = second in [document for document in documents if document != first][:_TOP]
                    yield Score(question.id, held_out, system, f"{corpus} second passage found", found)


def _paths(run: Run) -> Iterator[Score]:
    questions = questions_of(run, "musique")
    with passage_pack(run, "musique", questions) as engine:
        rankers = baseline_rankers(run.rivals(engine).baselines, (*BASELINES, "bm25"))
        chains = [question for question in questions if question.chain and len(question.relevant) > 2]
        for question, held_out in run.each("asking", chains, lambda question: question.id):
            ends = question.relevant[0], question.relevant[-1]
            for metric in (_BY_PASSAGE, _BY_TITLE):
                texts = [f"{end.title}\n{end.text}" if metric == _BY_PASSAGE else end.title for end in ends]
                named = [_first_hit(engine, end) for end in ends] if metric == _BY_PASSAGE else texts
                steps = engine.navigate().path(*named, steps=_STEPS, k=_EACH_STEP).data["steps"]
                ranked = {SENSE: [hit["document"] for step in steps[1:-1] for hit in step["hits"]]}
                ranked |= {name: rank("\n".join(texts)) for name, rank in rankers.items()}
                ranked["hybrid from each end"] = _round_robin([rankers["hybrid"](text) for text in texts])
                ranked["straight line"] = _interpolation_baseline(engine, texts)
                for system, documents in ranked.items():
                    yield Score(question.id, held_out, system, metric, _holds_middle(question, documents))


def _holds_middle(question: Question, documents: Sequence[str]) -> bool:
    first, *middle, last = (passage.id for passage in question.relevant)
    return not set(middle).isdisjoint([document for document in documents if document not in (first, last)][:_ITEMS])


def _first_hit(engine: Engine, passage: Passage) -> str:
    with leased_build(engine) as build:
        corpus = current_corpus(build.stores)
        return corpus.passage(corpus.find_document(passage.id)).id


def _round_robin(rankings: Sequence[Sequence[str]]) -> list[str]:
    return distinct(chain.from_iterable(zip(*rankings, strict=False)))


def _interpolation_baseline(engine: Engine, texts: Sequence[str]) -> list[str]:
    """The nearest documents to evenly spaced points between the ends' vectors."""
    with leased_build(engine) as build:
        corpus, (start, end) = current_corpus(build.stores), build.stores.embedder.embed_queries(texts)
        shares = np.linspace(0, 1, _STEPS + 2, dtype=np.float32)[1:-1]
        rows = [top_rows(corpus.cosines(normalize(start + share * (end - start))), DEPTH) for share in shares]
        return _round_robin([[corpus.passage(row).document for row in found.tolist()] for found in rows])


SUITES = (
    Suite(
        "moving",
        "The questions of 2wiki and musique whose passages form a chain. After sense_move to the first passage, is the "
        f"second among the top {_TOP} other documents of sense_look with the same question? Geometry alone is that "
        "look with rerank none.",
        " ".join(CREDITS[corpus] for corpus in _MOVED_IN),
        _moving,
        {(SENSE, "2wiki second passage found"): 0.9},
    ),
    Suite(
        "paths",
        f"The chains of three or four passages in musique. Do the {_ITEMS} documents between the ends of a sense_path "
        "hold a middle passage? The ends are given as passages, or by their titles alone. Baselines search for both "
        "ends' text at once, for each in turn, or along the line between their vectors, and get as many documents "
        "beside the ends. One weight was added after scores over all cases had been seen.",
        CREDITS["musique"],
        _paths,
        {(SENSE, _BY_PASSAGE): 0.85},
    ),
)
