"""Sorts the parts of a reading into clauses, and refuses a part that stands where it cannot do its job."""

from dataclasses import replace

from sense_runtime.sql.english.chart import Slot
from sense_runtime.sql.english.clauses import BeyondScope, Clauses, Related, require
from sense_runtime.sql.english.layout import Layout
from sense_runtime.sql.english.query import Aggregate, Field, Query, Term
from sense_runtime.sql.english.scope import Scope
from sense_runtime.sql.english.symbols import (
    Cue,
    Filter,
    Grouping,
    Measure,
    Mention,
    Ranking,
    Sorting,
    Subject,
    Take,
    subject_of,
    tables_of,
    terms_of,
)
from sense_runtime.sql.english.wording import stem_list, word_list

PARTS: tuple[Slot, ...] = (
    *(Subject, Mention, Filter, Measure, Grouping, Ranking, Sorting, Take),
    *("distinct", "fullName", "everything", "wanted", "each", "sortVerb", "overall", "both", "by", "not", "without"),
)


class Reader:
    def __init__(self, layout: Layout, scope: Scope) -> None:
        self._layout = layout
        self._scope = scope
        self._clauses = Clauses()
        self._open = self._clauses.present

    def read(self) -> Clauses:
        clauses = self._clauses
        for place, meaning in enumerate(self._layout.meanings):
            self._relate(place)
            match meaning:
                case Subject():
                    self._subject(place, meaning)
                case Mention():
                    self._mention(place, meaning)
                case Measure():
                    self._measure(place, meaning)
                case Filter():
                    self._filter(place, meaning)
                case Grouping():
                    clauses.groupings.append(meaning)
                case Ranking():
                    self._ranking(place, meaning)
                case Sorting():
                    clauses.sortings.append(meaning)
                case Take():
                    require(meaning.descending is not None or self._layout.qualifies_next(place, Ranking, Cue))
                    clauses.takes.append(meaning)
                case Cue():
                    self._cue(place, meaning)
        # "When was the last order" asks for the date by which it is the last.
        ranked = [one.term for one in clauses.rankings if isinstance(one.term, Field) and one.term.is_time]
        if clauses.wanted == "time" and ranked and not clauses.outputs:
            clauses.outputs, clauses.wanted = [ranked[0]], ""
        require(not clauses.wanted and clauses.present.tables)
        if self._layout.sentence.tokens[0].text in word_list("personQuestions") and not clauses.subjects:
            require(not any(isinstance(one, Field) and (one.is_time or one.is_amount) for one in clauses.outputs[:1]))
        require(clauses.absent is None or len(set(clauses.absent.tables)) > 1)
        return clauses

    def _relate(self, place: int) -> None:
        """Note the part's tables and conditions, among those that must be there or those that must not."""
        part, clauses = self._layout.parts[place], self._clauses
        tables = tables_of(part)
        if self._open is clauses.absent:
            goes_on = isinstance(part.meaning, Subject | Filter | Cue) and set(tables) != {self._open.tables[0]}
            if not goes_on or self._layout.is_requested(place) or self._layout.has(place, "contrasts"):
                require(len(self._open.tables) > 1)
                self._open = clauses.present
            else:
                require(not self._layout.has(place, "joiners"), "it is unclear how far its 'not' reaches")
        self._open.tables += tables
        self._open.conditions += part.riders
        if (subject := subject_of(part.meaning)) and subject.via:
            self._open.keys.add(subject.via)

    def _subject(self, place: int, subject: Subject) -> None:
        layout, clauses = self._layout, self._clauses
        if self._open is clauses.absent:
            return
        repeated = subject.table in clauses.subjects
        # A second mention, as in "staff who manage staff", speaks of other rows.
        if repeated and clauses.subjects[-1] == subject.table and not layout.is_listed(place):
            related = layout.has(place, "relatives") or layout.follows_verb(place)
            require(not related or layout.owns_next(place) or subject.via)
        # In "prices, sizes and products", the table is one more thing to list.
        listed = layout.is_listed(place) and layout.gap(place).isdisjoint(word_list("prepositions"))
        plain = not layout.parts[place].riders and not layout.owns_next(place) and not repeated
        if listed and place and not layout.has(place, "possessives") and not layout.owns_next(place):
            # "The phones of customers and staff" asks for two lists, one after the other.
            require(
                not layout.named(place - 1) or layout.has(place, "commas"), "it asks for rows of two tables at once"
            )
        asked = clauses.outputs or (clauses.subjects and layout.has(place, "possessives"))
        if (
            plain
            and listed
            and asked
            and (layout.has(place, "possessives") or not isinstance(layout.before(place)[-1], Filter))
        ):
            self._output(place, self._name_of(subject.table))
        elif plain and clauses.groupings and not clauses.outputs and layout.is_requested(place):
            clauses.outputs += self._name_of(subject.table)
        clauses.subjects.append(subject.table)

    def _name_of(self, table: str) -> tuple[Field, ...]:
        name = self._scope[table].label or self._scope[table].identity
        require(name)
        return name

    def _filter(self, place: int, found: Filter) -> None:
        layout, clauses = self._layout, self._clauses
        test, following = found.conditions[-1].tests[-1], layout.meanings[place + 1 :]
        if following and isinstance(following[0], Mention) and isinstance(test.term, Field) and test.term.is_amount:
            # In "the price of 5 star rooms", the number belongs to the noun after it.
            require(not layout.qualifies_next(place))
        # A question that opens with "how many" asks for the count, and sets no condition on it.
        require(place or not isinstance(test.term, Aggregate))
        opening = layout.sentence.tokens[layout.parts[place].start].text
        # "No remote staff" denies that there are such rows, and does not ask for the others.
        require(opening not in word_list("denials") or not layout.qualifies_next(place))
        apart = layout.follows_verb(place) or layout.has(place, "prepositions") or opening in word_list("agents")
        if apart and place and layout.named(place - 1) == test.term.table and not self._names_column(place):
            # In "staff who report to Ann" and "songs by Ann", the name is that of another row.
            require(test.term not in self._scope[test.term.table].label, "it relates rows of one table to one another")
        if isinstance(test.against, Query) and test.operator != "in":
            for at in range(place + 1, len(layout.parts)):
                if layout.has(at, "joiners") or layout.is_requested(at):
                    break
                if layout.parts[at].riders or isinstance(layout.meanings[at], Filter | Grouping):
                    raise BeyondScope("it is unclear which rows the figure that it compares with is taken over")
        # In "which ferns are tall", a category stands for its rows.
        category = not place and following and self._is_category(test.term) and not layout.has(place, "prepositions")
        if found.names_rows or (
            category and not any(isinstance(one, Subject | Mention | Measure) for one in following)
        ):
            clauses.subjects.append(test.term.table)
        self._open.conditions += found.conditions

    def _names_column(self, place: int) -> bool:
        part = self._layout.parts[place]
        stems = {token.stem for token in self._layout.sentence.tokens[part.start : part.end]}
        terms = [term for term in terms_of(part.meaning) if isinstance(term, Field)]
        return any(stems & (self._scope.column(term).stems | stem_list("labelWords")) for term in terms)

    def _is_category(self, term: Term) -> bool:
        named = isinstance(term, Field) and term.kind in ("text", "boolean")
        return named and term not in self._scope[term.table].label

    def _ranking(self, place: int, ranking: Ranking) -> None:
        layout, clauses = self._layout, self._clauses
        # In "the price of the cheapest product", the price is asked for.
        part = layout.parts[place]
        inside = layout.sentence.words(part.start, part.end)
        last = (
            part.end == len(layout.sentence) or layout.sentence.is_break(part.end) or layout.sentence.is_glue(part.end)
        )
        require(not ranking.trailing or (last and inside.isdisjoint(word_list("prepositions"))))
        # In "the highest rates", the superlative is that of the rates, whatever else it could imply.
        if layout.touches_next(place) and isinstance(after := layout.meanings[place + 1], Mention):
            require(not after.field.is_amount or inside.isdisjoint(word_list("plainExtremes")))
        # "The highest price of the products" asks for a price, and not for a product.
        if ranking.count and len(layout.parts) == 1 and isinstance(ranking.term, Field):
            clauses.outputs.append(ranking.term)
        elif not (clauses.outputs or clauses.subjects or clauses.takes or layout.qualifies_next(place)):
            following = layout.meanings[place + 1 :]
            require(layout.touches_next(place) and isinstance(following[0], Filter) and layout.parts[place].cost)
            require(self._is_category(term := terms_of(following[0])[0]))
            clauses.subjects.append(term.table)
        # In "the staff of the project with the most hours", the hours are one project's.
        if len(set(clauses.subjects)) > 1 and clauses.subjects[-1] == ranking.term.table:
            ranking = replace(ranking, adds_up=False)
        clauses.rankings.append(ranking)

    def _cue(self, place: int, cue: Cue) -> None:
        clauses = self._clauses
        if cue.role == "fullName" and cue.field:
            self._output(place, self._scope[cue.field.table].label)
        elif cue.role == "wanted":
            require(place == 0)
            clauses.wanted = cue.value
        elif cue.role == "everything":
            # Where a column is called `details`, the word means that one.
            part = self._layout.parts[place]
            said = {token.stem for token in self._layout.sentence.tokens[part.start : part.end]}
            tables = [table for at in range(len(self._layout.parts)) if (table := self._layout.named(at))]
            require(not tables or said.isdisjoint(self._scope[tables[0]].all_stems - self._scope[tables[0]].stems))
        elif cue.role == "sortVerb":
            require(place == 0)
        elif cue.role == "by":
            # "Books by authors from Peru" narrows the books, and "books by author" groups them.
            doer, rest = self._layout.parts[place + 1 : place + 2], self._layout.meanings[place + 2 :]
            require(doer and isinstance(doer[0].meaning, Subject) and (doer[0].riders or rest))
        elif cue.role in ("not", "without"):
            require(clauses.absent is None and clauses.present.tables)
            self._open = clauses.absent = Related([(clauses.subjects or clauses.present.tables)[-1]])
        clauses.roles.add(cue.role)

    def _mention(self, place: int, mention: Mention) -> None:
        layout, clauses = self._layout, self._clauses
        if mention.field in clauses.outputs:
            # "The code of the city", "the maker that made": one column, spoken of twice.
            require(not layout.is_listed(place) or layout.is_requested(place) or layout.has(place, "prepositions"))
            return
        # "Earn over 30 in salary" names the column of its condition again.
        previous = layout.meanings[place - 1] if place else None
        again = isinstance(previous, Filter) and terms_of(previous) == [mention.field] and mention.field.is_amount
        if again and not layout.is_listed(place) and not layout.is_requested(place):
            return
        # In "weigh under 5 pounds", the column belongs to the condition, whatever the unit suggests.
        if layout.touches_next(place) and isinstance(after := layout.meanings[place + 1], Filter):
            term = after.conditions[0].tests[0].term
            require(term != mention.field and not (isinstance(term, Field) and term.is_amount))
        # A key is shown where its id is asked for. Where the row is, the reading that joins it shows its name.
        require(not mention.needs_join)
        clauses.computed |= mention.computed
        if clauses.wanted:
            require(mention.field.is_time if clauses.wanted == "time" else mention.field.is_amount)
            # "How much did we earn" asks for a sum.
            clauses.computed |= clauses.wanted == "number"
            clauses.outputs.append(mention.field)
            clauses.wanted = ""
        else:
            self._output(place, (mention.field,))

    def _measure(self, place: int, measure: Measure) -> None:
        layout, aggregates = self._layout, measure.aggregates
        # "Order number" is a name.
        opening = layout.sentence.tokens[layout.parts[place].start].text
        named = place and layout.touches_next(place - 1) and isinstance(layout.meanings[place - 1], Subject | Mention)
        require(not named or not (measure.bare or opening in word_list("countWords")))
        if self._clauses.wanted == "number" and aggregates[0].function != "count":
            self._clauses.wanted = ""
        if measure.bare:
            aggregates = (replace(aggregates[0], rows=self._counted(place)),)
        elif aggregates[-1].function in ("max", "min"):
            require(not layout.qualifies_next(place))
        self._output(place, aggregates)

    def _counted(self, place: int) -> str:
        """The table that a count with no object counts: "how many red ones". Empty in "each kind and its count"."""
        layout, clauses = self._layout, self._clauses
        following = layout.meanings[place + 1 :]
        if not following or layout.is_listed(place + 1) or isinstance(following[0], Grouping | Sorting | Ranking):
            require(clauses.outputs or clauses.groupings or clauses.subjects or following)
            return ""
        if isinstance(following[0], Cue):
            require(following[0].role in ("each", "overall"))
            return ""
        require(isinstance(following[0], Filter) and not layout.qualifies_next(place + 1))
        term = terms_of(following[0])[0]
        require(self._is_category(term) or clauses.subjects)
        return "" if clauses.subjects else term.table

    def _output(self, place: int, terms: tuple[Term, ...]) -> None:
        """Take `terms` as asked for. In "products that have a discount", the column is a condition left unsaid."""
        layout, clauses = self._layout, self._clauses
        before, owned, listed = layout.before(place), layout.has(place, "possessives"), layout.is_listed(place)
        counts = isinstance(terms[0], Aggregate)
        if (
            clauses.subjects
            and not clauses.outputs
            and not clauses.groupings
            and not layout.is_requested(place)
            and (listed or (owned and layout.has(place, "relatives")))
        ):
            # "Products and their prices" asks for both.
            clauses.outputs += self._name_of(clauses.subjects[0])
        elif not before or layout.is_requested(place) or all(isinstance(one, Grouping) for one in before):
            pass
        elif isinstance(before[-1], Subject) and layout.gap(place) <= word_list("genitives"):
            # "The artist's name" is asked for where the artist would be.
            first = max(at for at in range(place) if isinstance(layout.meanings[at], Subject))
            require(not clauses.outputs or layout.is_listed(first) or layout.is_requested(first))
        elif clauses.outputs:
            require(owned or (listed and (counts or not isinstance(before[-1], Filter))))
        else:
            plain = layout.gap(place) <= word_list("genitives") or listed
            require(layout.has(place, "genitives") or (plain and not any(isinstance(one, Subject) for one in before)))
        clauses.outputs += terms
