"""Finds the verified query that a question means, with its arguments, or else the nearest one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from itertools import islice, pairwise, product

from sense_runtime.artifacts.catalog import VALUES_PER_COLUMN
from sense_runtime.artifacts.database import QueryResult
from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.models.embedding.synonyms import SynonymMatcher
from sense_runtime.sql.english.linking.linker import link
from sense_runtime.sql.english.meanings import Constant, Phrase, Values
from sense_runtime.sql.schema import schema_of
from sense_runtime.sql.semantics.model import semantic_model
from sense_runtime.sql.verified.forms import form_of
from sense_runtime.sql.verified.respelling import Respeller
from sense_runtime.sql.verified.template import SLOT, Argument, Days, Parameter, Template
from sense_runtime.sql.verified.terms import WORDS, Reading, Span, Term

_PLACEHOLDER = "zzslot{}zz"
_MAX_ASSIGNMENTS = 64
# Added to the share of their terms that two questions have in common, a cosine must reach this.
_MIN_NEARNESS = 0.6


@dataclass(frozen=True)
class Match:
    sql: str
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Wording:
    """One of a verified query's questions. A parameter is a word whose key is its name in braces."""

    template: Template
    question: str
    terms: list[Term]


@dataclass(frozen=True)
class _Filler:
    """Words of a question that a parameter could take."""

    span: Span
    argument: Argument
    terms: tuple[Term, ...]
    notes: tuple[str, ...] = ()


def run_verified(stores: Stores, question: str) -> tuple[str, QueryResult] | None:
    """The statement and its rows, if the question means the same as a verified one."""
    if not (found := match(stores, question)):
        return None
    rows = stores.database.query(found.sql)
    return found.sql, replace(rows, tables=stores.catalog.ids_of(rows.tables), notes=[*rows.notes, *found.notes])


def match(stores: Stores, question: str) -> Match | None:
    """The verified query that the question means, or None if it means none or could mean two."""
    if not stores.semantics.queries or (asked := _Question(stores, question)).reading.sentence.is_too_long:
        return None
    found = {one.sql: one for wording in stores.derived(_wordings)[::-1] for one in asked.matches(wording)}
    return next(iter(found.values())) if len(found) == 1 else None


def nearest(stores: Stores, question: str) -> str:
    """The most similar verified question with its SQL, as an example to adapt. Empty if none is at all alike."""
    if not stores.semantics.queries or (reading := Reading(stores, question)).sentence.is_too_long:
        return ""
    wordings, own = stores.derived(_wordings), _content(reading.terms({}))
    scores = [len(own & (other := _content(one.terms))) / max(len(own | other), 1) for one in wordings]
    with suppress(SenseError):  # The model may still be loading.
        cosines = stores.derived(_matcher).similarities([question], [SLOT.sub(r"\1", one.question) for one in wordings])
        scores = [score + float(cosine) for score, cosine in zip(scores, cosines[0], strict=True)]
    if max(scores) < _MIN_NEARNESS:
        return ""
    best = wordings[scores.index(max(scores))]
    return f'A verified query for another question, "{best.question}": {best.template.sql.strip()}'


class _Question:
    def __init__(self, stores: Stores, question: str) -> None:
        self.reading = Reading(stores, question)
        self._stores, self._respeller = stores, Respeller(stores)

    def matches(self, wording: _Wording) -> Iterator[Match]:
        parameters, directed = wording.template.parameters, self._stores.derived(_directed_tables)
        options = [list(self._fillers(f"{{{name}}}", one)) for name, one in parameters.items()]
        for fillers in islice(product(*options), _MAX_ASSIGNMENTS):
            if any(first[1] > second[0] for first, second in pairwise(sorted(one.span for one in fillers))):
                continue
            slots = {one.terms[0].key: one.terms[0] for one in fillers}
            wanted = [slots.get(one.key, one) for one in wording.terms]
            terms, notes = self._respeller.toward(self.reading.terms({one.span: one.terms for one in fillers}), wanted)
            if form_of(terms, directed) == form_of(wanted, directed):
                arguments = {name: one.argument for name, one in zip(parameters, fillers, strict=True)}
                notes += (note for one in fillers for note in one.notes)
                yield Match(wording.template.bind(arguments), (_note(wording.question, arguments), *notes))

    def _fillers(self, key: str, parameter: Parameter) -> Iterator[_Filler]:
        if parameter.field:
            values = self.reading.values
            if schema_of(self._stores).column(parameter.field).distinct > VALUES_PER_COLUMN:
                values = [*values, *self._scanned_values]
            for one in (one for one in values if one.meaning.field == parameter.field):
                holders = frozenset(other.meaning.field for other in values if other[:2] == one[:2])
                said = self.reading.sentence.written(one.start, one.end)
                if len(spellings := [said] if said in one.meaning.values else one.meaning.values) == 1:
                    yield _Filler(one[:2], spellings[0], (Term("value", key, fields=holders),))
            return
        for one in [*self.reading.constants, *self._numbers_in_dates()]:
            if (argument := _argument(parameter, one.meaning)) is not None and not self._is_year(parameter, one):
                term = Term("period" if parameter.kind in ("year", "date") else "number", key)
                yield _Filler(one[:2], argument, (term, *self.reading.unit_of(one)), one.notes)

    def _is_year(self, parameter: Parameter, phrase: Phrase) -> bool:
        """Whether what would do as a number is likelier to be a year, since nothing compares it."""
        if parameter.kind not in ("count", "number") or not phrase.meaning.may_be_year:
            return False
        terms = self.reading.terms({phrase[:2]: (slot := Term("number", ""),)})
        before = [one.key for one in terms[: terms.index(slot)] if one.kind != "link"]
        return WORDS.words("comparisons").isdisjoint(before[-2:])

    def _numbers_in_dates(self) -> Iterator[Phrase]:
        """The numbers inside date phrases, which can fill a parameter such as that of "in the last {n} days"."""
        for period in (one for one in self.reading.constants if isinstance(one.meaning.low, date)):
            for at in range(period.start, period.end):
                if (text := self.reading.sentence.tokens[at].text).isdecimal():
                    yield Phrase(at, at + 1, Constant(int(text), int(text)))

    @cached_property
    def _scanned_values(self) -> list[Phrase]:
        """The question's values that the parser's linker finds, since the index has only a large column's commonest."""
        linking = link(self._stores, self.reading.sentence.text)
        is_same = linking.sentence.text == self.reading.sentence.text
        found = (one for one in linking.specific if is_same and isinstance(one.meaning, Values))
        return list(filter(self.reading.is_spelt_as_stored, found))


def _argument(parameter: Parameter, constant: Constant) -> Argument | None:
    low, high, unit = constant.low, constant.high, constant.unit
    if not isinstance(low, date):
        if parameter.kind == "number" or (parameter.kind == "count" and isinstance(low, int) and low > 0):
            return low
        if not (isinstance(low, int) and constant.may_be_year):
            return None
        return _argument(parameter, Constant(date(low, 1, 1), date(low, 12, 31), "year"))
    if isinstance(low, datetime) or not isinstance(high, date):
        return None
    if parameter.kind == "year":
        return low.year if unit == "year" else None
    return Days(low, high) if parameter.kind == "date" and parameter.unit in ("", unit) else None


def _note(question: str, arguments: Mapping[str, Argument]) -> str:
    def written(value: Argument) -> str:
        if isinstance(value, Days):
            return " to ".join(dict.fromkeys(map(str, (value.first, value.last))))
        return f"'{value}'" if isinstance(value, str) else str(value)

    bound = ", ".join(f"{name} = {written(value)}" for name, value in arguments.items())
    return f'This is the verified query "{question}"{", with " if bound else ""}{bound}.'


def _content(terms: Sequence[Term]) -> set[str]:
    return {one.key for one in terms if one.kind not in ("link", "marker") and not SLOT.fullmatch(one.key)}


def _wordings(stores: Stores) -> list[_Wording]:
    found = []
    for template in semantic_model(stores).templates:
        words = {name: _PLACEHOLDER.format(at) for at, name in enumerate(template.parameters)}
        slots = {word: Term("word", f"{{{name}}}") for name, word in words.items()}
        for question in template.questions:
            reading = Reading(stores, _with_words(question, words))
            tokens = reading.sentence.tokens
            spans = {(at, at + 1): (slots[one.text],) for at, one in enumerate(tokens) if one.text in slots}
            found.append(_Wording(template, question, reading.terms(spans)))
    return found


def _with_words(question: str, words: Mapping[str, str]) -> str:
    return SLOT.sub(lambda slot: words[slot[1]], question)


def _directed_tables(stores: Stores) -> set[str]:
    schema = schema_of(stores)
    targets = {schema.tables[role].id for role, key in schema.roles.items() if schema.tables[role].id != key.source}
    return {table for target in targets for table in schema.parents(target, referenced_only=True)}


def _matcher(stores: Stores) -> SynonymMatcher:
    return SynonymMatcher(stores.embedder)
