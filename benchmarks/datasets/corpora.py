"""The text data sets, each as a pooled corpus of passages and questions labelled with the passages that they need."""

import ast
import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from benchmarks import data
from sense_runtime.hashing import hash_value

_QUOTED = re.compile(r"'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\"")


@dataclass(frozen=True)
class Passage:
    title: str
    text: str

    @property
    def id(self) -> str:
        return hash_value([self.title, self.text])[:12]


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    relevant: tuple[Passage, ...]
    """In the order of the reasoning, where the data set gives one."""
    pool: tuple[Passage, ...]
    """The passages that it brings to the corpus."""
    answer: str = ""
    chain: bool = False
    """Whether each relevant passage is reached through the one before it."""


def pooled(questions: Iterable[Question]) -> list[Passage]:
    return sorted({passage for question in questions for passage in question.pool}, key=lambda passage: passage.id)


def records(passages: Iterable[Passage], *, titles: bool = True) -> str:
    """The corpus as JSON Lines for a `records` source. It holds no label."""
    return "".join(
        json.dumps({"id": p.id, "title": p.title if titles else "", "text": p.text}) + "\n" for p in passages
    )


def two_wiki() -> list[Question]:
    return [
        _by_titles(
            case["_id"], case, case["context"], [title for title, _ in case["supporting_facts"]],
            chain=case["type"] in ("compositional", "inference"),
        )
        for case in json.loads(data.file("2wiki/2wiki_500.json").read_bytes())
    ]  # fmt: skip


def hotpotqa() -> list[Question]:
    return [
        _by_titles(
            case["id"], case, zip(case["context"]["title"], case["context"]["sentences"], strict=True),
            case["supporting_facts"]["title"], chain=False,
        )
        for case in json.loads(data.file("hotpotqa/hotpotqa_500.json").read_bytes())
    ]  # fmt: skip


def _by_titles(name: str, case: Any, context: Iterable[Any], supporting: list[str], *, chain: bool) -> Question:
    pool = [Passage(title, " ".join(sentence.strip() for sentence in sentences)) for title, sentences in context]
    by_title = {passage.title: passage for passage in pool}
    relevant = tuple(by_title[title] for title in dict.fromkeys(supporting))
    return Question(name, case["question"], relevant, tuple(pool), case["answer"], chain)


def musique() -> list[Question]:
    questions = []
    for file in data.files("musique/").values():
        for case in json.loads(file.read_bytes()):
            pool = {part["idx"]: Passage(part["title"], part["paragraph_text"]) for part in case["paragraphs"]}
            steps = case["question_decomposition"]
            relevant = tuple(dict.fromkeys(pool[step["paragraph_support_idx"]] for step in steps))
            # A step refers to the answer of step n as #n.
            chain = all(f"#{number}" in step["question"] for number, step in enumerate(steps[1:], 1))
            questions.append(
                Question(case["id"], case["question"], relevant, tuple(pool.values()), case["answer"], chain)
            )
    return questions


def scifact() -> list[Question]:
    """Each claim brings its cited abstracts and an equal share of the rest, so all claims together bring them all."""
    with zipfile.ZipFile(data.file("scifact/scifact.zip")) as archive:
        abstracts, claims = (
            list(csv.DictReader(io.StringIO(archive.read(name).decode())))
            for name in ("corpus_train.csv", "claims_validation.csv")
        )
    corpus = {
        row["doc_id"]: Passage(
            row["title"], " ".join(ast.literal_eval(s).strip() for s in _QUOTED.findall(row["abstract"]))
        )
        for row in abstracts
    }
    everything = list(corpus.values())
    distinct = {claim["id"]: claim for claim in claims}
    questions = []
    for number, claim in enumerate(distinct.values()):
        cited = tuple(corpus[name] for name in dict.fromkeys(re.findall(r"\d+", claim["cited_doc_ids"])))
        questions.append(Question(claim["id"], claim["claim"], cited, (*cited, *everything[number :: len(distinct)])))
    return questions


CORPORA: dict[str, Callable[[], list[Question]]] = {
    "2wiki": two_wiki,
    "hotpotqa": hotpotqa,
    "musique": musique,
    "scifact": scifact,
}
