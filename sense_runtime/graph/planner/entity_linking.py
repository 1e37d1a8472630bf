"""Entity linking: finds the graph's nodes that a question names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.graph.planner.weights import WEIGHTS
from sense_runtime.graph.planner.word_lists import is_content
from sense_runtime.graph.store import Graph
from sense_runtime.graph.store.adjacency import Ids
from sense_runtime.graph.store.model import Node
from sense_runtime.text.words import Word, words


@dataclass(frozen=True)
class Mention:
    span: range
    """Positions among the question's words."""
    type: str
    nodes: tuple[Node, ...]
    """The nodes of that type with this name. If it is empty, the mention stands for every node of the type."""
    confidence: float
    weight: float
    """How much of the question it explains, in words."""

    def ids(self, graph: Graph) -> Ids:
        if not self.nodes:
            return graph.adjacency.of_type(self.type)
        return np.array(sorted(node.id for node in self.nodes), np.int64)


def find_mentions(graph: Graph, text: str, question: Sequence[Word]) -> list[Mention]:
    """The spans of the question that name nodes, likeliest first. They may overlap, and the beam search decides."""
    mentions = []
    repeats: Counter[tuple[range, str]] = Counter()
    for match in graph.names.find(question):
        raise_if_cancelled()
        span = question[match.start : match.end]
        # Further repeats of a name could not be among those that are tried.
        repeats[name := (match.rows, text[span[0].start : span[-1].end])] += 1
        if repeats[name] > WEIGHTS.max_mentions:
            continue
        as_name = _name_confidence(text, span, opens_question=match.start == 0)
        if not as_name:
            continue
        groups: dict[tuple[float, str], list[Node]] = {}
        for row in graph.names.rows(match.rows):
            node = Node(**row)
            groups.setdefault((spelling_score(node.name, text, span), node.type), []).append(node)
        size = sum(1 if is_content(word) else WEIGHTS.stop_word for word in span)
        prominent = _prominent(graph, groups)
        for (spelled, kind), nodes in groups.items():
            weight = spelled * as_name * size + (WEIGHTS.prominent if (spelled, kind) == prominent else 0.0)
            mentions.append(Mention(range(match.start, match.end), kind, tuple(nodes), spelled * as_name, weight))
    return sorted(mentions, key=lambda mention: -mention.weight)[: WEIGHTS.max_mentions]


def certain_spans(question: Sequence[Word], mentions: Sequence[Mention]) -> list[range]:
    """Where the question certainly names something, the likeliest first and with no overlaps."""
    found: list[range] = []
    for mention in mentions:
        certain = mention.confidence >= WEIGHTS.sure_mention or question[mention.span.start].text.isdecimal()
        if certain and all(set(mention.span).isdisjoint(span) for span in found):
            found.append(mention.span)
    return found


def spelling_score(name: str, text: str, span: Sequence[Word]) -> float:
    """How closely the words `span` of `text` spell `name`."""
    named = words(name)
    if [word.text for word in named] != [word.text for word in span]:
        return WEIGHTS.inflected
    exact = text.startswith(name, span[0].start - named[0].start) if span else text == name
    return 1.0 if exact else WEIGHTS.other_case


def _prominent(graph: Graph, groups: dict[tuple[float, str], list[Node]]) -> tuple[float, str] | None:
    """Among equally well spelled nodes of several types, the group whose degree is by far the highest."""
    closest = max(spelled for spelled, _ in groups)
    degrees = sorted(
        (int(graph.adjacency.degrees(np.array([node.id for node in nodes], np.int64)).max()), key)
        for key, nodes in groups.items()
        if key[0] == closest
    )
    return degrees[-1][1] if len(degrees) > 1 and degrees[-1][0] >= WEIGHTS.prominence_ratio * degrees[-2][0] else None


def _name_confidence(text: str, span: Sequence[Word], opens_question: bool) -> float:
    """How sure it is, from the way that they are written, that these words are meant as a name."""
    written = text[span[0].start + opens_question : span[-1].end]
    marked = written != written.lower() and written != "I"
    content = sum(map(is_content, span))
    if marked or content > 1:
        return 1.0
    return WEIGHTS.plain_word if content or len(span) > 2 else 0.0
