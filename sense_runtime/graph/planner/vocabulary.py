"""The phrases that stand for a graph's relations and node types, and their similarity to other words."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError, suggest
from sense_runtime.graph import graph_of
from sense_runtime.graph.planner.weights import WEIGHTS
from sense_runtime.graph.planner.word_lists import agent_roots, is_content, root
from sense_runtime.graph.store.model import BACKWARD, GraphSummary
from sense_runtime.models.embedding.base import Embedder
from sense_runtime.models.embedding.synonyms import SynonymMatcher
from sense_runtime.pack.model import GraphSettings
from sense_runtime.text.language import UNRELATED_QUESTIONS
from sense_runtime.text.words import Word, phrase_key, spell_out, words


@dataclass(frozen=True)
class Phrase:
    text: str
    words: tuple[Word, ...]
    keywords: tuple[Word, ...]
    """The words that a question is searched for: all but the stop words, unless there is nothing else."""
    backward: bool = False
    """Whether it reads from the relation's object to its subject."""

    @classmethod
    def of(cls, text: str, backward: bool = False) -> "Phrase":
        found = tuple(words(text))
        return cls(text, found, tuple(word for word in found if not word.is_stop) or found, backward)


class Vocabulary:
    def __init__(self, summary: GraphSummary, settings: GraphSettings) -> None:
        self.relations = {name: [Phrase.of(spell_out(name))] for name in summary.relations}
        self.types = {name: [Phrase.of(spell_out(name))] if name else [] for name in summary.types}
        for key, cues in settings.relation_cues.items():
            name = _known(key.removeprefix(BACKWARD), self.relations, "graph.relationCues", "relation")
            self.relations[name] += [Phrase.of(cue, key.startswith(BACKWARD)) for cue in cues]
        for key, labels in settings.type_labels.items():
            self.types[_known(key, self.types, "graph.typeLabels", "node type")] += map(Phrase.of, labels)
        used = [word for phrase in self.phrases() for word in phrase.words if not word.is_stop]
        self._roots = set(map(root, used))
        self._verbs = {verb for word in used for verb in agent_roots(word)}
        self.peers = {name for name, relation in summary.relations.items() if relation.between_peers}
        self.structural = {name for name in summary.relations if self._only_names_its_ends(name, summary)}
        """Relations called after their types, as most keys are. To name the far type is to name the relation."""

    def has(self, word: Word) -> bool:
        """Whether some relation, type, cue or label uses the word."""
        return root(word) in self._roots or root(word) in self._verbs or not self._roots.isdisjoint(agent_roots(word))

    def phrases(self) -> list[Phrase]:
        return [phrase for phrases in (*self.relations.values(), *self.types.values()) for phrase in phrases]

    def _only_names_its_ends(self, name: str, summary: GraphSummary) -> bool:
        relation = summary.relations[name]
        types = [self.types[end] for end in (*relation.subject_types, *relation.object_types)]
        roots = {root(word) for phrases in types for phrase in phrases[:1] for word in phrase.keywords}
        return not relation.between_peers and all(root(word) in roots for word in self.relations[name][0].keywords)


def vocabulary(stores: Stores) -> Vocabulary:
    return Vocabulary(graph_of(stores).summary, stores.settings.graph)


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


class SimilarityLinker:
    """Links a word to its nearest relation and type, by the z-score of their similarity against unrelated words."""

    def __init__(self, embedder: Embedder, known: Vocabulary) -> None:
        self._matcher = SynonymMatcher(embedder)
        self._groups = (known.relations, known.types)
        self._texts = sorted({phrase.text for phrase in known.phrases()})
        unrelated = {word.text for question in UNRELATED_QUESTIONS for word in words(question) if is_content(word)}
        baseline = self._matcher.similarities(sorted(unrelated), self._texts)
        self._baseline = dict(zip(self._texts, baseline.mean(0).tolist(), strict=True))
        self._deviation = float(baseline.std(0).mean()) + 1e-6

    def credits(self, asked: Sequence[str]) -> Mapping[tuple[str, str], float]:
        """Credits by word and phrase. Each word gets at most one phrase of a relation and one of a type."""
        found = {}
        for word, row in zip(asked, self._matcher.similarities(asked, self._texts), strict=True):
            cosines = dict(zip(self._texts, row.tolist(), strict=True))
            for group in self._groups:
                nearest = [max((cosines[p.text], p.text) for p in phrases) for phrases in group.values() if phrases]
                if nearest and (credit := self._credit(sorted(nearest, reverse=True))) >= WEIGHTS.min_similar:
                    found[word, max(nearest)[1]] = credit
        return found

    def _credit(self, nearest: Sequence[tuple[float, str]]) -> float:
        (cosine, text), *others = nearest
        if others and cosine - others[0][0] < WEIGHTS.similar_margin * self._deviation:
            return 0.0
        deviations = (cosine - self._baseline[text]) / self._deviation
        return WEIGHTS.similar * min(1.0, (deviations - WEIGHTS.similar_from) / WEIGHTS.similar_span)


def similarity_linker(stores: Stores) -> SimilarityLinker:
    return SimilarityLinker(stores.embedder, stores.derived(vocabulary))
