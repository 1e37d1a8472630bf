"""The phrases that stand for a graph's relations and types, and how near in meaning other words are to them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sense_runtime.artifacts.graph.model import BACKWARD, Summary
from sense_runtime.embedding.base import Embedder, Vectors
from sense_runtime.errors import SenseError, suggest
from sense_runtime.pack.model import GraphSettings
from sense_runtime.stores import Stores
from sense_runtime.text.language import unrelated_questions
from sense_runtime.text.words import Word, phrase_key, spell_out, words
from sense_runtime.tools.knowledge_graph.weights import WEIGHTS
from sense_runtime.tools.knowledge_graph.wording import agent_roots, is_content


@dataclass(frozen=True)
class Phrase:
    text: str
    words: tuple[Word, ...]
    telling: tuple[Word, ...]
    """The words that a question is searched for: all but the stop words, unless there is nothing else."""
    backward: bool = False
    """Whether it reads from the relation's object to its subject."""

    @classmethod
    def of(cls, text: str, backward: bool = False) -> "Phrase":
        found = tuple(words(text))
        return cls(text, found, tuple(word for word in found if not word.is_stop) or found, backward)


class Vocabulary:
    def __init__(self, summary: Summary, settings: GraphSettings) -> None:
        self.relations = {name: [Phrase.of(spell_out(name))] for name in summary.relations}
        self.types = {name: [Phrase.of(spell_out(name))] if name else [] for name in summary.types}
        for key, cues in settings.relation_cues.items():
            name = _known(key.removeprefix(BACKWARD), self.relations, "graph.relationCues", "relation")
            self.relations[name] += [Phrase.of(cue, key.startswith(BACKWARD)) for cue in cues]
        for key, labels in settings.type_labels.items():
            self.types[_known(key, self.types, "graph.typeLabels", "node type")] += map(Phrase.of, labels)
        used = [word for phrase in self.phrases() for word in phrase.words if not word.is_stop]
        self._stems = {word.stem for word in used}
        self._verbs = {root for word in used for root in agent_roots(word)}

    def has(self, word: Word) -> bool:
        """Whether some relation, type, cue or label uses the word."""
        return word.stem in self._stems or word.stem in self._verbs or not self._stems.isdisjoint(agent_roots(word))

    def phrases(self) -> list[Phrase]:
        return [phrase for phrases in (*self.relations.values(), *self.types.values()) for phrase in phrases]


def vocabulary(stores: Stores) -> Vocabulary:
    return Vocabulary(stores.graph.summary, stores.settings.graph)


def resolve(name: str, known: Collection[str]) -> str | None:
    """The one known name that `name` is, forgiving case, separators and inflection where that leaves no doubt."""
    for form in (str, str.casefold, spell_out, lambda text: phrase_key(spell_out(text))):
        if len(found := [other for other in known if form(other) == form(name)]) == 1:
            return found[0]
    return None


def _known(name: str, known: Collection[str], setting: str, kind: str) -> str:
    if not (found := resolve(name, known)):
        raise SenseError(
            f"{setting} names the {kind} '{name}', which the graph lacks. {suggest(name, filter(None, known))}"
        )
    return found


class Meanings:
    """Credits a word for being much nearer to a phrase than unrelated words are."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        unrelated = {word.text for question in unrelated_questions() for word in words(question) if is_content(word)}
        self._unrelated = embedder.embed_queries(sorted(unrelated))
        # Only the graph's own phrases are kept, so questions cannot make this grow.
        self._phrases: dict[str, Vectors] = {}

    def credits(self, asked: Sequence[str], phrases: Iterable[str]) -> Mapping[tuple[str, str], float]:
        """The credit of each word for each phrase."""
        wanted = sorted(set(phrases))
        if not asked or not wanted:
            return {}
        new = [phrase for phrase in wanted if phrase not in self._phrases]
        self._phrases.update(zip(new, self._embedder.embed_queries(new), strict=True))
        vectors = np.stack([self._phrases[phrase] for phrase in wanted]).T
        chance = self._unrelated @ vectors
        deviations = (self._embedder.embed_queries(asked) @ vectors - chance.mean(0)) / (chance.std(0) + 1e-6)
        credit = WEIGHTS.similar * np.clip((deviations - WEIGHTS.similar_from) / WEIGHTS.similar_span, 0, 1)
        return {(word, phrase): float(credit[i, j]) for i, word in enumerate(asked) for j, phrase in enumerate(wanted)}


def meanings(stores: Stores) -> Meanings:
    return Meanings(stores.embedder)
