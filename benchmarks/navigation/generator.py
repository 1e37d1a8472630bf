"""A seeded corpus in an invented vocabulary, modelled on a reference work.

Words are common to a domain, typical of a subject, or rare, and items borrow words from related subjects. Items refer
to one another, mostly within their subject. Whatever a task needs is in the text, in the same sentences as the ties
that no task needs, so nothing marks an item as an answer.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchmarks.navigation.corpus import Item, LinkedCorpus, Subject, wording

SEED = 7

_DOMAINS = 5
_SUBJECTS_PER_DOMAIN = 10
_ITEMS_PER_SUBJECT = 16
_ITEMS_PER_CROSSING = 4
_TERMS = 12
_STATEMENTS = 5
_CONNECTIONS = 50
# Where a word comes from: the item's subject, its domain, or a related subject.
_WORD_SHARES = (0.7, 0.2, 0.1)
# Where a reference leads: the item's subject, a related subject, or anywhere.
_REFERENCE_SHARES = (0.6, 0.3, 0.1)
# Real texts often leave their field unsaid, and shorten the names that they cite.
_NAMES_ITS_SUBJECT = 0.6
_SHORT_NAME = 0.25


@dataclass
class _Draft:
    name: str
    title: str
    subjects: tuple[Subject, ...]
    sentences: list[str] = field(default_factory=list)


class Generator:
    """Makes `corpus`, and keeps what it planted for the tasks."""

    def __init__(self, seed: int = SEED) -> None:
        self._chance = random.Random(seed)
        self._used: set[str] = set()
        self._links: list[tuple[str, str]] = []
        self._general = {self._word(): self._words() for _ in range(_DOMAINS)}
        self.terms = {
            Subject(domain, self._word()): self._words()
            for _ in range(_SUBJECTS_PER_DOMAIN)
            for domain in self._general
        }
        """Each subject's words, commonest first."""
        subjects = list(self.terms)
        # Domains take turns in that list, so a step of 7 leaves the domain and a step of 5 stays in it.
        self.crossings = [(subject, subjects[(n + 7) % len(subjects)]) for n, subject in enumerate(subjects)]
        """Pairs of subjects from different domains, with items that belong to both."""
        self._related = {
            subject: [subjects[(n + step) % len(subjects)] for step in (-10, -7, -5, 5, 7, 10)]
            for n, subject in enumerate(subjects)
        }
        self._drafts = [self._draft(subject) for subject in subjects for _ in range(_ITEMS_PER_SUBJECT)]
        self._drafts += [
            self._draft(*(pair[::-1] if n % 2 else pair)) for pair in self.crossings for n in range(_ITEMS_PER_CROSSING)
        ]
        self._members = {s: [draft for draft in self._drafts if s in draft.subjects] for s in subjects}
        self.references = {draft.title: self._refer(draft) for draft in self._drafts}
        """By item, then by the relation's place in wording.json: the item referred to."""
        self.connections = [self._connect() for _ in range(_CONNECTIONS)]
        """Pairs of items from different domains, with bridges between them."""
        self.corpus = LinkedCorpus({draft.title: self._item(draft) for draft in self._drafts}, self._links)

    def _word(self) -> str:
        """Ends in a letter that stemming leaves alone, so that two words never become one term."""
        pick = self._chance.choice
        while True:
            word = "".join(pick("bdfgklmnprstvz") + pick("aeiou") for _ in range(pick((2, 3)))) + pick("bkpvxz")
            if word not in self._used:
                self._used.add(word)
                return word

    def _words(self) -> list[str]:
        return [self._word() for _ in range(_TERMS)]

    def _term(self, subject: Subject) -> str:
        related = self.terms[self._chance.choice(self._related[subject])]
        pool = self._chance.choices([self.terms[subject], self._general[subject.domain], related], _WORD_SHARES)[0]
        return self._chance.choices(pool, [1 / rank for rank in range(1, _TERMS + 1)])[0]

    def _say(self, forms: Sequence[str], *words: str) -> str:
        return self._chance.choice(forms).format(*words)

    def _draft(self, *subjects: Subject) -> _Draft:
        name = self._word().capitalize()
        draft = _Draft(name, f"{name} {self._chance.choice(wording()['kinds'])}", subjects)
        for number in range(_STATEMENTS):
            terms = [self._term(subjects[number % len(subjects)]) for _ in range(3)]
            draft.sentences.append(self._say(wording()["statements"], *terms))
        draft.sentences.append(self._say(wording()["details"], self._word()))
        for subject in subjects:
            if self._chance.random() < _NAMES_ITS_SUBJECT:
                draft.sentences.append(self._say(wording()["fields"], subject.name))
        return draft

    def _other(self, draft: _Draft) -> _Draft:
        subject = self._chance.choice(draft.subjects)
        pools = [self._members[subject], self._members[self._chance.choice(self._related[subject])], self._drafts]
        pool = self._chance.choices(pools, _REFERENCE_SHARES)[0]
        return self._chance.choice([other for other in pool if other is not draft])

    def _mention(self, start: _Draft, end: _Draft, forms: Sequence[str]) -> None:
        name = end.name if self._chance.random() < _SHORT_NAME else f"the {end.title}"
        start.sentences.append(self._say(forms, name))
        self._links.append((start.title, end.title))

    def _tie(self, one: _Draft, other: _Draft) -> None:
        """Either names the other, or they share a rare word."""
        start, end = self._chance.sample([one, other], 2)
        if self._chance.random() < 2 / 3:
            self._mention(start, end, wording()["mentions"])
            return
        word = self._word()
        for draft in (start, end):
            draft.sentences.append(self._say(wording()["details"], word))
        self._links.append((start.title, end.title))

    def _refer(self, draft: _Draft) -> dict[int, str]:
        relations = wording()["relations"]
        chosen = self._chance.sample(range(len(relations)), self._chance.choice((1, 2)))
        ends = {relation: self._other(draft) for relation in chosen}
        for relation, end in ends.items():
            self._mention(draft, end, relations[relation]["said"])
        if self._chance.random() < 0.5:
            self._tie(draft, self._other(draft))
        return {relation: end.title for relation, end in ends.items()}

    def _connect(self) -> tuple[str, str]:
        """Three bridges, each tied to both ends: one from each end's subject, and one from anywhere."""
        while True:
            ends = self._chance.sample(self._drafts, 2)
            bridges = [self._chance.choice(self._members[end.subjects[0]]) for end in ends]
            bridges.append(self._chance.choice(self._drafts))
            first, second = ({subject.domain for subject in end.subjects} for end in ends)
            if not first & second and len({draft.title for draft in ends + bridges}) == 5:
                break
        for bridge in bridges:
            for end in ends:
                self._tie(bridge, end)
        return ends[0].title, ends[1].title

    def _item(self, draft: _Draft) -> Item:
        terms = self._term(draft.subjects[0]), self._term(draft.subjects[-1])
        self._chance.shuffle(draft.sentences)
        text = " ".join([self._say(wording()["openings"], draft.title, *terms), *draft.sentences])
        return Item(draft.title, text, draft.subjects)
