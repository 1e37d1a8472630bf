"""Fits the weights of multi-hop search on the tuning half of the text suites and of some document suites."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from benchmarks import data
from benchmarks.datasets.corpora import CORPORA, Passage, Question
from benchmarks.datasets.documents import DOCUMENT_SETS, DocumentQuestion
from benchmarks.fitting.likelihood import Decision, maximize
from benchmarks.harness import Run, is_held_out
from benchmarks.suites.documents import FITTED, document_pack
from benchmarks.suites.text import passage_pack
from sense_runtime.engine.pack import leased_build
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.retrieval.ingested import current_corpus
from sense_runtime.retrieval.linear_model import Weights
from sense_runtime.retrieval.multihop.beam_search import MAX_CHAIN_LENGTH
from sense_runtime.retrieval.multihop.hops import Chain, HopScorer
from sense_runtime.retrieval.multihop.weights import FIRST_HOP, FIXED, NEXT_HOP
from sense_runtime.retrieval.query import Query
from sense_runtime.text.words import words

# A corpus, whether it keeps its titles, and the weight of each of its questions. The hard and the few count for more.
_PACKS = (
    ("2wiki", True, 0.5),
    ("2wiki", False, 0.3),
    ("hotpotqa", True, 1.0),
    ("musique", True, 1.5),
    ("scifact", True, 2.0),
)
# Each question also counts this much as bare keywords, so that wording alone does not decide whether to hop.
_OTHER_FORM = 0.1
# A needless hop only adds a passage lower in the list, while a missed one loses the answer. So stopping counts less.
_STOP_WEIGHT = 0.25
_ROUNDS = 3
# What the questions of each document suite weigh together.
_DOCUMENTS_WEIGHT = 300
_ANSWER = "answer"


@dataclass(frozen=True)
class _Example:
    scorer: HopScorer
    label: Callable[[int], str]
    """A row is correct if its label is among the `relevant` that its chain still lacks."""
    relevant: frozenset[str]
    single_hop: bool
    weight: float


def fit(run: Run) -> dict[str, Weights]:
    """Start from the present weights. The best bonus and order depend on the weights, so fitting goes in rounds."""
    with ExitStack() as packs:
        examples = [example for pack in _PACKS for example in _examples(run, packs, *pack)]
        examples += [example for name in FITTED for example in _document_examples(run, packs, name)]
        starts = [(example, decision) for example in examples if (decision := _first_decision(example)).correct.any()]
        first_hop, next_hop = FIRST_HOP, NEXT_HOP
        for _ in range(_ROUNDS):
            first_hop = maximize([decision for _, decision in starts], first_hop, FIXED)
        for _ in range(_ROUNDS):
            chains = [(example, (_best_correct(decision, first_hop),)) for example, decision in starts]
            next_hop = maximize(
                [decision for example, chain in chains for decision in _hop_decisions(example, chain, next_hop)],
                next_hop,
                FIXED,
            )
        return {"first_hop": first_hop, "next_hop": next_hop}


def _examples(run: Run, packs: ExitStack, dataset: str, titles: bool, weight: float) -> Iterator[_Example]:
    questions = CORPORA[dataset]()
    engine = packs.enter_context(passage_pack(run, dataset + "-untitled" * (not titles), questions, titles=titles))
    stores = packs.enter_context(leased_build(engine)).stores
    corpus, documents = current_corpus(stores), stores.documents.passages["document"].to_pylist()
    single_hop = dataset == "scifact"
    asked = [(q.text, q.relevant, single_hop, weight) for q in questions if not is_held_out(q.id)]
    if not single_hop:
        asked += [(_as_keywords(text), relevant, False, weight * _OTHER_FORM) for text, relevant, _, _ in asked[::2]]
    if dataset == "musique":
        asked += [(text, (passage,), True, weight / 3) for text, passage in _first_hops(questions)]
    for text, relevant, single, importance in asked:
        scorer = HopScorer(Query(corpus, text).embed(stores.embedder))
        yield _Example(scorer, documents.__getitem__, frozenset(passage.id for passage in relevant), single, importance)


def _document_examples(run: Run, packs: ExitStack, name: str) -> Iterator[_Example]:
    documents = DOCUMENT_SETS[name]()
    stores = packs.enter_context(leased_build(packs.enter_context(document_pack(run, name, documents)))).stores
    corpus = current_corpus(stores)
    asked = [question for question in documents.questions if not is_held_out(question.id)]
    for question in asked:
        scorer = HopScorer(Query(corpus, question.text).embed(stores.embedder))
        label = cache(partial(_label, corpus, question))
        yield _Example(scorer, label, frozenset({_ANSWER}), True, _DOCUMENTS_WEIGHT / len(asked))


def _label(corpus: Corpus, question: DocumentQuestion, row: int) -> str:
    passage = corpus.passage(row)
    is_right_part = question.from_table in (None, "| --- |" in passage.text)
    return _ANSWER if is_right_part and question.is_relevant(passage) else ""


def _as_keywords(text: str) -> str:
    return " ".join(text[word.start : word.end] for word in words(text) if not word.is_stop)


def _first_hops(questions: Sequence[Question]) -> Iterator[tuple[str, Passage]]:
    """The first part of each of MuSiQue's decompositions is a single-hop question."""
    cases = {case["id"]: case for file in data.files("musique/").values() for case in json.loads(file.read_bytes())}
    for question in questions:
        if not is_held_out(question.id):
            yield cases[question.id]["question_decomposition"][0]["question"], question.relevant[0]


def _first_decision(example: _Example) -> Decision:
    choice = example.scorer.first_hop()
    return Decision(choice, np.array([example.label(row) in example.relevant for row in choice.rows]), example.weight)


def _hop_decisions(example: _Example, chain: Chain, weights: Weights) -> Iterator[Decision]:
    """Follow the correct passages in the order that the weights prefer, and end with the decision to stop."""
    while len(chain) < MAX_CHAIN_LENGTH:
        missing = frozenset() if example.single_hop else example.relevant.difference(map(example.label, chain))
        choice = example.scorer.next_hop([chain]).choice
        correct = [bool(missing) and example.label(row) in missing for row in choice.rows]
        decision = Decision(
            choice, np.array([*correct, not missing]), example.weight * (1 if missing else _STOP_WEIGHT)
        )
        if decision.correct.any():
            yield decision
        if not decision.correct[:-1].any():
            return
        chain += (_best_correct(decision, weights),)


def _best_correct(decision: Decision, weights: Weights) -> int:
    rows = decision.choice.rows
    return int(rows[np.where(decision.correct[: len(rows)], decision.choice.scored(weights)[0], -np.inf).argmax()])
