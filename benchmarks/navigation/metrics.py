"""Scores the top ten distinct documents that a system gave for a task."""

from collections.abc import Sequence

from benchmarks.metrics.ranking import distinct, precision_at
from benchmarks.navigation.corpus import LinkedCorpus
from benchmarks.navigation.tasks import CONNECTION, EXPLORATION, INTERSECTION, MULTI_HOP, SINGLE_HOP, Task, plain_words

TOP = 10

HEADLINES = {
    SINGLE_HOP: "P@5",
    MULTI_HOP: "P@5",
    EXPLORATION: "subjects",
    CONNECTION: "bridges",
    INTERSECTION: "P@5",
}
OVERALL = ("P@5", "bridges", "subjects")


def measure(corpus: LinkedCorpus, task: Task, ranked: Sequence[str]) -> dict[str, float]:
    """The metrics that apply to the task. Bridges and subjects are counts, and keywords a share."""
    top = distinct(ranked)[:TOP]
    scores = {"P@5": precision_at(5, top, task.relevant), "P@10": precision_at(TOP, top, task.relevant)}
    if task.bridges:
        scores["bridges"] = sum(title in task.bridges for title in top)
    if task.type in (EXPLORATION, CONNECTION):
        # Relevant items only, or a random list would cover the most.
        scores["subjects"] = len({corpus.items[title].subjects[0] for title in top if title in task.relevant})
    if task.keywords:
        held = {word for title in top for word in plain_words(f"{title} {corpus.items[title].text}")}
        scores["keywords"] = sum(word in held for word in task.keywords) / len(task.keywords)
    return scores
