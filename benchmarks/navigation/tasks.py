"""A navigation task: a question, which is all that a system sees, and its hidden labels."""

import math
import random
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from benchmarks.navigation.corpus import LinkedCorpus, wording

SINGLE_HOP = "single-hop"
MULTI_HOP = "multi-hop"
EXPLORATION = "exploration"
CONNECTION = "connection"
INTERSECTION = "intersection"

TASKS_PER_TYPE = 50


@dataclass(frozen=True)
class Task:
    id: str
    type: str
    question: str
    relevant: tuple[str, ...]
    bridges: tuple[str, ...]
    """The relevant items that are reached through those that the question names."""
    keywords: tuple[str, ...]
    """The most discriminative word of each relevant item that the question does not name."""


def plain_words(text: str) -> list[str]:
    """Not Sense's own splitter, so that labels stay the same when that changes."""
    return re.findall(r"[a-z]{4,}", text.lower())


class TaskWriter:
    """Collects tasks, giving each type's wordings in turn."""

    def __init__(self, corpus: LinkedCorpus, seed: int) -> None:
        self.rng = random.Random(seed)
        self.tasks: list[Task] = []
        self._corpus = corpus
        self._counts = {title: Counter(plain_words(f"{title} {item.text}")) for title, item in corpus.items.items()}
        self._holders = Counter(word for counts in self._counts.values() for word in counts)

    def count(self, type_: str) -> int:
        return sum(task.type == type_ for task in self.tasks)

    def add(
        self,
        type_: str,
        phrases: Sequence[str],
        relevant: Collection[str],
        named: Collection[str] = (),
        forms: str | None = None,
    ) -> None:
        """`named` are the items that the question names. They are relevant only if they are among `relevant`."""
        number, wordings = self.count(type_), wording()["questions"][forms or type_]
        question = wordings[number % len(wordings)].format(*phrases)
        unnamed = sorted(set(relevant) - set(named))
        bridges = unnamed if type_ in (MULTI_HOP, CONNECTION) else []
        sought = unnamed if type_ in (MULTI_HOP, CONNECTION, INTERSECTION) else []
        keywords = sorted({self._keyword(title, plain_words(question)) for title in sought})
        self.tasks.append(
            Task(f"{type_}-{number}", type_, question, tuple(sorted(relevant)), tuple(bridges), tuple(keywords))
        )

    def add_connection(self, ends: Sequence[str], phrases: Sequence[str]) -> None:
        """Every item with a link to or from both ends is a bridge, whether it was planted or not."""
        first, second = (self._corpus.neighbours[end] for end in ends)
        self.add(CONNECTION, phrases, first & second | set(ends), ends)

    def _keyword(self, title: str, asked: Collection[str]) -> str:
        counts = self._counts[title]

        def weight(word: str) -> float:
            return round(counts[word] * math.log(len(self._counts) / self._holders[word]), 6)

        return max(sorted(word for word in counts if word not in asked), key=weight)
