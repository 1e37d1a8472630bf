"""Finds the passages that are about what a cell names, forgiving a title that says more or less than the cell."""

import math
from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

import pyarrow as pa

from sense_runtime.text.names import title_keys
from sense_runtime.text.words import words

# A word in more titles than this finds none of them, which keeps the cost of a cell constant.
_MOST_TITLES = 60
_MOST_CELL_WORDS = 30
_MOST_LINKS = 4
_WEAKEST = 0.3
# What a title's word is worth when it is not in the cell: if the row or its header has it, and if it only qualifies.
_FROM_CONTEXT = 0.8
_QUALIFIER = 0.7
# A title that is wholly inside a cell is named by it, however much else the cell says.
_WHOLE_TITLE = 0.6
# Of the titles that claim the same words of a cell, one under this share of the best is dropped.
_RIVAL_SHARE = 0.85
# A cell in capitals that matches nothing else may be the initials of a title, if few titles have them.
_INITIALS = 0.4
_MOST_SPELT_OUT = 2


@dataclass(frozen=True, eq=False)
class Subject:
    """A run of passages under one title or heading."""

    first: int
    count: int
    stems: frozenset[str]
    short: frozenset[str]
    """Without a closing bracket or comma part."""
    initials: str


@lru_cache(maxsize=1 << 16)
def stems_of(text: str) -> frozenset[str]:
    return frozenset(word.stem for word in words(text) if not word.is_stop)


class Subjects:
    def __init__(self, passages: pa.RecordBatch) -> None:
        self._subjects = list(_subjects(passages))
        self._by_stem: dict[str, list[Subject]] = defaultdict(list)
        self._by_name: dict[frozenset[str], list[Subject]] = defaultdict(list)
        self._by_initials: dict[str, list[Subject]] = defaultdict(list)
        for subject in self._subjects:
            self._by_name[subject.short].append(subject)
            self._by_initials[subject.initials].append(subject)
            for stem in subject.short:
                self._by_stem[stem].append(subject)
        # Most cells repeat, and so does the little of their context that any title has a word of.
        self._near = lru_cache(maxsize=1 << 16)(self._find_near)
        self._best = lru_cache(maxsize=1 << 16)(self._find_best)

    def __bool__(self) -> bool:
        return bool(self._subjects)

    def named_by(self, cell: str, context: frozenset[str]) -> list[tuple[Subject, float]]:
        """Each with a strength of up to 1, the strongest first."""
        stems = stems_of(cell)
        found = self._best(stems, context & self._near(stems)[1])
        spelt_out = self._by_initials.get(cell, []) if len(cell) > 1 and not found else []
        return [(subject, _INITIALS) for subject in spelt_out] if 0 < len(spelt_out) <= _MOST_SPELT_OUT else found

    def _find_best(self, cell: frozenset[str], context: frozenset[str]) -> list[tuple[Subject, float]]:
        scored = [(subject, self._strength(subject, cell, context)) for subject in self._near(cell)[0]]
        kept: list[tuple[Subject, float]] = []
        for subject, strength in sorted(scored, key=lambda pair: (-pair[1], pair[0].first, pair[0].count)):
            rivals = [best for other, best in kept if subject.stems & cell <= other.stems]
            if strength >= max(_WEAKEST, _RIVAL_SHARE * max(rivals, default=0)):
                kept.append((subject, strength))
        return kept[:_MOST_LINKS]

    def _find_near(self, cell: frozenset[str]) -> tuple[set[Subject], frozenset[str]]:
        """The subjects that share enough words with a cell, and the other words of their titles."""
        lists = [self._by_name.get(cell, [])[:_MOST_TITLES], *(self._by_stem.get(stem, []) for stem in cell)]
        near = {
            subject
            for subjects in (lists if len(cell) <= _MOST_CELL_WORDS else [])
            for subject in (subjects if len(subjects) <= _MOST_TITLES else [])
            if 2 * len(subject.stems & cell) >= min(len(cell), len(subject.short))
        }
        return near, frozenset().union(*(subject.stems for subject in near)) - cell

    def _strength(self, subject: Subject, cell: Set[str], context: Set[str]) -> float:
        def worth(stem: str) -> float:
            return 1 if stem in cell else _FROM_CONTEXT if stem in context else _QUALIFIER * (stem not in subject.short)

        of_title = math.fsum(self._rarity(stem) * worth(stem) for stem in subject.stems) / self._weight(subject.stems)
        of_cell = self._weight(cell & subject.stems) / self._weight(cell)
        if subject.short <= cell:
            of_cell = max(of_cell, _WHOLE_TITLE + (1 - _WHOLE_TITLE) * of_cell)
        # A number is seldom a name, so all the rest of its title must be accounted for.
        return of_cell * (of_title**4 if all(map(str.isdigit, cell & subject.stems)) else math.sqrt(of_title))

    def _weight(self, stems: Set[str]) -> float:
        return math.fsum(map(self._rarity, stems))

    def _rarity(self, stem: str) -> float:
        return math.log1p(len(self._subjects) / max(len(self._by_stem.get(stem, ())), 1))


def _subjects(passages: pa.RecordBatch) -> list[Subject]:
    documents, titles, sections = (passages[name].to_pylist() for name in ("document_row", "title", "section"))
    headings = [section.rpartition(" > ")[2] for section in sections]
    found = []
    for names in (titles, headings):
        for (_, name), run in groupby(range(len(names)), list(zip(documents, names, strict=True)).__getitem__):
            rows, stems = list(run), stems_of(name)
            # A heading of one word, such as Notes, is a kind of section and not a subject.
            if len(stems) > (names is headings):
                short = stems.intersection(title_keys(name)[-1].split()) or stems
                initials = "".join(word.text[0] for word in words(name) if word.stem in short).upper()
                found.append(Subject(rows[0], len(rows), stems, short, initials))
    return found
