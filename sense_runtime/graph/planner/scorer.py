"""Scores one more move of a path by the words that it accounts for.

Phrases nest around a name: in `the town of the painter of Ely Gate`, each step is named further out than the one
before. So a move takes the next stretch of words to the left, to the right or both, and no word serves two moves.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product, takewhile

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.graph.planner.direction import is_owned, leaves_no_doubt, reads_backward
from sense_runtime.graph.planner.entity_linking import Mention
from sense_runtime.graph.planner.parse import Claim, Claims, Move, Reading, Role
from sense_runtime.graph.planner.question_form import Form
from sense_runtime.graph.planner.schema_linking import Link, Links
from sense_runtime.graph.planner.weights import WEIGHTS
from sense_runtime.graph.planner.word_lists import asks_for, root
from sense_runtime.graph.store.model import EdgePattern


@dataclass(frozen=True)
class Scorer:
    form: Form
    links: Links
    named: frozenset[int]
    """The positions of the names, whose words mean nothing else."""

    def start(self, mention: Mention) -> Reading:
        """The name, with any word beside it that only says what it is: `the town Ely`, `the most towns`."""
        at = mention.span.start - 1 if mention.nodes else mention.span.stop
        link = self.links.type(mention.type).get(at)
        if link and not link.guessed and at not in self.named:
            claims, bonus = {at: Claim(1.0, Role.ORIGIN)}, WEIGHTS.titled
        elif not mention.type and self._is_unknown(at) and (self.form.has(at - 1, "articles") or not mention.nodes):
            claims, bonus = {at: Claim(WEIGHTS.untyped_kind, Role.ORIGIN)}, 0.0
        else:
            claims, bonus = {}, 0.0
        return Reading(mention, (), claims, _widened(mention.span, claims), mention.weight + _sum(claims) + bonus)

    def extend(self, reading: Reading, leg: EdgePattern) -> Iterator[Reading]:
        """The ways to go on along `leg`, one for each stretch of words that the move could take."""
        origin = reading.legs[-1].target_type if reading.moves else reading.mention.type
        covered = reading.covered
        for legs in ((leg,), (leg, EdgePattern(leg.step.reversed(), origin))):
            offered = self._offered(legs, origin or "", covered)
            offered = {at: claim for at, claim in offered.items() if not _only_qualifies(at, claim, reading)}
            lefts = [covered.start, *(at for at in offered if at < covered.start)]
            rights = [covered.stop, *(at + 1 for at in offered if at >= covered.stop)]
            for left, right in product(lefts, rights):
                raise_if_cancelled()
                taken = {at: claim for at, claim in offered.items() if left <= at < right}
                if move := self._move(reading, legs, taken):
                    score = reading.score + _sum(move.claims) - move.cost
                    claims = {**reading.claims, **move.claims}
                    yield Reading(reading.mention, (*reading.moves, move), claims, range(left, right), score)

    def finish(self, reading: Reading) -> Reading:
        """Add what the path earns by ending where it does."""
        form = self.form
        # `the most` may count nodes that lie beyond the ones asked for.
        tally = reading.tally_levels(form)
        on_focus = tally is not None if form.most else reading.level_of(form.focus) == len(reading.legs)
        score = reading.score + WEIGHTS.focus * on_focus
        known, last = self.links.vocabulary, reading.legs[tally[0] - 1 if tally else -1]
        phrases = known.types[last.target_type or ""] + known.relations[last.step.relation] * (not last.step.backward)
        marks = {root(word) for phrase in phrases if not phrase.backward for word in phrase.words}
        if form.asker is None or marks.isdisjoint(asks_for(form.words[form.asker])):
            return replace(reading, score=score)
        claims = {**reading.claims, form.asker: Claim(1.0, Role.ASKER)}
        return replace(reading, claims=claims, score=score + WEIGHTS.asker)

    def _offered(self, legs: tuple[EdgePattern, ...], origin: str, covered: range) -> dict[int, Claim]:
        """The best that these legs can make of each word not read yet. Empty if they need a word that is absent."""
        form, target = self.form, legs[-1].target_type or ""
        found: list[tuple[int, Claim]] = []
        if len(legs) > 1:
            found = [(at, Claim(1.0, Role.SHARING)) for at in form.content if form.has(at, "sharing")]
            if not found:
                return {}
            origin = legs[0].target_type or ""
        passed = 1.0 if len(legs) > 1 else WEIGHTS.origin_type
        for links, role, worth in (
            (self.links.type(origin), Role.ORIGIN, passed),
            (self.links.type(target), Role.TARGET, 1.0),
            (self.links.relation(legs[0].step.relation), Role.RELATION, 1.0),
        ):
            found += [
                (at, Claim(worth * link.credit, role, link.guessed))
                for at, link in links.items()
                # An unknown noun before `of` is a relation, however like a type it sounds.
                if role is Role.RELATION or not (link.guessed and form.has(at + 1, "ownerMarkers"))
            ]
        # `which year` wants a year, so it cannot be the word for a step away from one.
        left_behind = self.links.type(origin).keys() - self.links.type(target).keys()
        asked = {at for at in left_behind if form.has(at - 1, "kindAskers")}
        found = [(at, claim) for at, claim in found if at not in asked or claim.role is not Role.RELATION]
        if not target:
            found += [(at, Claim(WEIGHTS.untyped_kind, Role.KIND)) for at in form.content if self._is_kind(at)]
        found.sort(key=lambda pair: pair[1].credit)
        return {at: claim for at, claim in found if at not in covered and at not in self.named}

    def _move(self, reading: Reading, legs: tuple[EdgePattern, ...], claims: dict[int, Claim]) -> Move | None:
        links = {at: link for at, link in self.links.relation(legs[0].step.relation).items() if at in claims}
        through = any(claim.role is Role.ORIGIN for claim in claims.values())
        if len(legs) > 1 and not ((links or through) and self._says_what_is_shared(claims)):
            return None
        return self._named_move(reading, legs, claims, links) if links else self._unnamed_move(reading, legs, claims)

    def _unnamed_move(self, reading: Reading, legs: tuple[EdgePattern, ...], claims: Claims) -> Move | None:
        step, known = legs[0].step, self.links.vocabulary
        if step.relation in known.peers:
            return None
        # A noun that cannot be checked against a type is no reason to go a step further.
        if reading.moves and any(claim.role is Role.KIND for claim in claims.values()):
            return None
        structural = step.relation in known.structural and len(known.relations[step.relation]) == 1
        obvious = structural or (bool(reading.moves) and reading.legs[-1].step == step.reversed())
        typed = len(legs) > 1 or any(claim.role is Role.TARGET for claim in claims.values())
        cost = (WEIGHTS.typed_step if typed else WEIGHTS.silent_step) - WEIGHTS.obvious_step * obvious
        return Move(legs, claims, cost, inferred=not structural)

    def _named_move(
        self, reading: Reading, legs: tuple[EdgePattern, ...], claims: dict[int, Claim], links: dict[int, Link]
    ) -> Move | None:
        form, step, name = self.form, legs[0].step, reading.covered
        peers = step.relation in self.links.vocabulary.peers
        head = min(links, key=lambda at: (links[at].guessed, not form.has(at - 1, "nounAskers"), distance(at, name)))
        backward = reads_backward(form.words, name, head, links[head].phrase, shared=len(legs) > 1)
        # Similarity cannot give a direction: a verb is as near to its converse as to itself.
        expected = not links[head].guessed and backward == step.backward
        if peers and not expected:
            return None
        # Without types, a name's edges would answer the converse question too, at once or by way of a silent step.
        turns_back = name == reading.mention.span and any(leg.step == step.reversed() for leg in reading.legs)
        if (turns_back or not expected) and self._is_plainly_worded(legs[0], name, head, links[head]):
            return None
        for at in links:
            if claims[at].role is Role.RELATION and self._echoes(at, head, links, name, peers):
                claims[at] = replace(claims[at], credit=min(WEIGHTS.echo, claims[at].credit))
                # In `the parent of the parent`, the second word can only be a second step.
                again = peers or links[at].guessed or form.words[at].stem == form.words[head].stem
                if again and not form.has(head - 1, "nounAskers"):
                    del claims[at]
        # The nodes reached have one noun, and `the parent of` is that noun already. Any other stands for other nodes.
        nouns = sorted((at for at in claims if claims[at].role is Role.KIND), key=lambda at: distance(at, name))
        for at in nouns[len(legs) - is_owned(form.words, name, head) :]:
            del claims[at]
        # Types, where there are any, have settled the direction already.
        bonus = WEIGHTS.expected_direction * (expected and not legs[0].target_type)
        return Move(legs, claims, WEIGHTS.named_step - bonus, inferred=False)

    def _is_plainly_worded(self, leg: EdgePattern, name: range, at: int, link: Link) -> bool:
        """Whether a step to an untyped end is asked for by its relation's own name, in a form with one direction."""
        by_own_name = not link.guessed and link.phrase == self.links.vocabulary.relations[leg.step.relation][0]
        return by_own_name and not leg.target_type and leaves_no_doubt(self.form.words, name, at, link.phrase)

    def _says_what_is_shared(self, claims: Claims) -> bool:
        """Whether there is a word such as `same`, and the move also takes the word that it goes with."""
        form = self.form
        markers = [at for at, claim in claims.items() if claim.role is Role.SHARING]
        if not markers:
            return False
        ahead = takewhile(lambda at: at not in self.named, range(max(markers) + 1, len(form.words)))
        following = next((at for at in ahead if at in form.content), None)
        return following is None or following in claims or self._is_unknown(following)

    def _echoes(self, at: int, head: int, links: dict[int, Link], name: range, peers: bool) -> bool:
        """Whether the word at `at` names the relation a second time, rather than going on with the phrase at `head`."""
        words = self.form.words
        same_phrase = links[at].phrase == links[head].phrase and len(links[at].phrase.telling) > 1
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
        return self._is_unknown(at) and (form.has(at - 1, "kindAskers") or described)

    def _is_unknown(self, at: int) -> bool:
        form = self.form
        return at in form.content and not form.has(at, "sharing") and not self.links.vocabulary.has(form.words[at])


def distance(at: int, span: range) -> int:
    """The number of words between a position and a span that it is outside."""
    return max(span.start - at - 1, at - span.stop)


def _only_qualifies(at: int, claim: Claim, reading: Reading) -> bool:
    """Whether a noun belongs to a relation that has been read, as `shop` does in `shop owner`."""
    following = reading.claims.get(at + 1)
    return claim.role is Role.TARGET and following is not None and following.role is Role.RELATION


def _widened(span: range, claims: Claims) -> range:
    return range(min([span.start, *claims]), max([span.stop - 1, *claims]) + 1)


def _sum(claims: Claims) -> float:
    return sum(claim.credit for claim in claims.values())
