"""Scores each extension of a path by the question words that it accounts for.

Phrases nest around a name: in `the town of the painter of Ely Gate`, each edge is named further out than the one
before. So an action takes the next words to the left, to the right or both, and no word serves two actions.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product, takewhile

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.graph.planner.direction import is_owned, is_unambiguous, reads_backward
from sense_runtime.graph.planner.entity_linking import Mention
from sense_runtime.graph.planner.parse import Action, Matches, Parse, Patterns, WordMatch, WordRole
from sense_runtime.graph.planner.question_form import QuestionForm
from sense_runtime.graph.planner.schema_linking import SchemaLink, SchemaLinks
from sense_runtime.graph.planner.weights import WEIGHTS
from sense_runtime.graph.planner.word_lists import answer_type_roots, root
from sense_runtime.graph.store.model import EdgePattern


@dataclass(frozen=True)
class Scorer:
    form: QuestionForm
    links: SchemaLinks
    named: frozenset[int]
    """The positions of the names, whose words mean nothing else."""

    def start(self, mention: Mention) -> Parse:
        """The initial parse: the name, and any word beside it that only gives its type, as in `the town Ely`."""
        at = mention.span.start - 1 if mention.nodes else mention.span.stop
        link = self.links.type(mention.type).get(at)
        if link and not link.guessed and at not in self.named:
            matches, bonus = {at: WordMatch(1.0, WordRole.ORIGIN)}, WEIGHTS.apposition
        elif not mention.type and self._is_unknown(at) and (self.form.has(at - 1, "articles") or not mention.nodes):
            matches, bonus = {at: WordMatch(WEIGHTS.untyped_kind, WordRole.ORIGIN)}, 0.0
        else:
            matches, bonus = {}, 0.0
        return Parse(mention, (), matches, _widened(mention.span, matches), mention.weight + _sum(matches) + bonus)

    def extend(self, parse: Parse, pattern: EdgePattern) -> Iterator[Parse]:
        """The parses that continue along `pattern`, one for each span of words that the action could take."""
        origin = parse.patterns[-1].target_type if parse.actions else parse.mention.type
        covered = parse.covered
        for patterns in ((pattern,), (pattern, EdgePattern(pattern.label.reversed(), origin))):
            candidates = self._candidates(patterns, origin or "", covered)
            candidates = {at: match for at, match in candidates.items() if not _only_qualifies(at, match, parse)}
            lefts = [covered.start, *(at for at in candidates if at < covered.start)]
            rights = [covered.stop, *(at + 1 for at in candidates if at >= covered.stop)]
            for left, right in product(lefts, rights):
                raise_if_cancelled()
                taken = {at: match for at, match in candidates.items() if left <= at < right}
                if action := self._action(parse, patterns, taken):
                    score = parse.score + _sum(action.matches) - action.cost
                    matches = {**parse.matches, **action.matches}
                    yield Parse(parse.mention, (*parse.actions, action), matches, range(left, right), score)

    def finish(self, parse: Parse) -> Parse:
        """Add what the path earns by ending where it does."""
        form = self.form
        # `the most` may count nodes that lie beyond the ones asked for.
        ranking = parse.superlative_levels(form)
        on_focus = ranking is not None if form.superlative else parse.level_of(form.focus) == len(parse.patterns)
        score = parse.score + WEIGHTS.focus * on_focus
        known, last = self.links.vocabulary, parse.patterns[ranking[0] - 1 if ranking else -1]
        phrases = [*known.types[last.target_type or ""]]
        if not last.label.backward:
            phrases += known.relations[last.label.relation]
        marks = {root(word) for phrase in phrases if not phrase.backward for word in phrase.words}
        if form.wh_word is None or marks.isdisjoint(answer_type_roots(form.words[form.wh_word])):
            return replace(parse, score=score)
        matches = {**parse.matches, form.wh_word: WordMatch(1.0, WordRole.WH_WORD)}
        return replace(parse, matches=matches, score=score + WEIGHTS.wh_word)

    def _candidates(self, patterns: Patterns, origin: str, covered: range) -> dict[int, WordMatch]:
        """The best match of each unread word to these patterns. It is empty if they need a word that is absent."""
        form, target = self.form, patterns[-1].target_type or ""
        found: list[tuple[int, WordMatch]] = []
        if len(patterns) > 1:
            found = [(at, WordMatch(1.0, WordRole.SHARING)) for at in form.content if form.has(at, "sharing")]
            if not found:
                return {}
            origin = patterns[0].target_type or ""
        passed = 1.0 if len(patterns) > 1 else WEIGHTS.origin_type
        for links, role, weight in (
            (self.links.type(origin), WordRole.ORIGIN, passed),
            (self.links.type(target), WordRole.TARGET, 1.0),
            (self.links.relation(patterns[0].label.relation), WordRole.RELATION, 1.0),
        ):
            found += [
                (at, WordMatch(weight * link.credit, role, link.guessed))
                for at, link in links.items()
                # An unknown noun before `of` is a relation, however like a type it sounds.
                if role is WordRole.RELATION or not (link.guessed and form.has(at + 1, "ownerMarkers"))
            ]
        # `which year` wants a year, so it cannot name an edge that leads away from one.
        left_behind = self.links.type(origin).keys() - self.links.type(target).keys()
        asked = {at for at in left_behind if form.has(at - 1, "kindWhWords")}
        found = [(at, match) for at, match in found if at not in asked or match.role is not WordRole.RELATION]
        if not target:
            found += [(at, WordMatch(WEIGHTS.untyped_kind, WordRole.KIND)) for at in form.content if self._is_kind(at)]
        found.sort(key=lambda pair: pair[1].credit)
        return {at: match for at, match in found if at not in covered and at not in self.named}

    def _action(self, parse: Parse, patterns: Patterns, matches: dict[int, WordMatch]) -> Action | None:
        links = {at: link for at, link in self.links.relation(patterns[0].label.relation).items() if at in matches}
        through = any(match.role is WordRole.ORIGIN for match in matches.values())
        if len(patterns) > 1 and not ((links or through) and self._says_what_is_shared(matches)):
            return None
        if links:
            return self._named_action(parse, patterns, matches, links)
        return self._unnamed_action(parse, patterns, matches)

    def _unnamed_action(self, parse: Parse, patterns: Patterns, matches: Matches) -> Action | None:
        label, known = patterns[0].label, self.links.vocabulary
        if label.relation in known.peers:
            return None
        # A noun that cannot be checked against a type is no reason to follow another edge.
        if parse.actions and any(match.role is WordRole.KIND for match in matches.values()):
            return None
        structural = label.relation in known.structural and len(known.relations[label.relation]) == 1
        obvious = structural or (bool(parse.actions) and parse.patterns[-1].label == label.reversed())
        typed = len(patterns) > 1 or any(match.role is WordRole.TARGET for match in matches.values())
        cost = WEIGHTS.typed_edge_cost if typed else WEIGHTS.implicit_edge_cost
        return Action(patterns, matches, cost - WEIGHTS.obvious_edge_discount * obvious, inferred=not structural)

    def _named_action(
        self, parse: Parse, patterns: Patterns, matches: dict[int, WordMatch], links: dict[int, SchemaLink]
    ) -> Action | None:
        form, label, name = self.form, patterns[0].label, parse.covered
        peers = label.relation in self.links.vocabulary.peers
        head = min(links, key=lambda at: (links[at].guessed, not form.has(at - 1, "nounWhWords"), distance(at, name)))
        backward = reads_backward(form.words, name, head, links[head].phrase, shared=len(patterns) > 1)
        # Similarity cannot give a direction: a verb is as near to its converse as to itself.
        expected = not links[head].guessed and backward == label.backward
        if peers and not expected:
            return None
        # Without types, a name's edges would answer the converse question too, directly or by an implicit edge.
        turns_back = name == parse.mention.span and any(pattern.label == label.reversed() for pattern in parse.patterns)
        if (turns_back or not expected) and self._is_plainly_worded(patterns[0], name, head, links[head]):
            return None
        for at in links:
            if matches[at].role is WordRole.RELATION and self._is_repeat(at, head, links, name, peers):
                matches[at] = replace(matches[at], credit=min(WEIGHTS.repeated_relation, matches[at].credit))
                # In `the parent of the parent`, the second word can only be a second edge.
                again = peers or links[at].guessed or form.words[at].stem == form.words[head].stem
                if again and not form.has(head - 1, "nounWhWords"):
                    del matches[at]
        # The nodes reached have one noun, and `the parent of` is that noun already. Any other stands for other nodes.
        nouns = sorted((at for at in matches if matches[at].role is WordRole.KIND), key=lambda at: distance(at, name))
        for at in nouns[len(patterns) - is_owned(form.words, name, head) :]:
            del matches[at]
        # Types, where there are any, have settled the direction already.
        bonus = WEIGHTS.expected_direction if expected and not patterns[0].target_type else 0.0
        return Action(patterns, matches, WEIGHTS.named_edge_cost - bonus, inferred=False)

    def _is_plainly_worded(self, pattern: EdgePattern, name: range, at: int, link: SchemaLink) -> bool:
        """Whether an edge to an untyped node is asked for by its relation's own name, in an unambiguous direction."""
        by_own_name = not link.guessed and link.phrase == self.links.vocabulary.relations[pattern.label.relation][0]
        return by_own_name and not pattern.target_type and is_unambiguous(self.form.words, name, at, link.phrase)

    def _says_what_is_shared(self, matches: Matches) -> bool:
        """Whether there is a word such as `same`, and the action also takes the word that it goes with."""
        form = self.form
        markers = [at for at, match in matches.items() if match.role is WordRole.SHARING]
        if not markers:
            return False
        ahead = takewhile(lambda at: at not in self.named, range(max(markers) + 1, len(form.words)))
        following = next((at for at in ahead if at in form.content), None)
        return following is None or following in matches or self._is_unknown(following)

    def _is_repeat(self, at: int, head: int, links: dict[int, SchemaLink], name: range, peers: bool) -> bool:
        """Whether the word at `at` names the relation a second time, rather than going on with the phrase at `head`."""
        words = self.form.words
        same_phrase = links[at].phrase == links[head].phrase and len(links[at].phrase.keywords) > 1
        if at == head or words[at].is_stop or (same_phrase and root(words[at]) != root(words[head])):
            return False
        between = [
            other for other in range(min(at, head) + 1, max(at, head)) if other not in name and other not in self.named
        ]
        return peers or any(
            self.form.has(other, "phraseBreaks") or (other in self.form.content and other not in links)
            for other in between
            if not self.form.has(other, "sharing")
        )

    def _is_kind(self, at: int) -> bool:
        """Whether the word stands where a noun for some nodes would: `which towns`, `the towns that`."""
        form = self.form
        described = form.has(at - 1, "articles") and not form.has(at + 1, "ownerMarkers") and at not in form.focus
        return self._is_unknown(at) and (form.has(at - 1, "kindWhWords") or described)

    def _is_unknown(self, at: int) -> bool:
        form = self.form
        return at in form.content and not form.has(at, "sharing") and not self.links.vocabulary.has(form.words[at])


def distance(at: int, span: range) -> int:
    """The number of words between a position and a span that it is outside."""
    return max(span.start - at - 1, at - span.stop)


def _only_qualifies(at: int, match: WordMatch, parse: Parse) -> bool:
    """Whether a noun belongs to a relation that has been read, as `shop` does in `shop owner`."""
    following = parse.matches.get(at + 1)
    return match.role is WordRole.TARGET and following is not None and following.role is WordRole.RELATION


def _widened(span: range, matches: Matches) -> range:
    return range(min([span.start, *matches]), max([span.stop - 1, *matches]) + 1)


def _sum(matches: Matches) -> float:
    return sum(match.credit for match in matches.values())
