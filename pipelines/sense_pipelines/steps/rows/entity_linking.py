"""Entity linking from table cells to passages: matches a cell to titles and headings by IDF-weighted word overlap."""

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
_MAX_TITLES = 60
_MAX_CELL_WORDS = 30
_MAX_LINKS = 4
_MIN_STRENGTH = 0.3
# The weight of a title's word that the cell lacks: when the row or header has it, and when it is only a qualifier.
_CONTEXT_WEIGHT = 0.8
_QUALIFIER_WEIGHT = 0.7
# A title that is wholly inside a cell is named by it, however much else the cell says.
_WHOLE_TITLE_STRENGTH = 0.6
# Of the titles that claim the same words of a cell, one under this share of the best is dropped.
_RIVAL_SHARE = 0.85
# A cell in capitals that matches nothing else may be the initials of a title, if few titles have them.
_ACRONYM_STRENGTH = 0.4
_MAX_EXPANSIONS = 2


@dataclass(frozen=True, eq=False)
class Subject:
    """A run of passages under one title or heading."""

    first: int
    count: int
    stems: frozenset[str]
    short: frozenset[str]
    """The stems without a trailing qualifier in brackets or after a comma."""
    initials: str


@lru_cache(maxsize=1 << 16)
def stems_of(text: str) -> frozenset[str]:
    return frozenset(word.stem for word in words(text) if not word.is_stop)


class CellLinker:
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
        # Most cells repeat, and so do the few words of their context that occur in a candidate title.
        self._candidates = lru_cache(maxsize=1 << 16)(self._find_candidates)
        self._best = lru_cache(maxsize=1 << 16)(self._find_best)

    def __bool__(self) -> bool:
        return bool(self._subjects)

    def named_by(self, cell: str, context: frozenset[str]) -> list[tuple[Subject, float]]:
        """The subjects that a cell names, each with a strength of up to 1, the strongest first."""
        stems = stems_of(cell)
        found = self._best(stems, context & self._candidates(stems)[1])
        expansions = self._by_initials.get(cell, []) if len(cell) > 1 and not found else []
        if 0 < len(expansions) <= _MAX_EXPANSIONS:
            return [(subject, _ACRONYM_STRENGTH) for subject in expansions]
        return found

    def _find_best(self, cell: frozenset[str], context: frozenset[str]) -> list[tuple[Subject, float]]:
        scored = [(subject, self._strength(subject, cell, context)) for subject in self._candidates(cell)[0]]
        kept: list[tuple[Subject, float]] = []
        for subject, strength in sorted(scored, key=lambda pair: (-pair[1], pair[0].first, pair[0].count)):
            rivals = [best for other, best in kept if subject.stems & cell <= other.stems]
            if strength >= max(_MIN_STRENGTH, _RIVAL_SHARE * max(rivals, default=0)):
                kept.append((subject, strength))
        return kept[:_MAX_LINKS]

    def _find_candidates(self, cell: frozenset[str]) -> tuple[set[Subject], frozenset[str]]:
        """The subjects that share enough words with a cell, and the other words of their titles."""
        lists = [self._by_name.get(cell, [])[:_MAX_TITLES], *(self._by_stem.get(stem, []) for stem in cell)]
        candidates = {
            subject
            for subjects in (lists if len(cell) <= _MAX_CELL_WORDS else [])
            for subject in (subjects if len(subjects) <= _MAX_TITLES else [])
            if 2 * len(subject.stems & cell) >= min(len(cell), len(subject.short))
        }
        return candidates, frozenset().union(*(subject.stems for subject in candidates)) - cell

    def _strength(self, subject: Subject, cell: Set[str], context: Set[str]) -> float:
        def weight(stem: str) -> float:
            if stem in cell:
                return 1
            if stem in context:
                return _CONTEXT_WEIGHT
            return 0.0 if stem in subject.short else _QUALIFIER_WEIGHT

        of_title = math.fsum(self._idf(stem) * weight(stem) for stem in subject.stems) / self._total_idf(subject.stems)
        of_cell = self._total_idf(cell & subject.stems) / self._total_idf(cell)
        if subject.short <= cell:
            of_cell = max(of_cell, _WHOLE_TITLE_STRENGTH + (1 - _WHOLE_TITLE_STRENGTH) * of_cell)
        # A number is seldom a name, so all the rest of its title must be accounted for.
        return of_cell * (of_title**4 if all(map(str.isdigit, cell & subject.stems)) else math.sqrt(of_title))

    def _total_idf(self, stems: Set[str]) -> float:
        return math.fsum(map(self._idf, stems))

    def _idf(self, stem: str) -> float:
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
