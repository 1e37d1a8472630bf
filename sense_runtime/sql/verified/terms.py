"""Reads a question as terms. Two wordings give one term only if the pack or the language file says they are one."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import Literal, get_args

import regex

from sense_runtime.artifacts.stores import Stores
from sense_runtime.sql.english.linking.constants import find_constants
from sense_runtime.sql.english.linking.values import find_values
from sense_runtime.sql.english.linking.vocabulary import vocabulary_of
from sense_runtime.sql.english.meanings import Constant, Phrase
from sense_runtime.sql.english.sentence import Sentence, tokenize
from sense_runtime.sql.query import Field
from sense_runtime.sql.semantics.model import SemanticModel, semantic_model
from sense_runtime.sql.wording import WORDING, Wording, expanded
from sense_runtime.text.words import fold, spell_out, stem

WORDS = Wording(__package__)
NounKind = Literal["table", "metric", "amount", "time", "column", "unit"]
LiteralKind = Literal["value", "period", "number"]
TermKind = NounKind | LiteralKind | Literal["segment", "word", "extreme", "function", "marker", "link"]
NOUNS, LITERALS = get_args(NounKind), get_args(LiteralKind)
Span = tuple[int, int]
Name = tuple[tuple[str, str], ...]

_MAX_PHRASE_TOKENS = 6
# In a column with more values than this, "Adams" is another name and not the plural of "Adam".
_MAX_CATEGORIES = 50
_LISTS: dict[str, TermKind] = {
    "markers": "marker",
    "extremes": "extreme",
    "functions": "function",
    "calendar": "unit",
    "words": "word",
}


@dataclass(frozen=True)
class Term:
    kind: TermKind
    """A `marker`, such as "not" or "over", belongs to the term after it. A `link` is a function word."""
    key: str
    text: str = ""
    """Its last word, as the question has it."""
    fields: frozenset[Field] = frozenset()
    """For a value, the columns that hold it."""

    @property
    def is_plural(self) -> bool:
        return self.text.endswith("s")


class Reading:
    """What each span of one question can be."""

    def __init__(self, stores: Stores, question: str) -> None:
        self.sentence = sentence = Sentence(question)
        self.constants = find_constants(sentence)
        self._stores, self._nouns = stores, stores.derived(nouns_of)
        self.values = list(
            filter(self.is_spelt_as_stored, find_values(sentence, [stores.values], vocabulary_of(stores)))
        )
        # Of two readings of one span, the later is taken.
        values, names = dict(self._values()), dict(self._names())
        self._spans = dict(self._words()) | values | names | dict(self._phrases())
        self._spans |= {span: one for span, one in values.items() if sentence.is_marked(span[0]) and span not in names}
        self._spans |= {(one.start, one.end): self._constant(one) for one in self.constants}

    def terms(self, slots: Mapping[Span, tuple[Term, ...]]) -> list[Term]:
        """From the left, the longest reading each time. The `slots` are read as given."""
        taken, spans = {at for span in slots for at in range(*span)}, {**self._spans, **slots}
        found: list[Term] = []
        start = 0
        while start < len(self.sentence):
            ends = (end for end in range(len(self.sentence), start, -1) if (start, end) in spans)
            end = next(end for end in ends if (start, end) in slots or taken.isdisjoint(range(start, end)))
            found += (self._in_place(term, start, found) for term in spans[start, end])
            start = end
        symbols = set(regex.findall(r"\p{Sc}", self.sentence.text)) - WORDS.words("dollars")
        return [*found, *(Term("word", symbol) for symbol in sorted(symbols))]

    def is_spelt_as_stored(self, value: Phrase) -> bool:
        """Whether the question writes the value as it is stored, by another name for it, or as a category's plural."""
        if not any(feature.startswith(("value|inflected", "value|partial")) for feature in value.features):
            return True
        said, schema = self.sentence.written(value.start, value.end), semantic_model(self._stores).schema
        field = value.meaning.field
        is_category = schema.column(field).distinct <= _MAX_CATEGORIES and not field.unique and said.islower()
        return is_category and name_key(said) == name_key(value.meaning.values[0])

    def unit_of(self, phrase: Phrase) -> tuple[Term, ...]:
        """What a number counts, if that is written as a part of it."""
        unit, last = phrase.meaning.unit, self.sentence.tokens[phrase.end - 1].text
        if unit == "money":
            unit = stem(last) if last.isalpha() and last not in WORDS.words("dollars") else ""
        return (Term("word", stem(unit)),) if unit and not isinstance(phrase.meaning.low, date) else ()

    def _in_place(self, term: Term, at: int, before: list[Term]) -> Term:
        """Make a function word a content word if it opens a question, is a stored value, or is "all" after a noun."""
        if term.kind != "link" or not term.key:
            return term
        content = [one for one in before if one.kind != "link"]
        is_question = not content and term.key in WORDS.words("openingQuestions")
        is_last = not any(token.text.isalnum() for token in self.sentence.tokens[at + 1 :])
        may_be_value = is_last or (bool(before) and before[-1].kind == "column")
        is_value = may_be_value and any(fold(row["value"]) == term.key for row in self._stores.values.lookup(term.key))
        is_quantifier = term.key == "all" and any(one.kind in NOUNS for one in content)
        return replace(term, kind="word") if is_question or is_value or is_quantifier else term

    def _words(self) -> Iterator[tuple[Span, tuple[Term, ...]]]:
        for at, token in enumerate(self.sentence.tokens):
            if self.sentence.is_marked(at):
                yield (at, at + 1), (Term("word", token.text),)
            elif token.text in WORDS.words("functionWords") | WORDS.words("lightWords"):
                yield (at, at + 1), (Term("link", token.text),)
            else:
                yield (at, at + 1), (Term("word", token.stem, token.text),)

    def _names(self) -> Iterator[tuple[Span, tuple[Term, ...]]]:
        texts = [token.text for token in self.sentence.tokens]
        for start, end in self.sentence.spans(_MAX_PHRASE_TOKENS):
            is_function_word = end == start + 1 and texts[start] in WORDS.words("functionWords")
            if not is_function_word and (terms := self._nouns.get(tuple(map(_word_key, texts[start:end])))):
                yield (start, end), tuple(replace(one, text=one.text or texts[end - 1]) for one in terms)

    def _phrases(self) -> Iterator[tuple[Span, tuple[Term, ...]]]:
        texts = tuple(token.text for token in self.sentence.tokens)
        spans = self.sentence.spans(_MAX_PHRASE_TOKENS)
        return (((start, end), terms) for start, end in spans if (terms := _phrases().get(texts[start:end])))

    def _values(self) -> Iterator[tuple[Span, tuple[Term, ...]]]:
        for span in dict.fromkeys((one.start, one.end) for one in self.values):
            found = [one.meaning for one in self.values if (one.start, one.end) == span]
            key = min(fold(value) for one in found for value in one.values)
            yield span, (Term("value", key, fields=frozenset(one.field for one in found)),)

    def _constant(self, phrase: Phrase) -> tuple[Term, ...]:
        constant: Constant = phrase.meaning
        if not isinstance(constant.low, date):
            return (Term("period" if constant.may_be_year else "number", str(constant.low)), *self.unit_of(phrase))
        if re.search("[0-9]{4}", self.sentence.written(phrase.start, phrase.end)):
            return (Term("period", f"{constant.low} {constant.high}"),)
        # The days of "last month" change, and the stored SQL may or may not change with them.
        said = (token.text for token in self.sentence.tokens[phrase.start : phrase.end])
        return (Term("period", " ".join(_phrases().get((word,), [Term("word", word)])[-1].key for word in said)),)


def name_key(name: str) -> Name:
    return tuple(map(_word_key, spell_out(name).split()))


def nouns_of(stores: Stores) -> dict[Name, tuple[Term, ...]]:
    """What the pack's names and declared synonyms stand for. A definition outranks a table, and a table a column."""
    model = semantic_model(stores)
    nouns = {name_key(word): (Term("metric", stem(word)),) for word in WORDING.phrases("revenueSynonyms")}
    found: dict[Name, tuple[Term, ...]] = {**nouns, **_unambiguous(_columns(model)), **_unambiguous(_tables(model))}
    tables = dict(found)
    for segment in model.segments.values():
        noun = name_key(model.schema.tables[segment.table].name)
        for name in map(name_key, (segment.name, *segment.synonyms)):
            adjective = name[: -len(noun)] if name[-len(noun) :] == noun else name
            found[adjective] = (Term("segment", segment.name),)
    for metric in model.metrics.values():
        *counted, last = name_key(metric.name) or [("", "")]
        table = tables.get(tuple(counted), ()) if last == _word_key("count") else ()
        # `order_count` is what "how many orders" asks for.
        terms = (Term("function", "count"), replace(table[0], text="s")) if table else (Term("metric", metric.name),)
        found |= dict.fromkeys(map(name_key, (metric.name, *metric.synonyms)), terms)
    return found


def _unambiguous(names: Iterator[tuple[str, Term]]) -> dict[Name, tuple[Term, ...]]:
    """Index the terms by name. A name that several things share stands for none of them, and matches only itself."""
    found: dict[Name, Term] = {}
    for name, term in names:
        for spelling in (name, " ".join(expanded(spell_out(name).split()))):
            if (first := found.setdefault(key := name_key(spelling), term)).key != term.key:
                found[key] = replace(first, key=str(key))
    return {key: (term,) for key, term in found.items()}


def _tables(model: SemanticModel) -> Iterator[tuple[str, Term]]:
    for table in model.schema.catalog.tables:
        synonyms = model.tables[table.id].synonyms if table.id in model.tables else []
        yield from ((name, Term("table", table.id)) for name in (table.name, *synonyms))


def _columns(model: SemanticModel) -> Iterator[tuple[str, Term]]:
    for table in model.schema.catalog.tables:
        declared = model.tables[table.id].columns if table.id in model.tables else {}
        synonyms = {name.lower(): one.synonyms for name, one in declared.items()}
        for field in model.schema.fields[table.id].values():
            is_time = field.year or field.kind in ("date", "timestamp")
            is_amount = field.kind == "number" and not field.key
            term = Term("time" if is_time else "amount" if is_amount else "column", spell_out(field.column))
            yield from ((name, term) for name in (field.column, *synonyms.get(field.column.lower(), ())))


def _word_key(word: str) -> tuple[str, str]:
    """The same for a noun and its plural. The stem alone would also be that of a verb, as in "managed"."""
    return stem(word).removesuffix("s"), re.sub("y$", "i", word.rstrip("es"))


@cache
def _phrases() -> dict[tuple[str, ...], tuple[Term, ...]]:
    found: dict[str, tuple[Term, ...]] = dict.fromkeys(WORDS.phrases("fillers"), (Term("link", ""),))
    for name, kind in _LISTS.items():
        found |= {one: (Term(kind, key),) for key, listed in WORDS.mapping(name).items() for one in listed.split(", ")}
    for unit, listed in WORDS.mapping("periodic").items():
        found |= dict.fromkeys(listed.split(", "), (Term("marker", "per"), Term("unit", unit)))
    return {tuple(token.text for token in tokenize(phrase)): terms for phrase, terms in found.items()}
