"""Entity linking: finds the graph's nodes that a question names, in whole or in part."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice

import numpy as np

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.graph.planner.vocabulary import Vocabulary
from sense_runtime.graph.planner.weights import Features
from sense_runtime.graph.planner.word_lists import is_content, word_list
from sense_runtime.graph.store.adjacency import Ids
from sense_runtime.graph.store.model import LITERAL, Node
from sense_runtime.graph.store.reader import Graph
from sense_runtime.text.words import Word, words

# Enough for a name that several types share, and the ordinary words around it that are names too.
_MAX_MENTIONS = 12
# A part of more names than this picks none of them out. In lower case, it is more likely an ordinary word.
_MAX_NAMESAKES = 500
_MAX_PLAIN_NAMESAKES = 3
# The worth of a stop word inside a name, which is enough to prefer the longer of two names.
_STOP_WORD = 0.3


@dataclass(frozen=True, eq=False)
class Mention:
    span: range
    """Positions among the question's words."""
    type: str
    nodes: tuple[Node, ...]
    """The nodes of that type with this name. If it is empty, the mention stands for every node of the type."""
    features: Features = field(default_factory=dict)

    def ids(self, graph: Graph) -> Ids:
        if not self.nodes:
            return graph.adjacency.of_type(self.type)
        return np.array(sorted(node.id for node in self.nodes), np.int64)

    @property
    def is_certain(self) -> bool:
        """Whether these words can hardly be meant as anything but this name."""
        return not self.features.get("name_plain")


class EntityLinker:
    def __init__(self, graph: Graph, known: Vocabulary, text: str, question: Sequence[Word]) -> None:
        self._graph, self._known, self._text, self._question = graph, known, text, question
        self._marked = marked_positions(text, question)

    def mentions(self) -> list[Mention]:
        """The spans that name nodes, the likeliest first. They may overlap, and the beam search decides."""
        found = list(self._whole_names())
        found += self._partial_names({at for one in found if one.type != LITERAL and one.is_certain for at in one.span})
        exact = [one.span for one in found if not one.features["name_recased"] and self._marked & set(one.span[1:])]
        found = [one for one in found if not any(set(one.span) < set(span) for span in exact)]
        if any(one.is_certain for one in found):
            found = [_doubted(one) for one in found if one.is_certain or not any(map(self._is_term, one.span))]
        found.sort(key=lambda one: (not one.is_certain, -len(one.span), one.features["name_recased"]))
        return found[:_MAX_MENTIONS]

    def _whole_names(self) -> Iterator[Mention]:
        for match in islice(self._graph.names.find(self._question), 4 * _MAX_MENTIONS):
            span = range(match.start, match.end)
            if len(span) > 2 or any(is_content(self._question[at]) or at in self._marked for at in span):
                yield from self._grouped(span, [Node(**row) for row in self._graph.names.rows(match.rows)], False)

    def _partial_names(self, whole: set[int]) -> Iterator[Mention]:
        """A run of name-like words that are all in some nodes' names. `Ann Smith` is neither Ann Lee nor Bo Smith."""
        known, question = self._known, self._question
        # Only where nothing is written as a name may a word in lower case be part of one.
        plain = [] if self._marked or whole else [at for at, word in enumerate(question) if not self._is_term(at)]
        free = {
            at for at in (*self._marked, *plain, 0) if is_content(question[at]) and not known.has(question[at].text)
        }
        runs = [list(run) for is_free, run in groupby(range(len(question)), free.__contains__) if is_free]
        spans = {range(run[0] + (not run[0] and skip), run[-1] + 1) for run in runs for skip in (False, True)}
        for span in sorted(spans | {range(at, at + 1) for at in free.intersection(plain)}, key=tuple):
            raise_if_cancelled()
            written = [question[at].text for at in span]
            if not whole.issuperset(span) and not "".join(written).isdecimal():
                limit = _MAX_NAMESAKES if self._has_capital(span) else _MAX_PLAIN_NAMESAKES
                nodes = self._graph.named_with(written, limit)
                # A value, such as an email address, is only meant if no thing has those words in its name.
                yield from self._grouped(span, [node for node in nodes if node.type != LITERAL] or nodes, True)

    def _grouped(self, span: range, nodes: Sequence[Node], is_partial: bool) -> Iterator[Mention]:
        """One mention for each type and spelling."""
        written = self._question[span.start : span.stop]
        groups: dict[tuple[int, str], list[Node]] = {}
        for node in nodes:
            distance = 0 if is_partial else spelling(node.name, self._text, written)
            groups.setdefault((distance, node.type), []).append(node)
        is_number = len(span) == 1 and written[0].text.isdecimal()
        is_plain = is_number or (sum(map(is_content, written)) < 2 and not self._has_capital(span))
        features = {
            # The more names there are, the likelier it is that some ordinary word is one.
            "name_plain": is_plain * math.log10(10 + len(self._graph.nodes)) / 2,
            "name_partial": is_partial,
            "word": sum(1 if is_content(word) else _STOP_WORD for word in written),
        }
        for (distance, kind), group in sorted(groups.items()):
            yield Mention(span, kind, tuple(group), features | {"name_recased": min(distance, 1)})

    def _has_capital(self, span: range) -> bool:
        return not self._marked.isdisjoint(span) or self._text[self._question[span.start].start].isupper()

    def _is_term(self, at: int) -> bool:
        word = self._question[at].text
        return self._known.has(word) or self._known.has_synonym(word) or word in word_list("sharing")


def marked_positions(text: str, question: Sequence[Word]) -> set[int]:
    """The words that have a digit, or a capital that does not just open a sentence."""
    found = set()
    for at, word in enumerate(question):
        gap = text[question[at - 1].end : word.start] if at else "?"
        written = text[word.start + ("?" in gap or "!" in gap or ("." in gap and word.is_stop)) : word.end]
        if any(map(str.isdigit, word.text)) or (written != written.lower() and written != "I"):
            found.add(at)
    return found


def spelling(name: str, text: str, span: Sequence[Word]) -> int:
    """How far the words `span` of `text` are from `name`: 0 if exact, 1 for other capitals, 2 for other endings."""
    named = words(name)
    if [word.text for word in named] != [word.text for word in span]:
        return 2
    return int(not (text.startswith(name, span[0].start - named[0].start) if span else text == name))


def _doubted(mention: Mention) -> Mention:
    """Beside a sure name, an ordinary word is less likely still to be one."""
    return replace(mention, features={**mention.features, "name_plain": 2 * mention.features["name_plain"]})
