import hashlib
import json
import random
from collections import Counter
from dataclasses import asdict
from statistics import fmean

import pytest

from benchmarks.navigation import synthetic, wikispeedia
from benchmarks.navigation.corpus import Item, LinkedCorpus, Subject
from benchmarks.navigation.metrics import HEADLINES, measure
from benchmarks.navigation.tasks import Task, plain_words


@pytest.fixture(scope="module")
def generated():
    return synthetic.load()


def test_the_synthetic_corpus_and_tasks_are_frozen(generated):
    """They were fixed before any navigator was written, so that none can have shaped them."""
    corpus, tasks = generated
    everything = [[asdict(item) for item in corpus.items.values()], corpus.links, [asdict(task) for task in tasks]]
    digest = hashlib.sha256(json.dumps(everything).encode()).hexdigest()
    assert digest == "dcc196d9f3a7823e6b24238e3d0e6c8690e292c77862dc57574b5e082dd3bf11"
    assert len(corpus.items) == 1_000
    assert Counter(task.type for task in tasks) == dict.fromkeys(HEADLINES, 50)


def test_the_pack_holds_no_label(generated):
    assert {tuple(json.loads(line)) for line in generated[0].records().splitlines()} == {("id", "title", "text")}


def test_every_link_can_be_found_in_the_text(generated):
    corpus, _ = generated
    words = {title: set(plain_words(item.text)) for title, item in corpus.items.items()}
    holders = Counter(word for held in words.values() for word in held)
    for start, end in corpus.links:
        shared = words[start] & words[end]
        assert plain_words(end)[0] in shared or any(holders[word] == 2 for word in shared)


def test_no_question_names_its_bridges(generated):
    bridges = [(plain_words(bridge)[0], task.question) for task in generated[1] for bridge in task.bridges]
    assert len(bridges) > 200
    assert not [name for name, question in bridges if name in plain_words(question)]


@pytest.mark.parametrize(("type_", "metric"), HEADLINES.items())
def test_a_random_list_scores_a_small_part_of_what_is_possible(generated, type_, metric):
    corpus, tasks = generated
    rng, chosen = random.Random(0), [task for task in tasks if task.type == type_]
    blind = fmean(measure(corpus, task, rng.sample(list(corpus.items), 10))[metric] for task in chosen)
    informed = fmean(measure(corpus, task, task.relevant)[metric] for task in chosen)
    assert blind < informed / 4


def test_metrics_count_relevant_items_among_ten_distinct_documents():
    subjects = {"a": "art", "b": "law", "c": "law", "d": "war"}
    items = {t: Item(t, f"{t * 4} text", (Subject("all", subjects.get(t, t)),)) for t in "abcdefghijkl"}
    task = Task("1", "connection", "?", ("a", "b", "c", "d"), ("b", "c", "d"), ("bbbb", "dddd"))
    scores = measure(LinkedCorpus(items, []), task, list("aaebfghcijkd"))
    assert scores == {"P@5": 0.4, "P@10": 0.3, "bridges": 2, "subjects": 2, "keywords": 0.5}


def test_an_article_loses_its_categories_and_ends_at_a_paragraph():
    article = (
        "#copyright\n\nTin\n\nSelection. Related subjects: Chemical\nelements\n\n  Tin is\n  soft.\n\nIt melts.\n\nEnd."
    )
    assert wikispeedia.opening(article, 4) == "Tin is soft.\n\nIt melts."
