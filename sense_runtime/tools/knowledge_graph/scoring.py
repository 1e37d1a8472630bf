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
    wrong_way: bool


@dataclass(frozen=True)
class Reading:
    mention: Mention
    legs: tuple[Leg, ...]
    fits: tuple[LegFit, ...]
    credits: Credits
    """For every content word outside the mention."""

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
        return self.mention.weight + sum(self.credits.values()) + sum(fit.bonus for fit in self.fits)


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
        return Reading(mention, legs, fits, {at: credits.get(at, 0.0) for at in content})

    def _fit(self, mention: Mention, leg: Leg, free: Sequence[int]) -> LegFit:
        phrases = self.vocabulary.relations[leg.step.relation]
        matches = [(phrase, self._matches([phrase], free)) for phrase in phrases]
        phrase, credits = max(matches, key=lambda match: (max(match[1].values(), default=0), len(match[1])))
        of_type = self._matches(self.vocabulary.types[leg.target_type], free)
        evidence = max(credits.values(), default=0.0)
        between_peers = self.summary.relations[leg.step.relation].between_peers
        expected = False
        if evidence:
            position = max(credits, key=lambda at: (credits[at], -abs(at - mention.span.start)))
            expected = reads_backward(self.question, mention.span, position, phrase) == leg.step.backward
        if self._only_names_its_ends(leg.step.relation) and not between_peers:
            evidence = max(of_type.values(), default=0.0)
        stems = {self.question[at].stem for at in free}
        share = sum(word.stem in stems for word in phrase.words) / max(len(phrase.words), 1)
        return LegFit(
            credits=_best([of_type, *(credits for _, credits in matches)]),
            evidence=evidence,
            type_named=any(credit > WEIGHTS.similar for credit in of_type.values()),
            bonus=WEIGHTS.whole_phrase * share * (evidence > WEIGHTS.similar) + WEIGHTS.expected_direction * expected,
            wrong_way=between_peers and not expected,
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
        """The word that only says what the named thing is, as in `the town Ely`, and so says nothing of a relation."""
        before = mention.span.start - 1
        stems = {word.stem for phrase in own_type for word in phrase.telling}
        return [before] if before >= 0 and self.question[before].stem in stems else []

    def _asks_for_kind(self, at: int) -> bool:
        known = self.question[at].stem in self.vocabulary.stems
        return at > 0 and self.question[at - 1].text in listed("kindAskers") and not known

    def _only_names_its_ends(self, name: str) -> bool:
        """Whether the relation is called after its types, as most keys are. To name the far type is then to name it."""
        relation = self.summary.relations[name]
        types = [self.vocabulary.types[end] for end in (*relation.subject_types, *relation.object_types)]
        stems = {word.stem for phrases in types for phrase in phrases[:1] for word in phrase.telling}
        phrases = self.vocabulary.relations[name]
        return len(phrases) == 1 and all(word.stem in stems for word in phrases[0].telling)


def _best(found: Sequence[Credits]) -> Credits:
    return {at: max(other.get(at, 0.0) for other in found) for credits in found for at in credits}
