"""Sorts the parts of a reading by what they do, and refuses a part that stands where it cannot do that."""

from dataclasses import dataclass, field

from sense_runtime.tools.nl2sql.chart import Slot
from sense_runtime.tools.nl2sql.query import Condition, Field, Term
from sense_runtime.tools.nl2sql.sentence import Sentence
from sense_runtime.tools.nl2sql.symbols import (
    Cue,
    Filter,
    Grouping,
    Link,
    Measure,
    Mention,
    Ranking,
    Sorting,
    Subject,
    Take,
)
from sense_runtime.tools.nl2sql.vocabulary import NamedTable
from sense_runtime.tools.nl2sql.wording import word_list

PARTS: tuple[Slot, ...] = (
    *(Subject, Mention, Filter, Measure, Grouping, Ranking, Sorting, Take),
    *("distinct", "label", "everything", "wanted", "each", "sortVerb", "overall"),
)
_MODIFIERS = ("distinct", "each", "sortVerb", "overall")
NEEDS_JOIN = "it asks for rows of another table, which takes a join"
_MISPLACED = "its words do not fit together as one query"


class Refusal(Exception):
    """A reading makes no query. The message completes "The question got no query: …"."""


class BeyondScope(Refusal):
    """A reading makes sense but cannot be written, so a costlier one must not take its place."""


@dataclass
class Clauses:
    outputs: list[Term] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)
    groupings: list[Grouping] = field(default_factory=list)
    rankings: list[Ranking] = field(default_factory=list)
    sortings: list[Sorting] = field(default_factory=list)
    takes: list[Take] = field(default_factory=list)
    roles: set[str] = field(default_factory=set)
    names_rows: bool = False
    """The table's own rows are spoken of."""
    wanted: str = ""
    """What "when" or "how much" still waits for."""
    computed: bool = False
    """An output's name opens like an aggregate."""


class Reader:
    def __init__(self, sentence: Sentence, table: NamedTable, parts: tuple[Link, ...]) -> None:
        self._sentence = sentence
        self._table = table
        self._parts = parts
        self._clauses = Clauses()

    def read(self) -> Clauses:
        clauses = self._clauses
        for place, part in enumerate(self._parts):
            match part.meaning:
                case Subject():
                    self._subject(place)
                case Mention() as mention:
                    self._mention(place, mention)
                case Measure() as measure:
                    self._measure(place, measure)
                case Filter() as found:
                    self._filter(place, found)
                case Grouping() as grouping:
                    clauses.groupings.append(grouping)
                    clauses.names_rows |= not grouping.fields
                case Ranking() as ranking:
                    # "The highest price of the products" asks for a price, and not for a product.
                    _require(
                        bool(clauses.outputs or clauses.names_rows or clauses.takes) or self._qualifies_next(place)
                    )
                    clauses.rankings.append(ranking)
                case Sorting() as sorting:
                    clauses.sortings.append(sorting)
                case Take() as take:
                    _require(take.descending is not None or self._qualifies_next(place, Ranking, Cue))
                    clauses.takes.append(take)
                case Cue() as cue:
                    self._cue(place, cue)
        _require(not clauses.wanted)
        if self._sentence.words(0, 1) & word_list("personQuestions"):
            _require(bool(clauses.outputs or self._table.label))
        return clauses

    def _subject(self, place: int) -> None:
        # A second mention, as in "staff who manage staff", speaks of other rows.
        _require(not self._clauses.names_rows or not self._gap(place) & word_list("relatives"))
        # In "prices, sizes and products", the table is one more thing to list.
        gap = self._gap(place)
        if self._clauses.outputs and gap & word_list("joiners") and gap <= word_list("joiners") | word_list("articles"):
            _require(bool(self._table.label))
            self._clauses.outputs += self._table.label
        self._clauses.names_rows = True

    def _filter(self, place: int, found: Filter) -> None:
        term, following = found.conditions[-1].tests[-1].term, self._parts[place + 1 : place + 2]
        if following and isinstance(following[0].meaning, Mention) and isinstance(term, Field) and term.is_amount:
            # In "the price of 5 star rooms", the number belongs to the noun after it.
            _require(not self._qualifies_next(place))
        self._clauses.conditions += found.conditions
        self._clauses.names_rows |= found.names_rows

    def _cue(self, place: int, cue: Cue) -> None:
        if cue.role == "label":
            _require(len(self._table.label) > 1)
            self._output(place, self._table.label)
        elif cue.role == "wanted":
            _require(place == 0)
            self._clauses.wanted = cue.value
        elif cue.role == "sortVerb":
            _require(place == 0)
        self._clauses.roles.add(cue.role)

    def _mention(self, place: int, mention: Mention) -> None:
        clauses = self._clauses
        listed = self._gap(place) & word_list("joiners") and not self._is_requested(place)
        if mention.field in clauses.outputs and not listed:
            return  # "The code of the city", "the maker that made": one column, spoken of twice.
        _require(mention.field not in clauses.outputs)
        # In "weigh under 5 pounds", the column belongs to the condition, whatever the unit suggests.
        for after in self._parts[place + 1 : place + 2]:
            if isinstance(after.meaning, Filter) and after.start == self._parts[place].end:
                term = after.meaning.conditions[0].tests[0].term
                _require(term != mention.field and not (isinstance(term, Field) and term.is_amount))
        if mention.needs_join:
            self._output(place, ())
            raise BeyondScope(NEEDS_JOIN)
        clauses.computed |= mention.computed
        if clauses.wanted:
            _require(mention.field.is_time if clauses.wanted == "time" else mention.field.is_amount)
            # "How much did we earn" asks for a sum.
            clauses.computed |= clauses.wanted == "number"
            clauses.outputs.append(mention.field)
            clauses.wanted = ""
        else:
            self._output(place, (mention.field,))

    def _measure(self, place: int, measure: Measure) -> None:
        if measure.bare:
            _require(self._counts_rows(place))
        elif measure.aggregates[-1].function in ("max", "min"):
            _require(not self._qualifies_next(place))
        self._output(place, measure.aggregates)

    def _counts_rows(self, place: int) -> bool:
        """Whether a count with no object counts the table's rows: "how many red ones", "each kind and its count"."""
        if place and self._parts[place - 1].end == self._parts[place].start:
            return False  # "Order number" is a name.
        following = [part.meaning for part in self._parts[place + 1 :]]
        if not following or not isinstance(following[0], Subject | Mention | Filter | Measure | Cue):
            return bool(self._clauses.outputs or self._clauses.groupings or self._clauses.names_rows or following)
        if isinstance(following[0], Cue):
            return following[0].role in ("each", "overall")
        rest = [meaning for meaning in following if not isinstance(meaning, Filter)]
        if not isinstance(following[0], Filter) or (rest and isinstance(rest[0], Mention)):
            return False
        term = following[0].conditions[0].tests[0].term
        category = isinstance(term, Field) and term.kind in ("text", "boolean") and term not in self._table.label
        return category or self._clauses.names_rows or any(isinstance(meaning, Subject) for meaning in rest)

    def _output(self, place: int, terms: tuple[Term, ...]) -> None:
        """Take `terms` as asked for. In "products that have a discount", the column is a condition left unsaid."""
        clauses, gap = self._clauses, self._gap(place)
        before = [part.meaning for part in self._parts[:place] if not _is_modifier(part.meaning)]
        owned = bool(gap & word_list("possessives"))
        joined = bool(gap & word_list("joiners")) and not gap & word_list("relatives")
        if (
            clauses.names_rows
            and not clauses.outputs
            and not clauses.groupings
            and (joined or (owned and gap & word_list("relatives")))
        ):
            # "Products and their prices" asks for both.
            _require(bool(self._table.label))
            clauses.outputs += self._table.label
        elif not before or self._is_requested(place) or all(isinstance(meaning, Grouping) for meaning in before):
            pass
        elif clauses.outputs:
            counts = isinstance(self._parts[place].meaning, Measure)
            _require(owned or (joined and (counts or isinstance(before[-1], Mention | Measure | Cue))))
        else:
            _require(gap <= word_list("genitives"))
        clauses.outputs += terms

    def _is_requested(self, place: int) -> bool:
        """Whether a new request opens before the part: ". Show", ", what is"."""
        gap, start = self._gap(place), self._parts[place - 1].end if place else 0
        asked = gap & word_list("questionWords") and gap - word_list("glue") - word_list("light")
        return bool(asked) or any(map(self._sentence.is_request, range(start, self._parts[place].start)))

    def _gap(self, place: int) -> set[str]:
        """The words between a part and the one before it that is not a modifier."""
        start = self._parts[place].start
        while place and _is_modifier(self._parts[place - 1].meaning):
            place -= 1
            start = self._parts[place].start
        return self._sentence.words(self._parts[place - 1].end if place else 0, start)

    def _qualifies_next(self, place: int, *also: type) -> bool:
        """Whether a part stands directly before a noun, as "cheapest" does in "the cheapest red product"."""
        part, following = self._parts[place], self._parts[place + 1 :]
        if not following or following[0].start != part.end:
            return False
        meaning = following[0].meaning
        if isinstance(meaning, Filter):
            return self._qualifies_next(place + 1)
        return isinstance(meaning, (Subject, Mention, *also))


def _is_modifier(meaning: object) -> bool:
    return isinstance(meaning, Take) or (isinstance(meaning, Cue) and meaning.role in _MODIFIERS)


def _require(condition: bool) -> None:
    if not condition:
        raise Refusal(_MISPLACED)
