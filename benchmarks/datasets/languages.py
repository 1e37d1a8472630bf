"""Passages with questions in Korean, German, Spanish and Chinese."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow.parquet as pq

from benchmarks import data
from benchmarks.metrics.evidence import spread_evenly

XQUAD_QUESTIONS = 400


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    relevant: str
    """The id of the text that answers it."""


@dataclass(frozen=True)
class LanguageSet:
    texts: Mapping[str, str]
    questions: Sequence[Question]


def korean() -> LanguageSet:
    pages = pq.read_table(data.file("korean/ocr_corpus_v3.parquet")).to_pylist()
    # The pages' own ids hold their file's name, which some questions repeat.
    ids = {page["doc_id"]: str(number) for number, page in enumerate(pages)}
    cases = pq.read_table(data.file("korean/qa_v4.parquet")).to_pylist()
    return LanguageSet(
        {ids[page["doc_id"]]: page["contents"] for page in pages},
        [Question(case["qid"], case["query"], ids[case["retrieval_gt"][0][0]]) for case in cases],
    )


def xquad(language: str) -> LanguageSet:
    articles = json.loads(data.file(f"xquad/xquad.{language}.json").read_bytes())["data"]
    paragraphs = {
        str(number): one for number, one in enumerate(p for article in articles for p in article["paragraphs"])
    }
    questions = [
        Question(case["id"], case["question"], name) for name, one in paragraphs.items() for case in one["qas"]
    ]
    return LanguageSet(
        {name: one["context"] for name, one in paragraphs.items()}, spread_evenly(questions, XQUAD_QUESTIONS)
    )
