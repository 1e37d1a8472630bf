"""The phrases that stand for a graph's relations and node types, and how a word matches one."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError, suggest
from sense_runtime.graph import graph_of
from sense_runtime.graph.planner.word_lists import is_agent_noun, roots, senses, word_list
from sense_runtime.graph.store.model import BACKWARD, LITERAL, GraphSummary
from sense_runtime.pack.model import GraphSettings
from sense_runtime.text.words import Word, phrase_key, spell_out, stem, words

# A stem of this many letters is of one family with any that begins with it, as `expert` is with `expertis`.
_FAMILY_LETTERS = 6


@dataclass(frozen=True)
class Phrase:
    text: str
    keywords: tuple[Word, ...]
    """All but the stop words, unless there is nothing else."""
    backward: bool
    """Whether, read as a verb or as something that one has, it leads from the relation's object to its subject."""

    @classmethod
    def of(cls, text: str, backward: bool = False) -> "Phrase":
        found = words(text)
        turned = any(word.text in word_list("ownerMarkers") | word_list("agentMarkers") for word in found[-1:])
        return cls(text, tuple([word for word in found if not word.is_stop] or found), backward != turned)


class Match(NamedTuple):
    """A word of a question that is, or means, a word of a phrase."""

    is_exact: bool
    phrase: Phrase
    keyword: Word
    backward: bool | None
    """Whether the question's word, as a verb, leads from the relation's object. None if it has no direction."""


class Vocabulary:
    def __init__(self, summary: GraphSummary, settings: GraphSettings, use_thesaurus: bool = True) -> None:
        """The weights are also fitted without the thesaurus, so that they suit words that it lacks."""
        self.summary, self.use_thesaurus = summary, use_thesaurus
        self.relations = {name: _phrases(name, summary.relation_synonyms.get(name, ())) for name in summary.relations}
        self.types = {name: _phrases(name, summary.type_synonyms.get(name, ())) for name in summary.types}
        self.types |= {"": [], LITERAL: []}
        self.keys = {name for name in summary.relations if self._only_names_its_ends(name)}
        """Relations called after their types, as most keys are. To name the far type is to name the relation."""
        for key, cues in settings.relation_cues.items():
            name = _known(key.removeprefix(BACKWARD), self.relations, "graph.relationCues", "relation")
            self.relations[name] += [Phrase.of(cue, key.startswith(BACKWARD)) for cue in cues]
        for key, labels in settings.type_labels.items():
            self.types[_known(key, self.types, "graph.typeLabels", "node type")] += map(Phrase.of, labels)
        keywords = {word.text for phrase in self.phrases() for word in phrase.keywords if not word.is_stop}
        self._roots = {root for text in keywords for root in roots(text)}
        self._senses = {group for text in keywords for group in senses(text)}

    def has(self, text: str) -> bool:
        """Whether some relation, type, cue or label uses the word."""
        return not self._roots.isdisjoint(roots(text))

    def has_synonym(self, text: str) -> bool:
        return self.use_thesaurus and not self._senses.isdisjoint(senses(text))

    def phrases(self) -> list[Phrase]:
        return [phrase for phrases in (*self.relations.values(), *self.types.values()) for phrase in phrases]

    def _only_names_its_ends(self, name: str) -> bool:
        relation = self.summary.relations[name]
        ends = [phrase for end in (*relation.subject_types, *relation.object_types) for phrase in self.types[end][:1]]
        stems = {word.stem for phrase in ends for word in phrase.keywords}
        return not relation.between_peers and all(word.stem in stems for word in self.relations[name][0].keywords)


def vocabulary(stores: Stores) -> Vocabulary:
    return Vocabulary(graph_of(stores).summary, stores.settings.graph)


def best_match(text: str, phrases: Sequence[Phrase]) -> Match | None:
    """The exact match with the shortest phrase or, failing any, such a match through the thesaurus."""
    found = (_match(text, phrase, keyword) for phrase in phrases for keyword in phrase.keywords)
    return min(filter(None, found), key=lambda one: (not one.is_exact, len(one.phrase.keywords)), default=None)


def _match(text: str, phrase: Phrase, keyword: Word) -> Match | None:
    if (related := _relation_between(text, keyword.text)) is None:
        return None
    is_exact, is_converse = related
    backward = None if is_converse is None else is_converse ^ phrase.backward ^ is_agent_noun(keyword.text)
    return Match(is_exact, phrase, keyword, backward)


@lru_cache(maxsize=1 << 16)
def _relation_between(text: str, other: str) -> tuple[bool, bool | None] | None:
    """Whether two related words are forms of one, and whether they are converses."""
    own, others = senses(text), senses(other)
    shared = [(sign, others[group]) for group, sign in own.items() if group in others]
    short, long = sorted((stem(text), stem(other)), key=len)
    if not roots(text).isdisjoint(roots(other)) or (len(short) >= _FAMILY_LETTERS and long.startswith(short)):
        return True, None if shared and all(sign is None for sign, _ in shared) else False
    if not shared:
        return None
    signs = {None if sign is None else sign != other_sign for sign, other_sign in shared}
    return False, signs.pop() if len(signs) == 1 else None


def resolve(name: str, known: Collection[str]) -> str | None:
    """The one known name that `name` is, forgiving case, separators and inflection where that leaves no doubt."""
    for form in (str, str.casefold, spell_out, lambda text: phrase_key(spell_out(text))):
        if len(found := [other for other in known if form(other) == form(name)]) == 1:
            return found[0]
    return None


def _phrases(name: str, synonyms: Iterable[str]) -> list[Phrase]:
    return [Phrase.of(spell_out(text)) for text in (name, *synonyms)]


def _known(name: str, known: Collection[str], setting: str, kind: str) -> str:
    if not (found := resolve(name, known)):
        raise SenseError(
            f"{setting} names the {kind} '{name}', which the graph lacks. {suggest(name, filter(None, known))}"
        )
    return found
