"""Where the parts of a reading stand: the words between them, and which table each seems to belong to."""

from sense_runtime.sql.english.costs import COSTS
from sense_runtime.sql.english.query import Aggregate, Field
from sense_runtime.sql.english.sentence import Sentence
from sense_runtime.sql.english.symbols import (
    Cue,
    Filter,
    Link,
    Measure,
    Mention,
    Ranking,
    Subject,
    Take,
    subject_of,
    terms_of,
)
from sense_runtime.sql.english.wording import word_list

_MODIFIERS = ("distinct", "each", "sortVerb", "overall", "both", "by")


class Layout:
    def __init__(self, sentence: Sentence, parts: tuple[Link, ...]) -> None:
        self.sentence = sentence
        self.parts = parts
        self.meanings = [part.meaning for part in parts]

    def gap(self, place: int) -> set[str]:
        """The words between a part and the one before it that is not a modifier."""
        found: set[str] = set()
        while True:
            found |= self.sentence.words(self.parts[place - 1].end if place else 0, self.parts[place].start)
            place -= 1
            if place < 0 or not is_modifier(self.meanings[place]):
                return found

    def has(self, place: int, words: str) -> bool:
        return not self.gap(place).isdisjoint(word_list(words))

    def before(self, place: int) -> list[object]:
        return [meaning for meaning in self.meanings[:place] if not is_modifier(meaning)]

    def is_requested(self, place: int) -> bool:
        """Whether a new request opens before the part: ". Show", ", what is"."""
        while place and is_modifier(self.meanings[place - 1]):
            place -= 1
        between = range(self.parts[place - 1].end if place else 0, self.parts[place].start)
        asked = self.has(place, "questionWords") and any(map(self.sentence.is_break, between))
        return asked or any(self.sentence.is_request(at) or self.sentence.is_stop(at) for at in between)

    def is_listed(self, place: int) -> bool:
        """Whether "and" or a comma adds the part to a list."""
        return self.has(place, "joiners") and (not self.has(place, "relatives") or self.has(place, "companions"))

    def follows_verb(self, place: int) -> bool:
        between = range(self.parts[place - 1].end if place else 0, self.parts[place].start)
        return any(map(self.sentence.is_relation, between))

    def touches_next(self, place: int) -> bool:
        return place + 1 < len(self.parts) and self.parts[place + 1].start == self.parts[place].end

    def qualifies_next(self, place: int, *also: type) -> bool:
        """Whether a part stands directly before a noun, as "cheapest" does in "the cheapest red product"."""
        if not self.touches_next(place):
            return False
        meaning = self.meanings[place + 1]
        return (
            self.qualifies_next(place + 1)
            if isinstance(meaning, Filter)
            else isinstance(meaning, (Subject, Mention, *also))
        )

    def opens_compound(self, place: int) -> bool:
        """Whether a noun stands directly before a table's name, as in "office locations"."""
        nouns = isinstance(self.meanings[place], Subject | Mention) and self.touches_next(place)
        return nouns and isinstance(after := self.meanings[place + 1], Subject) and not after.via

    def owns_next(self, place: int) -> bool:
        """Whether a table's name stands before its column, as in "the artist's name"."""
        following = self.meanings[place + 1 : place + 2]
        return bool(following) and _is_column(following[0]) and self.gap(place + 1) <= word_list("genitives")

    def stray_costs(self) -> dict[int, float]:
        """By the place of each part that speaks of a column, the cost of its not being of the table named nearby."""
        costs = {}
        for place, part in enumerate(self.parts):
            terms = [*terms_of(part.meaning), *(test.term for rider in part.riders for test in rider.tests)]
            tables = {term.table for term in terms if not (isinstance(term, Aggregate) and term.field is None)}
            if tables and (owners := self._owners(place)) and owners[0] not in tables:
                stated = _is_column(part.meaning) and self._owner_after(place)
                stray = COSTS.stray_column / (1 if tables.isdisjoint(owners) else 2)
                costs[place] = COSTS.other_owner if stated else stray
        return costs

    def named(self, place: int) -> str | None:
        """The table whose rows the part speaks of."""
        meaning = self.meanings[place]
        if subject := subject_of(meaning):
            return subject.table
        counted = [term.rows for term in terms_of(meaning) if isinstance(term, Aggregate) and term.rows]
        return counted[0] if counted else None

    def _owners(self, place: int) -> list[str]:
        """The tables that the part may belong to, the likeliest first."""
        meaning = self.meanings[place]
        if own := self.named(place):
            return [own]
        earlier = [table for at in range(place) if (table := self.named(at))]
        later = [table for at in range(place + 1, len(self.parts)) if (table := self.named(at))]
        if place and isinstance(self.meanings[place - 1], Subject) and self.owns_next(place - 1):
            return earlier[-1:]
        if _is_column(meaning):
            return self._owner_after(place) or [*earlier[:1], *earlier[:0:-1]] or later[:1]
        if isinstance(meaning, Filter | Ranking) and self.qualifies_next(place) and later:
            return later[:1]
        # In "the revenue of Acme in 2031", the year is that of the figure.
        timed = any(isinstance(term, Field) and term.is_time for term in terms_of(meaning))
        figures = [term.table for one in self.meanings[:place] if timed and _is_column(one) for term in terms_of(one)]
        return [*reversed(earlier)] or later[:1] or [table for table in figures[:1] if table]

    def _owner_after(self, place: int) -> list[str]:
        """In "the names and prices of the products", the table that ends the list."""
        for at in range(place + 1, len(self.parts)):
            if self.is_requested(at):
                break
            if subject := subject_of(self.meanings[at]):
                return [] if self.is_listed(at) else [subject.table]
            if not (_is_column(self.meanings[at]) or is_modifier(self.meanings[at]) or self.qualifies_next(at)):
                break
        return []


def is_modifier(meaning: object) -> bool:
    return isinstance(meaning, Take) or (isinstance(meaning, Cue) and meaning.role in _MODIFIERS)


def _is_column(meaning: object) -> bool:
    return isinstance(meaning, Mention | Measure) or (isinstance(meaning, Cue) and meaning.role == "fullName")
