"""Scores a path that leaves a named entity by how much of the question it explains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sense_runtime.artifacts.graph.model import Step, Summary
from sense_runtime.text.words import Word
from sense_runtime.tools.knowledge_graph.direction import reads_backward
from sense_runtime.tools.knowledge_graph.mentions import Mention
from sense_runtime.tools.knowledge_graph.vocabulary import Phrase, Vocabulary
from sense_runtime.tools.knowledge_graph.weights import WEIGHTS
from sense_runtime.tools.knowledge_graph.wording import agent_roots, is_content, listed

Credits = dict[int, float]
"""By position in the question: how well that word is explained, from 0 to 1."""


@dataclass(frozen=True)
class Leg:
    step: Step
    target_type: str


@dataclass(frozen=True)
class LegFit:
    credits: Credits
    evidence: float
    """The best credit that the relation itself earned."""
    type_named: bool
    bonus: float
    right_way: bool
    """False for a relation between peers, unless the wording says to follow it in this direction."""


@dataclass(frozen=True)
class Reading:
    mention: Mention
    legs: tuple[Leg, ...]
    fits: tuple[LegFit, ...]
    credits: Credits
    """For every content word outside the mention."""
    bonus: float

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(leg.step for leg in self.legs)

    @property
    def answer_type(self) -> str | None:
        """The only type that answers may have, if the question names one."""
        return self.legs[-1].target_type if self.fits[-1].type_named else None

    @property
    def coverage(self) -> float:
        return sum(self.credits.values()) / len(self.credits) if self.credits else 1.0

    @property
    def score(self) -> float:
        return self.mention.weight + sum(self.credits.values()) + self.bonus


@dataclass(frozen=True)
class Scorer:
    question: Sequence[Word]
    summary: Summary
    vocabulary: Vocabulary
    similar: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """Credits by meaning, for a word and a phrase. Without them only words count."""

    def read(self, mention: Mention, legs: tuple[Leg, ...]) -> Reading:
        own_type = self.vocabulary.types[mention.nodes[0].type]
        title = self._title(mention, own_type)
        free = [at for at in range(len(self.question)) if at not in mention.span and at not in title]
        fits = tuple(self._fit(mention, leg, free) for leg in legs)
        found = [dict.fromkeys(title, 1.0), self._matches(own_type, free), *(fit.credits for fit in fits)]
        if not legs[-1].target_type:
            found.append({at: WEIGHTS.untyped_kind for at in free if self._asks_for_kind(at)})
        credits = _best(found)
        content = [at for at in (*free, *title) if is_content(self.question[at])]
        bonus = WEIGHTS.titled * bool(own_type and title) + sum(fit.bonus for fit in fits)
        return Reading(mention, legs, fits, {at: credits.get(at, 0.0) for at in content}, bonus)

    def _fit(self, mention: Mention, leg: Leg, free: Sequence[int]) -> LegFit:
        phrases = self.vocabulary.relations[leg.step.relation]
        matches = [(phrase, self._matches([phrase], free)) for phrase in phrases]
        phrase, credits = max(matches, key=lambda match: (_strongest(match[1]), len(match[1])))
        of_type = self._matches(self.vocabulary.types[leg.target_type], free)
        by_words, bonus, expected = _strongest(credits) > WEIGHTS.similar, 0.0, False
        # Similarity cannot give a direction: a verb is as near to its converse as to itself.
        if by_words:
            position = max(credits, key=lambda at: (credits[at], -abs(at - mention.span.start)))
            expected = reads_backward(self.question, mention.span, position, phrase) == leg.step.backward
            stems = {self.question[at].stem for at in free}
            share = sum(word.stem in stems for word in phrase.words) / len(phrase.words)
            bonus = WEIGHTS.whole_phrase * share + WEIGHTS.expected_direction * expected
        between_peers = self.summary.relations[leg.step.relation].between_peers
        by_type = not between_peers and self._only_names_its_ends(leg.step.relation)
        return LegFit(
            credits=_best([of_type, *(credits for _, credits in matches)]),
            evidence=_strongest(of_type if by_type else credits),
            type_named=_strongest(of_type) > WEIGHTS.similar,
            bonus=0.0 if by_type else bonus,
            right_way=expected or not between_peers,
        )

    def _matches(self, phrases: Sequence[Phrase], positions: Sequence[int]) -> Credits:
        credits = {at: max((self._credit(self.question[at], p) for p in phrases), default=0.0) for at in positions}
        return {at: credit for at, credit in credits.items() if credit}

    def _credit(self, word: Word, phrase: Phrase) -> float:
        if any(word.stem == other.stem for other in phrase.telling):
            return 1.0
        if any(word.stem in agent_roots(other) or other.stem in agent_roots(word) for other in phrase.telling):
            return WEIGHTS.doer
        return self.similar.get((word.text, phrase.text), 0.0)

    def _title(self, mention: Mention, own_type: Sequence[Phrase]) -> list[int]:
        """The words that only say what the named thing is, and so say nothing of a relation.

        They are `town` in `the town Ely` and in `what kind of town is Ely`.
        """
        before = mention.span.start - 1
        stems = {word.stem for phrase in own_type for word in phrase.telling}
        title = [before] if before >= 0 and self.question[before].stem in stems else []
        if not own_type:
            nouns = [at for at in range(before + 1) if self._follows(at, "kindNouns", "ownerMarkers")]
            nouns += [before] * self._follows(before, "articles")
            title += [at for at in nouns if not self.vocabulary.has(self.question[at])]
        return title

    def _asks_for_kind(self, at: int) -> bool:
        word = self.question[at]
        is_free = not self.vocabulary.has(word) and word.text not in listed("kindNouns")
        return is_free and self._follows(at, "kindAskers")

    def _follows(self, at: int, *lists: str) -> bool:
        """Whether the words before `at` are one from each of these wording lists."""
        first = at - len(lists)
        return first >= 0 and all(self.question[first + n].text in listed(name) for n, name in enumerate(lists))

    def _only_names_its_ends(self, name: str) -> bool:
        """Whether the relation is called after its types, as most keys are. To name the far type is then to name it."""
        relation = self.summary.relations[name]
        types = [self.vocabulary.types[end] for end in (*relation.subject_types, *relation.object_types)]
        stems = {word.stem for phrases in types for phrase in phrases[:1] for word in phrase.telling}
        phrases = self.vocabulary.relations[name]
        return len(phrases) == 1 and all(word.stem in stems for word in phrases[0].telling)


def _strongest(credits: Credits) -> float:
    return max(credits.values(), default=0.0)


def _best(found: Sequence[Credits]) -> Credits:
    return {at: max(other.get(at, 0.0) for other in found) for credits in found for at in credits}
