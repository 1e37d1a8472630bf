"""Links the spans of a question to tables, columns, stored values, constants and operators."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from sense_runtime.artifacts.stores import Stores
from sense_runtime.artifacts.table_scans import MIN_ID_DIGITS
from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.sql.english import wording
from sense_runtime.sql.english.constants import find_constants
from sense_runtime.sql.english.costs import COSTS, RELEVANCE
from sense_runtime.sql.english.lookup import look_up
from sense_runtime.sql.english.names import find_names
from sense_runtime.sql.english.query import Aggregate, Field
from sense_runtime.sql.english.ranking import rank_tables
from sense_runtime.sql.english.scope import NamedTable
from sense_runtime.sql.english.senses import Said, misspelt, said, similar_stems
from sense_runtime.sql.english.sentence import Sentence, tokenize
from sense_runtime.sql.english.symbols import Constant, Cue, Link, Measure, Mention, Quoted, Ranking, places
from sense_runtime.sql.english.values import find_value_words, find_values
from sense_runtime.sql.english.vocabulary import Vocabulary, vocabulary

# Linking a table costs time for each of its columns, so in a large catalog only the likeliest are tried.
_TABLES_TRIED = 16
# With more unknown words than this, a question is not about the tables, and is not worth embedding.
_MOST_UNKNOWN = 3
_MOST_EMBEDDED = 1_000
_CUE_TOKENS = 6
_SCALE_ROLES = {"max": "function", "min": "function", ">": "compare", "<": "compare", "units": "unit"}


@dataclass(frozen=True)
class Linking:
    sentence: Sentence
    vocabulary: Vocabulary
    general: list[Link]
    """Operators and constants, which mean the same for every table."""
    tables: dict[str, list[Link]]
    """For each of the likeliest tables, the links to its names and values."""
    scores: dict[str, float]
    """Every table that the question touches or that is one key away from one, the likeliest first."""
    unsearched: tuple[str, ...]
    """A note on the columns whose values were not all searched."""


def link(stores: Stores, question: str) -> Linking:
    sentence, known = Sentence(question), stores.derived(vocabulary)
    general = [
        *(Link(start, end, cue) for start, end, phrase in _phrases(sentence) for cue in _cues().get(phrase, ())),
        *(Link(span.start, span.stop, Quoted((text,))) for span, text in sentence.quotes.items()),
        *find_constants(sentence),
    ]
    general += _unquoted(sentence, general)
    values, unsearched = _stored_values(stores, sentence, general)
    words = [said(token) for token in sentence.tokens]
    weights = {
        place: {sense: 1 - 2 * cost for sense, cost in word.senses.items()}
        for place, word in enumerate(words)
        if not (sentence.is_glue(place) or sentence.is_break(place))
    }
    for start, _, phrase in _phrases(sentence):
        for _, scale in _scale_phrases().get(phrase, ()) if start in weights else ():
            weights[start] = dict.fromkeys(sorted(scale.columns), RELEVANCE.implied) | weights[start]

    def linked() -> Linking:
        scores = rank_tables(known, weights, values)
        tables = {name: _links(sentence, words, known, name, values) for name in islice(scores, _TABLES_TRIED)}
        return Linking(sentence, known, general, tables, scores, unsearched)

    linking = linked()
    explained = places([*general, *(link for links in linking.tables.values() for link in links)])
    explained |= {at for at in weights for name in linking.tables if words[at].stem in known.tables[name].all_stems}
    unknown = [place for place in weights if place not in explained and sentence.is_plain_word(place)]
    if 0 < len(unknown) <= _MOST_UNKNOWN and _widen(stores, linking, {at: words[at] for at in unknown}, weights):
        return linked()
    return linking


def _stored_values(stores: Stores, sentence: Sentence, general: list[Link]) -> tuple[list[Link], tuple[str, ...]]:
    """From the index and, if a word could be part of a value that it leaves out, from the tables themselves."""
    known = stores.derived(vocabulary)
    values = list(find_values(sentence, [stores.values], known))
    operators = places(link for link in general if isinstance(link.meaning, Cue))
    loose = {
        place
        for place, token in enumerate(sentence.tokens)
        if sentence.is_content(place)
        if sentence.is_marked(place) or not (place in operators or token.stem in known.uses)
    }
    if not loose or sentence.is_too_long:
        return values, ()
    constants = places(link for link in general if isinstance(link.meaning, Constant))
    amounts = {place for place in constants if len(sentence.tokens[place].text) < MIN_ID_DIGITS}
    found = look_up(stores, sentence, loose - places(values) - amounts)
    if found.values:
        values = list(find_values(sentence, [stores.values, found.values], known))
    return values, found.unsearched


def _widen(stores: Stores, linking: Linking, unknown: dict[int, Said], weights: dict[int, dict[str, float]]) -> bool:
    """Give words that match nothing the senses of name words that are spelt alike or mean much the same."""
    known = linking.vocabulary
    nearby = [word for name in linking.tables or known.tables for word in known.tables[name].words]
    candidates = list(dict.fromkeys([*nearby, *known.table_words]))[:_MOST_EMBEDDED]
    nearest = similar_stems(stores, [word.text for word in unknown.values()], candidates)
    widened = False
    for (place, word), cosines in zip(unknown.items(), nearest, strict=True):
        senses = {sense: COSTS.similar_word for sense, cosine in cosines.items() if cosine >= RELEVANCE.similarity}
        senses |= misspelt(word.text, candidates)
        word.senses.update(senses | word.senses)
        weights[place] = dict.fromkeys(senses, RELEVANCE.similarity) | cosines | weights[place]
        widened |= bool(senses or cosines)
    return widened


def _links(sentence: Sentence, words: list[Said], known: Vocabulary, name: str, values: Iterable[Link]) -> list[Link]:
    raise_if_cancelled()
    table = known.tables[name]
    return [
        *find_names(sentence, words, table, known),
        *(link for link in values if link.meaning.field.table == name),
        *_scales(sentence, table),
        *find_value_words(sentence, table, known),
    ]


def _unquoted(sentence: Sentence, cues: list[Link]) -> list[Link]:
    """Text to search for that has no quotation marks: "the letter a", "starts with D"."""
    roles = [(link.end, link.meaning.role) for link in cues if isinstance(link.meaning, Cue)]
    return [
        Link(at, at + 1, Quoted((sentence.written(at, at + 1),)), COSTS.implied)
        for at, role in roles
        if at < len(sentence) and not sentence.splits_quote(range(at, at)) and sentence.tokens[at].text.isalnum()
        if (role == "like" and (sentence.is_marked(at) or sentence.tokens[at].text.isdecimal()))
        or (role == "literally" and not sentence.is_glue(at))
    ]


@cache
def _spelling(phrase: str) -> tuple[str, ...]:
    return tuple(token.text for token in tokenize(phrase))


@cache
def _cues() -> dict[tuple[str, ...], list[Cue]]:
    found: dict[tuple[str, ...], list[Cue]] = {(",",): [Cue("and"), Cue("comma")]}
    for role, value, phrase in wording.cues():
        found.setdefault(_spelling(phrase), []).append(Cue(role, value))
    for word in wording.units():
        found.setdefault((word,), []).append(Cue("measure", word))
    return found


@cache
def _scale_phrases() -> dict[tuple[str, ...], list[tuple[str, wording.Scale]]]:
    found: dict[tuple[str, ...], list[tuple[str, wording.Scale]]] = {}
    for scale in wording.scales():
        for use, phrase in scale.phrases:
            found.setdefault(_spelling(phrase), []).append((use, scale))
    return found


def _phrases(sentence: Sentence) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    texts = tuple(token.text for token in sentence.tokens)
    return ((start, end, texts[start:end]) for start, end in sentence.spans(_CUE_TOKENS))


def _scales(sentence: Sentence, table: NamedTable) -> Iterator[Link]:
    for start, end, phrase in _phrases(sentence):
        for use, scale in _scale_phrases().get(phrase, ()):
            # "Oldest" means an age before it means just any date.
            cost = COSTS.implied if scale.columns else 2 * COSTS.implied
            for field in _on_scale(table, scale):
                if not scale.adds_up:
                    yield Link(
                        start, end, Mention(field) if use == "asks" else Cue(_SCALE_ROLES[use], use, field), cost
                    )
                elif use == "asks":
                    yield Link(start, end, Measure((Aggregate("sum", field),)), cost)
                else:
                    yield Link(start, end, Ranking(field, use == "max", adds_up=True), cost)


def _on_scale(table: NamedTable, scale: wording.Scale) -> list[Field]:
    if not scale.columns:
        return table.times
    named = [one for one in table.columns.values() if one.stems & scale.columns]
    if scale.text:
        return [one.field for one in named if one.field.kind == "text" and not one.field.key]
    fields = [one.as_number or one.field for one in named]
    return [field for field in fields if (field.is_time if scale.time else field.is_amount)]
