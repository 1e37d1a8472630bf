"""Schema linking: links the words of a question to the relations and node types that they could mean."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from sense_runtime.graph.planner.vocabulary import Phrase, SimilarityLinker, Vocabulary
from sense_runtime.graph.planner.weights import WEIGHTS
from sense_runtime.graph.planner.word_lists import agent_roots, is_content, root, word_list
from sense_runtime.text.words import Word

Similar = Mapping[tuple[str, str], float]


@dataclass(frozen=True)
class SchemaLink:
    credit: float
    phrase: Phrase
    guessed: bool
    """Whether it rests on similarity or on stop words alone."""


class SchemaLinks:
    """For each relation and type, the links to it by position in the question."""

    def __init__(self, question: Sequence[Word], vocabulary: Vocabulary, similar: Similar) -> None:
        self.vocabulary = vocabulary
        self._question = question
        self._roots = [(root(word), agent_roots(word)) for word in question]
        self._similar = similar
        self.relation = cache(self._relation)
        self.type = cache(lambda name: self._best(vocabulary.types[name]))

    def _relation(self, name: str) -> dict[int, SchemaLink]:
        # A structural relation's own name only repeats its types, so only its cues are linked.
        phrases = self.vocabulary.relations[name]
        return self._best(phrases[1:] if name in self.vocabulary.structural else phrases)

    def _best(self, phrases: Sequence[Phrase]) -> dict[int, SchemaLink]:
        found = [pair for phrase in phrases for pair in self._to(phrase).items()]
        return dict(sorted(found, key=lambda pair: pair[1].credit))

    def _to(self, phrase: Phrase) -> dict[int, SchemaLink]:
        matches = {word: self._matches(word) for word in phrase.words}
        absent = sum(not found for found in matches.values()) / max(1, len(matches))
        only_stops = all(word.is_stop for word in phrase.words)
        stop_weight = 0.0 if absent else WEIGHTS.function_word
        weight = stop_weight if only_stops else 1 - WEIGHTS.part_of_phrase * absent
        links = {
            at: SchemaLink(credit, phrase, guessed=True)
            for at, word in enumerate(self._question)
            if (credit := self._similar.get((word.text, phrase.text)))
        }
        for word in phrase.keywords if weight else ():
            links |= {at: SchemaLink(weight * credit, phrase, only_stops) for at, credit in matches[word].items()}
        return links

    def _matches(self, word: Word) -> dict[int, float]:
        own, verbs = root(word), agent_roots(word)
        return {
            at: 1.0 if other == own else WEIGHTS.agent_noun
            for at, (other, other_verbs) in enumerate(self._roots)
            if other == own or other in verbs or own in other_verbs
        }


def similarity_credits(
    question: Sequence[Word], named: Collection[int], known: Vocabulary, linker: SimilarityLinker
) -> Similar:
    """Similarity credits for the words that belong neither to a name nor to the graph's vocabulary."""
    asked = {
        word.text for at, word in enumerate(question) if is_content(word) and at not in named and not known.has(word)
    }
    return linker.credits(sorted(asked - word_list("sharing")))
