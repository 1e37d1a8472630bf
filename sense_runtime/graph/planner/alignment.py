"""Aligns one step of a path with the words of a question, and gives the features of that.

Phrases nest around a name: in `the town of the painter of Ely Gate`, each step is named further out than the one
before. So a step takes the next words to the left, to the right or both, and no word serves two steps.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from sense_runtime.graph.planner.entity_linking import marked_positions
from sense_runtime.graph.planner.question_form import QuestionForm
from sense_runtime.graph.planner.vocabulary import Match, Phrase, Vocabulary, best_match
from sense_runtime.graph.planner.weights import Features
from sense_runtime.graph.planner.word_lists import answer_type, is_agent_noun, word_list
from sense_runtime.graph.store.model import EdgePattern
from sense_runtime.graph.store.reader import Graph
from sense_runtime.models.embedding.similarity import Similarity
from sense_runtime.retrieval.linear_model import Weights, linear_score

_EXAMPLES = 6
# A step takes at most this many words on either side.
_MAX_WORDS = 4
# Marks a step that goes against wording which leaves no doubt, so that no score may outweigh it.
_REFUTED = "converse_certain"
_SYNONYM_STRENGTH = 0.85


class Link(NamedTuple):
    """How a word bears on a relation or on a kind of node."""

    strength: float = 0.0
    """1 for the same word, a little less for a synonym, and otherwise the similarity of their embeddings."""
    match: Match | None = None


class WordLinks(NamedTuple):
    relation: Link
    target: Link
    origin: Link


class Alignment(NamedTuple):
    covered: range
    """The stretch of the question that has been read, with this step's words."""
    words: Mapping[int, Link]
    features: Features
    score: float
    relation: Link
    target: Link


class Aligner:
    """Works for one question, and keeps what it has worked out."""

    def __init__(
        self,
        graph: Graph,
        known: Vocabulary,
        text: str,
        form: QuestionForm,
        spans: Sequence[range],
        near: Similarity | None,
        weights: Weights,
    ) -> None:
        self.form, self.known, self.weights = form, known, weights
        self._graph, self.near = graph, near
        self.names = marked_positions(text, form.words) & form.content
        self.names -= {
            at for at in self.names if len(form.words[at].text) < 4 and known.has_synonym(form.words[at].text)
        }
        self.sharing = {at for at in range(len(form.words)) if form.has(at, "sharing")}
        # The second of the two steps that one word, such as `grandparent`, stands for.
        self._second_steps = [
            at for at in range(1, len(form.words)) if form.words[at].start == form.words[at - 1].start
        ]
        self._phrase_of, self._spans = form.phrases(spans), {*spans, form.superlative}
        self._texts = {at: word.text for at, word in enumerate(form.words) if at not in self.sharing}
        # A name's words mean nothing else, and a filler may only be matched as a word.
        guessable = {at: self._texts[at] for at in sorted((form.content | form.focus) - self.names - self.sharing)}
        if form.wh_word is not None and (wanted := answer_type(form.words[form.wh_word])):
            self._texts[form.wh_word], guessable[form.wh_word] = wanted.partition(":")[0], wanted
        self._guessable = list(guessable)
        self.named = {name: found for name, phrases in known.relations.items() if (found := self.matches(phrases))}
        """The relations that some word matches."""
        self._naming = {at for found in self.named.values() for at in found} - {form.wh_word}
        self._vectors = near.word_vectors(list(guessable.values())) if near else None
        self.to_relation, self.to_target = cache(self._to_relation), cache(self._to_target)
        self.alignments, self.links = cache(self._alignments), cache(self._word_links)
        self._prepared: set[tuple[EdgePattern, str]] = set()

    def prepare(self, steps: set[tuple[EdgePattern, str]]) -> None:
        """Embed what these steps, each with the type that it leaves, need in one batch."""
        if self.near:
            ends = [end for pattern, origin in steps - self._prepared for end in (pattern, _back(pattern, origin))]
            relations = (phrase.text for end in ends for phrase in self.known.relations[end.label.relation])
            self.near.keep(sorted({*relations, *(text for end in ends for text in self._descriptions(end))}))
            self._prepared |= steps

    def matches(self, phrases: Sequence[Phrase]) -> dict[int, Link]:
        links = {}
        for at, text in self._texts.items():
            is_stop = self.form.words[at].is_stop and at != self.form.wh_word
            if (match := best_match(text, phrases)) is None or not (match.is_exact or self.known.use_thesaurus):
                continue
            if match.is_exact and not is_stop:
                links[at] = Link(1.0, match)
            elif match.keyword.is_stop if is_stop else at not in self.names:
                links[at] = Link(_SYNONYM_STRENGTH, match._replace(is_exact=False))
        return links

    def _to_relation(self, name: str) -> dict[int, Link]:
        phrases = self.known.relations[name]
        links = self._linked(phrases, [phrase.text for phrase in phrases])
        # A word that matches one relation is less likely to be a guess at another.
        return links | {at: Link(links[at].strength / 2) for at in self._naming if at in links and not links[at].match}

    def _to_target(self, pattern: EdgePattern) -> dict[int, Link]:
        return self._linked(self.known.types[pattern.target_type or ""], self._descriptions(pattern))

    def _descriptions(self, pattern: EdgePattern) -> list[str]:
        """The type's names, and those of a few nodes, which say what they are even where they have no type."""
        examples = ", ".join(self._graph.examples(pattern, _EXAMPLES)) if self.near else ""
        return [*(phrase.text for phrase in self.known.types[pattern.target_type or ""]), *[examples] * bool(examples)]

    def _linked(self, phrases: Sequence[Phrase], texts: Sequence[str]) -> dict[int, Link]:
        near = self.near.nearest(self._vectors, texts) if self.near and self._vectors is not None else []
        guesses = {at: Link(min(value, _SYNONYM_STRENGTH)) for at, value in zip(self._guessable, near, strict=False)}
        return guesses | self.matches(phrases)

    def _word_links(self, pattern: EdgePattern, origin: str) -> dict[int, WordLinks]:
        relation, target = self.to_relation(pattern.label.relation), self.to_target(pattern)
        source, found = self.to_target(_back(pattern, origin)), {}
        is_key = pattern.label.relation in self.known.keys
        for at in sorted({*relation, *target, *source}):
            links = WordLinks(*(one.get(at, Link()) for one in (relation, target, source)))
            match = links.relation.match
            # A key's own name only repeats its types, so it is the far type that names the step.
            is_own_name = not match or match.phrase is self.known.relations[pattern.label.relation][0]
            found[at] = links._replace(relation=links.target) if is_key and is_own_name else links
        return found

    def _alignments(self, pattern: EdgePattern, origin: str, covered: range, name: range) -> list[Alignment]:
        """One for each stretch of words around `covered` that the step could take. It starts at what is at `name`."""
        links = self.links(pattern, origin)
        usable = [at for at in links if at not in covered and at not in name and at != self.form.wh_word]
        start, stop = min(covered.start, name.start), max(covered.stop, name.stop)
        lefts = [start, *[at for at in reversed(usable) if at < start][:_MAX_WORDS]]
        rights = [stop, *[at + 1 for at in usable if at >= stop][:_MAX_WORDS]]
        found = [
            self._alignment(pattern, name, range(left, right), {at: links[at] for at in usable if left <= at < right})
            for left, right in product(lefts, rights)
            if not any(left < at < right and at in usable and at - 1 in usable for at in self._second_steps)
        ]
        return [one for one in found if not one.features.get(_REFUTED)]

    def _alignment(self, pattern: EdgePattern, name: range, covered: range, links: dict[int, WordLinks]) -> Alignment:
        """One phrase may name the relation, and one where the step arrives. One beside a name may say what that is."""
        if not links:
            features = {"step": 1.0, "wordless": float(pattern.label.relation not in self.known.keys)}
            return Alignment(covered, {}, features, linear_score(features, self.weights), Link(), Link())
        phrase, is_counted = self._phrase_of, name == self.form.superlative
        is_first = name in self._spans
        beside = {phrase.get(name.stop), None if is_counted else phrase.get(self.form.before(name))} if is_first else ()
        head = max(links, key=lambda at: links[at].relation.strength)
        nouns = [at for at in links if not (is_counted and phrase[at] in beside)]
        noun = max(nouns, key=lambda at: links[at].target.strength, default=head)
        relation, target = links[head].relation, links[noun].target if nouns else Link()
        words = {}
        for at, (as_relation, as_target, as_origin) in links.items():
            roles = [as_relation] if phrase[at] == phrase[head] or as_relation.match else []
            roles += [as_target] if at in nouns and (phrase[at] == phrase[noun] or as_target.match) else []
            roles += [as_origin] if phrase[at] in beside or (is_first and as_origin.match and not is_counted) else []
            words[at] = strongest(roles)
        features = {"step": 1.0, **self._word_features(words, relation)}
        own = {phrase[at] for at, link in words.items() if at in self.form.content and link is not links[at].origin}
        features["nested"] = len(own) > 1 and any(self.form.is_owned(name, at) for at in links if phrase[at] in own)
        features |= self._relation_features(pattern, name, head, relation, words, relation is not links[head].target)
        features |= {"target_word": 1.0} if target.match else {"target_similarity": target.strength}
        value = 0.0 if _REFUTED in features else linear_score(features, self.weights)
        return Alignment(covered, words, features, value, relation, target)

    def _word_features(self, words: Mapping[int, Link], relation: Link) -> dict[str, float]:
        features = dict.fromkeys(("word", "synonym", "guess"), 0.0)
        matches = [link.match for link in words.values() if link.match]
        for at, (strength, match) in words.items():
            if at not in self.form.content:
                continue
            if not match:
                features["guess"] += strength
            elif not match.is_exact:
                features["synonym"] += 1
            else:
                features["word"] += 1
        own = [match.keyword for match in matches if relation.match and match.phrase is relation.match.phrase]
        return features | {"repeat": len(own) - len(set(own))}

    def _relation_features(
        self, pattern: EdgePattern, name: range, at: int, link: Link, words: Mapping[int, Link], has_direction: bool
    ) -> dict[str, float]:
        if not (match := link.match):
            return {"relation_similarity": link.strength}
        is_whole = {one.match.keyword for one in words.values() if one.match} >= set(match.phrase.keywords)
        features = {"relation_synonym" if not match.is_exact else "relation_word" if is_whole else "relation_part": 1.0}
        if match.backward is not None and has_direction:
            is_converse = (self.form.reads_backward(name, at) != match.backward) != pattern.label.backward
            features["converse"] = is_converse
            features["converse_plain"] = is_converse and (
                self.form.is_noun(name, at) or self.form.has(at - 1, "personWhWords")
            )
            features["converse_peers"] = (
                is_converse and self.known.summary.relations[pattern.label.relation].between_peers
            )
            if is_converse and self._is_certain(pattern, name, at, match, is_whole):
                return {_REFUTED: 1.0}
        return features

    def _is_certain(self, pattern: EdgePattern, name: range, at: int, match: Match, is_whole: bool) -> bool:
        """Whether the wording alone gives the direction. Between types that differ, the edges give it better."""
        form, word = self.form, self.form.words[at].text
        between = form.words[at + 1 : name.start] if at < name.start else form.words[name.stop : at]
        if not all(one.is_stop for one in between) or name == form.superlative:
            return False
        if self.known.summary.relations[pattern.label.relation].between_peers:
            is_role = is_agent_noun(word) or not word.endswith("s") or match.phrase.backward
            return is_role if form.is_noun(name, at) else form.is_plain_clause(name, at)
        if pattern.target_type or not (match.is_exact and is_whole):
            return False
        is_noun_phrase = match.phrase.text.split()[-1] in word_list("ownerMarkers")
        return (
            form.is_owned(name, at)
            if is_noun_phrase
            else form.is_plain_clause(name, at) and " " not in match.phrase.text
        )


def strongest(links: Iterable[Link]) -> Link:
    return max(links, key=lambda link: link.strength, default=Link())


def _back(pattern: EdgePattern, origin: str) -> EdgePattern:
    return EdgePattern(pattern.label.reversed(), origin)
