"""Passage retrieval: three multi-hop data sets and a single-hop one."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from benchmarks.datasets.corpora import CORPORA, Question, pooled, records
from benchmarks.harness import MINILM, Run, Score, Suite
from benchmarks.metrics.ranking import Ranker, baseline_rankers, ndcg_at, recall_at, sense_ranker
from benchmarks.suites.lance_baseline import lance_search
from sense_runtime import Engine
from sense_runtime.evaluation.baselines import BASELINES

Metrics = Mapping[str, Callable[[Sequence[str], Collection[str]], float]]

RECALLS: Metrics = {"Recall@2": partial(recall_at, 2), "Recall@5": partial(recall_at, 5)}
NDCG: Metrics = {"nDCG@10": partial(ndcg_at, 10)}

CREDITS = {
    "2wiki": "2WikiMultiHopQA, Ho et al. 2020 (Apache-2.0; text CC BY-SA).",
    "hotpotqa": "HotpotQA, Yang et al. 2018 (CC BY-SA 4.0).",
    "musique": "MuSiQue, Trivedi et al. 2022 (CC BY 4.0).",
    "scifact": "SciFact, Wadden et al. 2020 (CC BY 4.0 and ODC-By).",
}

_SLICE_QUESTIONS = {"2wiki": 40, "hotpotqa": 30, "musique": 18, "scifact": 15}
# Longer than any passage, so that none is cut.
_WHOLE = {"tokens": 100_000}


def questions_of(run: Run, corpus: str) -> Sequence[Question]:
    return run.sliced(CORPORA[corpus](), _SLICE_QUESTIONS[corpus])


def passage_pack(
    run: Run, name: str, questions: Sequence[Question], *, titles: bool = True, **pack_json: Any
) -> AbstractContextManager[Engine]:
    files = {"passages.jsonl": records(pooled(questions), titles=titles)}
    return run.pack(name, files, sources={"passages": {"type": "records", "path": "passages.jsonl"}}, **pack_json)


def _scores(
    run: Run, questions: Sequence[Question], rankers: Mapping[str, Ranker], metrics: Metrics
) -> Iterator[Score]:
    for question, held_out in run.each("asking", questions, lambda question: question.id):
        relevant = {passage.id for passage in question.relevant}
        for system, rank in rankers.items():
            ranked = rank(question.text)
            for metric, measure in metrics.items():
                yield Score(question.id, held_out, system, metric, measure(ranked, relevant))


def _retrieval(corpus: str, metrics: Metrics, run: Run) -> Iterator[Score]:
    questions = questions_of(run, corpus)
    with passage_pack(run, corpus, questions) as engine, lance_search(engine, "document") as lance:
        baselines = baseline_rankers(run.rivals(engine).baselines, (*BASELINES, "bm25"))
        yield from _scores(run, questions, sense_ranker(engine) | baselines | {"lancedb hybrid": lance}, metrics)


def _untitled(run: Run) -> Iterator[Score]:
    questions = questions_of(run, "2wiki")
    with passage_pack(run, "2wiki-untitled", questions, titles=False) as engine:
        yield from _scores(
            run, questions, sense_ranker(engine) | baseline_rankers(run.rivals(engine).baselines), RECALLS
        )


def _instrument(corpus: str, metrics: Metrics, run: Run) -> Iterator[Score]:
    questions = questions_of(run, corpus)
    labels = {question.text: [passage.id for passage in question.relevant] for question in questions}
    with passage_pack(run, f"{corpus}-whole", questions, chunking=_WHOLE, embedder=MINILM) as engine:
        rankers = baseline_rankers(run.rivals(engine).baselines, ("naive", "bm25", "hybrid"))
        yield from _scores(run, questions, rankers | {"oracle": labels.__getitem__, "empty": lambda _: []}, metrics)


def _multi_hop(corpus: str, size: str, floor: float) -> Suite:
    method = f"The passages of all {size} pooled into one pack with default chunking, searched with vector_search."
    return Suite(corpus, method, CREDITS[corpus], partial(_retrieval, corpus, RECALLS), {("sense", "Recall@5"): floor})


def _check(corpus: str, metric: str, metrics: Metrics, reference: str, floor: float) -> Suite:
    method = (
        f"A check of the instrument: {corpus} with one item for each passage and MiniLM, where an independent "
        f"implementation scores {reference} over all cases."
    )
    floors = {("naive", metric): floor, ("bm25", metric): floor, ("oracle", metric): 1.0}
    return Suite(
        f"{corpus}-whole", method, CREDITS[corpus], partial(_instrument, corpus, {metric: metrics[metric]}), floors
    )


SUITES = (
    _multi_hop("2wiki", "500 questions of two or four hops", 0.96),
    _multi_hop("hotpotqa", "500 two-hop questions", 0.95),
    _multi_hop("musique", "300 questions of two to four hops", 0.76),
    Suite(
        "scifact",
        "5,183 abstracts in one pack with default chunking, searched with vector_search for those that a claim cites.",
        CREDITS["scifact"],
        partial(_retrieval, "scifact", NDCG),
        {("sense", "nDCG@10"): 0.68},
    ),
    Suite(
        "2wiki-untitled",
        "The 2wiki suite with every title removed.",
        CREDITS["2wiki"],
        _untitled,
        {("sense", "Recall@5"): 0.92},
    ),
    _check("2wiki", "Recall@5", RECALLS, "0.632 by cosine (naive) and 0.673 by BM25", 0.55),
    _check("scifact", "nDCG@10", NDCG, "0.650 by cosine (naive) and 0.690 by BM25", 0.6),
)
