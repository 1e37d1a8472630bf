"""A bottom-up chart parser: combines neighbouring phrases into larger ones, and keeps the best few of each span."""

from collections.abc import Iterable, Iterator
from heapq import nlargest

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.sql.english.meanings import Features, Operator, Phrase
from sense_runtime.sql.english.parsing import conditions as _conditions  # noqa: F401 - registers the combinators
from sense_runtime.sql.english.parsing.grammar import GRAMMAR, Combinator, Qualified, Scope, Type, type_of
from sense_runtime.sql.english.scorer import Scorer
from sense_runtime.sql.english.sentence import REQUEST, STOP

Gap = tuple[str, ...]
"""The fillers between two phrases."""

_PER_SPAN_AND_TYPE = 10
_MAX_GAP = 4
# A phrase this far behind the best of its span and type, in log-odds, is not built on.
_MARGIN = 5.0
_BREAKS = frozenset((STOP, REQUEST, "and", ",", "but"))


class Chart:
    def __init__(self, scope: Scope, fillers: dict[int, str], scorer: Scorer) -> None:
        self._scope, self._fillers, self._scorer = scope, fillers, scorer
        self._ending: dict[int, dict[Type, list[Phrase]]] = {}

    def parse(self, linked: Iterable[Phrase]) -> list[Phrase]:
        """The linked phrases, and all that can be made of them."""
        by_end: dict[int, dict[int, list[Phrase]]] = {}
        for phrase in linked:
            scored = phrase._replace(score=self._scorer.score(phrase.features))
            by_end.setdefault(phrase.end, {}).setdefault(phrase.start, []).append(scored)
        for end, cells in sorted(by_end.items()):
            done = self._ending[end] = {}
            while cells:
                raise_if_cancelled()
                for kind, phrases in self._closed(cells.pop(start := max(cells))).items():
                    done.setdefault(kind, []).extend(phrases)
                    for made in self._with_left(start, kind, phrases):
                        cells.setdefault(made.start, []).append(made)
        return [phrase for done in self._ending.values() for phrases in done.values() for phrase in phrases]

    def _closed(self, phrases: list[Phrase]) -> dict[Type, list[Phrase]]:
        """The best phrases of one span by their type, with those that they can be promoted to."""
        best: dict[Type, dict[object, Phrase]] = {}
        while phrases:
            fresh = []
            for phrase in sorted(phrases, key=lambda one: -one.score):
                kept = best.setdefault(kind := type_of(phrase.meaning), {})
                rival = kept.get(key := (phrase.meaning, phrase.conditions))
                if (not rival or rival.score < phrase.score) and len(kept) < 2 * _PER_SPAN_AND_TYPE:
                    kept[key] = phrase
                    fresh += [
                        one for rule in GRAMMAR.combinators.get((kind,), ()) for one in self._apply(rule, [phrase])
                    ]
            phrases = fresh
        pruned = {
            kind: nlargest(_PER_SPAN_AND_TYPE, kept.values(), key=lambda one: one.score) for kind, kept in best.items()
        }
        return {kind: [one for one in kept if one.score > kept[0].score - _MARGIN] for kind, kept in pruned.items()}

    def _with_left(self, start: int, kind: Type, rights: list[Phrase]) -> Iterator[Phrase]:
        for left_kind, lefts, gap in self._before(start):
            for rule in GRAMMAR.combinators.get((left_kind, kind), ()):
                yield from (one for left in lefts for right in rights for one in self._apply(rule, [left, right], gap))
            for middle in lefts if left_kind == "connective" else ():
                for first_kind, firsts, more in self._before(middle.start):
                    for rule in GRAMMAR.combinators.get((first_kind, left_kind, kind), ()):
                        pairs = ((first, right) for first in firsts for right in rights)
                        yield from (one for a, b in pairs for one in self._apply(rule, [a, middle, b], more + gap))

    def _before(self, start: int) -> Iterator[tuple[Type, list[Phrase], Gap]]:
        gap: Gap = ()
        for end in range(start, max(start - _MAX_GAP, 0) - 1, -1):
            yield from ((kind, phrases, gap) for kind, phrases in self._ending.get(end, {}).items())
            if (filler := self._fillers.get(end - 1, STOP)) in _BREAKS:
                return
            gap = (filler, *gap)

    def _apply(self, rule: Combinator, parts: list[Phrase], gap: Gap = ()) -> Iterator[Phrase]:
        meanings = [part.meaning for part in parts]
        for made in rule.combine(self._scope, *(meanings[::-1] if rule.is_swapped else meanings)):
            meaning, conditions, notes = made if isinstance(made, Qualified) else (made, (), ())
            features = _features(rule, meanings, meaning, gap)
            yield Phrase(
                parts[0].start,
                parts[-1].end,
                meaning,
                sum((part.features for part in parts), features),
                sum((part.conditions for part in parts), ()) + conditions,
                sum((part.notes for part in parts), ()) + notes,
                sum(part.score for part in parts) + self._scorer.score(features),
            )


def _features(rule: Combinator, meanings: list[object], made: object, gap: Gap) -> Features:
    name = f"{rule.name}{'<' * rule.is_swapped}|{type(made).__name__}"
    tags = "|".join(meaning.tag for meaning in meanings)  # type: ignore[attr-defined]
    words = (f"{name}|{one.words}" for one in meanings if isinstance(one, Operator))
    between = (feature for filler in gap for feature in (f"{name}|gap {filler}", f"skip|{filler}"))
    return (name, f"{name}|{tags}", *words, *between, *[f"{name}|gap"] * bool(gap))
