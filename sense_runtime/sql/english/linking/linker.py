"""Links the spans of a question to the tables that it is likeliest to be about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from sense_runtime.artifacts.stores import Stores
from sense_runtime.artifacts.table_scans import MIN_ID_DIGITS
from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.sql.english.linking.constants import find_constants
from sense_runtime.sql.english.linking.implied import find_implied, find_sales, implied_stems
from sense_runtime.sql.english.linking.names import Span, find_definitions, find_names, name_spans
from sense_runtime.sql.english.linking.operators import find_operators, find_texts
from sense_runtime.sql.english.linking.rivals import is_named, with_rivals
from sense_runtime.sql.english.linking.roles import fills_role
from sense_runtime.sql.english.linking.senses import (
    EXACT,
    SYNONYM_COSINE,
    WordSenses,
    misspellings,
    senses_of,
    similar_stems,
)
from sense_runtime.sql.english.linking.table_ranking import rank_tables
from sense_runtime.sql.english.linking.value_scan import scan_values
from sense_runtime.sql.english.linking.values import find_codes, find_partial_values, find_values
from sense_runtime.sql.english.linking.vocabulary import Vocabulary, plain_words, vocabulary_of
from sense_runtime.sql.english.meanings import Attribute, Entity, Phrase, Values, positions
from sense_runtime.sql.english.sentence import LIGHT, LINKED, Sentence
from sense_runtime.sql.english.wording import ENGLISH, is_plural
from sense_runtime.sql.wording import WORDING
from sense_runtime.text.words import Word, stem

# Linking a table costs time for each of its columns, so in a large catalog only the likeliest are tried.
_MAX_TABLES = 16
# With more unknown words than this, a question is not about the tables, and is not worth embedding.
_MAX_UNKNOWN_WORDS = 3
_MAX_RESPELLINGS = 1_000
# Embedding a word for the first time takes about a millisecond.
_MAX_EMBEDDED_NAMES = 250
_INEXACT_WEIGHT = 0.5
_NEVER_SKIPPED = ("share", "growth", "running", "difference", "ratio", "versus", "not", "without")


@dataclass(frozen=True)
class Linking:
    sentence: Sentence
    vocabulary: Vocabulary
    general: list[Phrase]
    """Operators, constants and texts, which mean the same for every table."""
    specific: list[Phrase]
    """The phrases that name something in the tables."""
    scores: dict[str, float]
    """Every table that the question touches or that is one key away from one, the likeliest first."""
    unsearched: tuple[str, ...]
    """A note on the columns whose values were not all searched."""

    @property
    def unknown(self) -> list[int]:
        """The positions of the words that nothing explains."""
        explained = positions([*self.general, *self.specific]).union(self.sentence.fillers)
        return [at for at in range(len(self.sentence)) if at not in explained]

    @property
    def fillers(self) -> dict[int, str]:
        """The words that a parse may pass over. A verb of trade, of price or of a role says too much for that."""
        sentence = self.sentence
        kept = positions(one for one in self.specific if one.meaning.tag == "sale" or "table|role" in one.features)
        levels = positions(one for one in self.specific if one.meaning.tag == "level")
        kept |= {at for at in levels if sentence.tokens[at].text in ENGLISH.words("priceWords")}
        values = positions(one for one in self.specific if isinstance(one.meaning, Values))
        kept |= {at for at in values if sentence.fillers.get(at) == LIGHT and sentence.fillers.get(at - 1) == "BE"}
        linked = positions(one for one in self.specific if is_named(one) or "implied|money" in one.features)
        fillers = {
            at: filler if at not in linked or sentence.is_function_word(at) else LINKED
            for at, filler in sentence.fillers.items()
            if at not in kept or sentence.is_function_word(at)
        }
        idioms = positions(one for one in self.general if one.meaning.tag == "ignorable")
        needed = positions(
            one for one in self.general if one.meaning.tag in _NEVER_SKIPPED and one.end == one.start + 1
        )
        return dict.fromkeys(idioms, LIGHT) | {at: filler for at, filler in fillers.items() if at not in needed}


def link(stores: Stores, question: str) -> Linking:
    """Words that match nothing get a second try: written out, and by their spelling and meaning."""
    sentence = Sentence(question)
    linker = _Linker(stores, sentence)
    linking = linker.link()
    if not 0 < len(linking.unknown) <= _MAX_UNKNOWN_WORDS or sentence.is_too_long:
        return linking
    for at in linking.unknown:
        if expansion := _expansion(stores, token := sentence.tokens[at]):
            return link(stores, question[: token.start] + expansion + question[token.end :])
    return linker.link() if linker.widen(linking) else linking


def _expansion(stores: Stores, word: Word) -> str | None:
    """An abbreviation written out, "revenue" respelt, or "not paid" for "unpaid" if the tables know of "paid"."""
    rests = (
        word.text.removeprefix(one) for one in sorted(ENGLISH.words("negativePrefixes")) if word.text.startswith(one)
    )
    known = (rest for rest in rests if stem(rest) in vocabulary_of(stores).uses or stores.values.lookup(rest))
    revenue = WORDING.phrases("revenueSynonyms")[0]
    respelt = (
        revenue if "misspelt" in misspellings(word.text, [revenue]).values() and word.stem != stem(revenue) else None
    )
    return ENGLISH.mapping("expansions").get(word.text) or next((f"not {rest}" for rest in known), respelt)


class _Linker:
    def __init__(self, stores: Stores, sentence: Sentence) -> None:
        self._stores, self._sentence, self._known = stores, sentence, vocabulary_of(stores)
        # "The library" in a question about the source `library` is the whole of it.
        sentence.fillers |= {at: LIGHT for at, token in enumerate(sentence.tokens) if token.stem in self._known.sources}
        self._operators = find_operators(sentence)
        idioms = positions(one for one in self._operators if one.meaning.role == "ignorable")
        self._constants = [one for one in find_constants(sentence) if not idioms.issuperset(positions([one]))]
        self._values, self._unsearched = self._stored_values()
        texts = [token.text for token in sentence.tokens]
        self._words = [
            senses_of(token, following) for token, following in zip(sentence.tokens, [*texts[1:], ""], strict=False)
        ]
        self._weights = {
            at: {sense: 1 if how == EXACT else _INEXACT_WEIGHT for sense, how in word.senses.items()}
            for at, word in enumerate(self._words)
            if not sentence.is_function_word(at)
        }
        for at, stems in implied_stems(sentence):
            self._weights[at] = dict.fromkeys(sorted(stems), _INEXACT_WEIGHT) | self._weights.get(at, {})

    def link(self) -> Linking:
        sentence, known = self._sentence, self._known
        spans = name_spans(sentence, self._words)
        defined, sales = list(find_definitions(sentence, spans, known)), list(find_sales(sentence, known))
        scores = rank_tables(known, self._weights, [*self._values, *defined, *sales])
        found = [phrase for table in islice(scores, _MAX_TABLES) for phrase in self._on_table(table, spans)]
        found = _without_sums(sentence, _without_strangers(sentence, found, known), self._operators)
        general = [*self._operators, *self._constants, *find_texts(sentence, self._operators)]
        specific = [*defined, *sales, *found]
        if not sentence.is_too_long:
            general, specific = with_rivals(general, specific, known)
        return Linking(sentence, known, general, specific, scores, self._unsearched)

    def widen(self, linking: Linking) -> bool:
        """Gives words that match nothing the senses of name words that are spelt alike or mean much the same."""
        known, unknown = self._known, [at for at in linking.unknown if self._may_be_guessed(at)]
        partial = list(find_partial_values(self._sentence, linking.unknown, self._stores.values, known))
        self._values += partial
        tables = list(islice(linking.scores, _MAX_TABLES)) or list(known.tables)
        defined = plain_words([name for one, _ in known.definitions for name in (one.name, *one.synonyms)])
        nearby = [word for name in tables for word in known.tables[name].words]
        candidates = list(dict.fromkeys([*defined, *nearby, *known.table_words]))[:_MAX_RESPELLINGS]
        words: list[WordSenses] = [self._words[at] for at in unknown]
        is_widened = bool(partial)
        similar = similar_stems(self._stores, [one.text for one in words], candidates[:_MAX_EMBEDDED_NAMES])
        for at, word, cosines in zip(unknown, words, similar, strict=True):
            senses = {sense: "similar" for sense, cosine in cosines.items() if cosine >= SYNONYM_COSINE}
            senses |= misspellings(word.text, candidates)
            word.senses.update(senses | word.senses)
            self._weights[at] = dict.fromkeys(senses, SYNONYM_COSINE) | cosines | self._weights[at]
            is_widened |= bool(senses or cosines)
        return is_widened

    def _may_be_guessed(self, at: int) -> bool:
        """ "Profit" is close to "revenue" for an embedder, and means something else."""
        return self._sentence.is_plain_word(at) and self._sentence.tokens[at].text not in ENGLISH.words("unguessable")

    def _on_table(self, table: str, spans: Sequence[Span]) -> Iterator[Phrase]:
        """A role of the table is linked only where the question has a word of its name."""
        known, sentence = self._known, self._sentence
        said = {sense for word in self._words for sense, how in word.senses.items() if how != "clipped"}
        roles = [
            one for one in known.roles.get(table, ()) if said & (known.tables[one].stems - known.tables[table].stems)
        ]
        for named in (known.tables[one] for one in (table, *roles)):
            raise_if_cancelled()
            values = [
                _in_role(known, one, named.id)
                for one in self._values
                if one.meaning.field.table == table and self._may_stand_in(one, named.id, roles)
            ]
            yield from (*find_names(sentence, spans, named, known), *values, *find_codes(sentence, named))
            # In "a cargo bike", a word of the table's description stands for its rows.
            nouns = {
                at
                for at, token in enumerate(sentence.tokens)
                if token.stem in named.description_stems - named.all_stems
            }
            yield from (one._replace(end=one.end + 1) for one in values if one.end in nouns)
            yield from find_implied(sentence, self._operators, named, known)
        for role in known.roles.get(table, ()):
            # In "from Lyon", the preposition names the role.
            for one in (one for one in self._values if one.meaning.field.table == table and one.start):
                words = ENGLISH.mapping("rolePrepositions").get(sentence.tokens[one.start - 1].text, "")
                if not known.tables[role].stems.isdisjoint(map(stem, words.split())):
                    yield _in_role(known, one, role)._replace(features=(*one.features, "value|role by preposition"))

    def _may_stand_in(self, value: Phrase, place: str, roles: Sequence[str]) -> bool:
        """Where a table has a key to itself, the wording says whether a name is in the role or in the table."""
        known, table = self._known, value.meaning.field.table
        for role in roles if value.meaning.field in known.tables[table].label else ():
            stems = known.tables[role].stems - known.tables[table].stems
            if known.schema.roles[role].source == table and place in (role, table):
                at = max(at for at, word in enumerate(self._words) if not stems.isdisjoint(word.senses))
                return fills_role(self._sentence, at, value.start) == (place == role)
        return True

    def _stored_values(self) -> tuple[list[Phrase], tuple[str, ...]]:
        """From the index and, if a word could be part of a value that it leaves out, from the tables themselves."""
        stores, sentence, known = self._stores, self._sentence, self._known
        values, operators = list(find_values(sentence, [stores.values], known)), positions(self._operators)
        loose = {
            at
            for at, token in enumerate(sentence.tokens)
            if sentence.is_content(at) and (sentence.is_marked(at) or not (at in operators or token.stem in known.uses))
        }
        if not loose or sentence.is_too_long:
            return values, ()
        amounts = {at for at in positions(self._constants) if len(sentence.tokens[at].text) < MIN_ID_DIGITS}
        found = scan_values(stores, sentence, loose - positions(values) - amounts)
        if found.values:
            values = list(find_values(sentence, [stores.values, found.values], known))
        return values, found.unsearched


def _without_strangers(sentence: Sentence, phrases: list[Phrase], known: Vocabulary) -> list[Phrase]:
    """In "Who is her manager?", the first word is about the people who are named, and no others."""
    if sentence.fillers.get(1) != "BE":
        return phrases
    named = (one.meaning.table for one in phrases if isinstance(one.meaning, Entity) and is_named(one))
    stored = (known.tables[table].table.id for table in named)
    people = {table for table in stored if known.tables[table].holds_people}
    who = [one for one in phrases if not one.start and one.features[0].startswith("implied|person")]
    strangers = [one for one in who if people and known.tables[one.meaning.table].table.id not in people]
    return [one for one in phrases if one not in strangers]


def _without_sums(sentence: Sentence, phrases: list[Phrase], operators: list[Phrase]) -> list[Phrase]:
    """One total of many orders is their sum, even where each order has a column of that name."""
    sums = set()
    rows = sorted((one for one in phrases if isinstance(one.meaning, Entity)), key=lambda one: one.start)
    for word in (one for one in operators if one.meaning.value == "sum"):
        following = next((one.meaning for one in rows if one.start > word.end), None)
        is_of_many = following and following.tag == "entities" and sentence.tokens[word.end].text == "of"
        if is_of_many and not is_plural(sentence.tokens[word.start].text):
            sums.add((word.start, word.end))
    return [one for one in phrases if (one.start, one.end) not in sums or not isinstance(one.meaning, Attribute)]


def _in_role(known: Vocabulary, value: Phrase, role: str) -> Phrase:
    return value._replace(meaning=replace(value.meaning, field=known.schema.fields[role][value.meaning.field.column]))
