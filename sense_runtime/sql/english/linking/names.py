"""Finds the spans of a question that name a table, a column, a metric or a segment."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.sql.english.linking.senses import EXACT, WordSenses
from sense_runtime.sql.english.linking.vocabulary import Name, NamedColumn, NamedTable, Vocabulary
from sense_runtime.sql.english.meanings import Condition, Entity, Features, Phrase, single
from sense_runtime.sql.english.sentence import REQUEST, Sentence
from sense_runtime.sql.english.wording import ENGLISH, generic_nouns, is_plural
from sense_runtime.sql.semantics.model import Metric
from sense_runtime.sql.wording import WORDING

_MAX_NAME_TOKENS = 7
_MAX_MISSING_WORDS = 3
_NO_WORDS: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    words: list[WordSenses]
    """Without those such as "of", which names leave out."""
    inner: frozenset[str]
    """Those that were left out."""
    senses: frozenset[str]


def name_spans(sentence: Sentence, words: Sequence[WordSenses]) -> list[Span]:
    inside, spans = ENGLISH.words("insideNames"), []
    for start, end in sentence.spans(_MAX_NAME_TOKENS):
        content = [word for word in words[start:end] if word.text not in inside]
        if content and all(word.text.isalnum() for word in content) and sentence.fillers.get(start) != REQUEST:
            inner = frozenset(word.text for word in words[start:end]) & inside
            spans.append(Span(start, end, content, inner, frozenset(one for word in content for one in word.senses)))
    return spans


def find_names(sentence: Sentence, spans: Sequence[Span], table: NamedTable, known: Vocabulary) -> Iterator[Phrase]:
    is_role = table.id in known.schema.roles
    own = table.stems | known.tables[table.table.id].stems
    nouns = frozenset().union(*generic_nouns().values())
    past = tuple(ENGLISH.words("pastEndings"))  # "Shipped" is no name for the shippers.
    for span in spans:
        if any(
            word.stem not in nouns and own.isdisjoint(word.senses) and table.all_stems.isdisjoint(word.senses)
            for word in span.words
        ):
            continue
        raise_if_cancelled()
        shape = _shape(sentence, span)
        if (
            _is_trimmed(sentence, span, ())
            and span.inner.isdisjoint(_phrase_breaks())
            and (
                found := _best(
                    "table",
                    span,
                    table.names,
                    known.tables[table.table.id].stems if is_role else _NO_WORDS,
                    may_end_own=is_role,
                )
            )
            and (is_role or "table|lacks head" not in found or not span.words[-1].text.endswith(past))
        ):
            yield Phrase(
                span.start,
                span.end,
                Entity(table.id, _number(span)),
                (*found, *(f"table|{one}" for one in (*shape, *["role"] * is_role))),
            )
        for column in table.columns.values():
            if not column.stems.isdisjoint(span.senses) and _is_trimmed(sentence, span, column.forms.values()):
                yield from _column(span, column, own, known, shape)
    yield from _shared_heads(sentence, spans, table, own)


def find_definitions(sentence: Sentence, spans: Sequence[Span], known: Vocabulary) -> Iterator[Phrase]:
    for definition, names in known.definitions:
        stems = {word for name in names for word in name}
        written = " ".join([definition.name.replace("_", " "), *definition.synonyms]).lower().split()
        is_metric = isinstance(definition, Metric)
        own = (
            ENGLISH.stems("impliedInMetrics")
            if isinstance(definition, Metric)
            else known.tables[definition.table].stems
        )
        for span in spans:
            if (
                stems.isdisjoint(span.senses)
                or not _is_trimmed(sentence, span, written)
                or (span.inner & _phrase_breaks()).difference(written)
            ):
                continue
            kind = "metric" if is_metric else "segment"
            if not (found := _best(kind, span, names, own, may_add_own=False)):
                continue
            if is_metric and len(span.words) < min(len(name) for name in names if span.senses.intersection(name)):
                found = tuple("metric|lacks total" if one == "metric|exact" else one for one in found)
            if not (span.inner - _phrase_breaks() or _is_in_order(span, names)):
                continue
            notes = (definition.note,)
            if isinstance(definition, Metric):
                yield Phrase(
                    span.start, span.end, single(definition.expression, definition.name, "metric"), found, (), notes
                )
            elif any(own.intersection(word.senses) for word in span.words[-1:]):
                entity = Entity(definition.table, _number(span))
                yield Phrase(span.start, span.end, entity, found, definition.conditions, notes)
            else:
                yield Phrase(span.start, span.end, Condition(definition.conditions, "segment"), found, (), notes)


def _column(span: Span, column: NamedColumn, own: set[str], known: Vocabulary, shape: Features) -> Iterator[Phrase]:
    attribute = column.attribute
    nouns = generic_nouns().get("amount" if attribute.tag == "level" else attribute.tag, _NO_WORDS)
    if not (found := _best("column", span, column.names, own, nouns, column.forms)):
        return
    # "Shipped" may be `ship_date` or `is_shipped`, and is never `ship_name`.
    if (
        "participle" in shape
        and "column|exact" not in found
        and "column|other form" in found
        and attribute.tag not in ("time", "year", "flag")
    ):
        return
    if attribute.tag == "time" and len(span.words) == 1 and span.words[0].text in ENGLISH.words("openWords"):
        return  # A row that is open is more than one that was opened.
    stems = tuple(word.stem for word in span.words)
    tables = [table for table, name, is_table in known.uses.get(stems[0], ()) if is_table and name == stems]
    found += tuple(f"column|{attribute.tag}|{one}" for one in (*shape, _number(span)))
    found += ("column|names a table",) * bool(tables)
    if (span.inner & _phrase_breaks()).difference(column.forms.values()):
        return
    if span.inner - set(column.forms.values()):
        found += tuple(f"column|spans|{word}" for word in sorted(span.inner - set(column.forms.values())))
    target = column.refers_to
    is_for_row = target is not None and WORDING.stems("keyWords").isdisjoint(span.senses)
    found += (f"column|stands for a row|{column.field.kind}",) * is_for_row
    notes = (f"{column.column.name} is divided by 100.",) if attribute.expression != column.field else ()
    if not (target and is_for_row and column.field.kind == "number" and known.tables[target].label):
        yield Phrase(span.start, span.end, replace(attribute, is_plural=_number(span) != "entity"), found, (), notes)
    if column.as_number:
        yield Phrase(span.start, span.end, column.as_number, (*found, "column|cast"))
    if target and is_for_row and target not in known.schema.roles and known.tables[target].stems.isdisjoint(stems):
        entity = Entity(target, _number(span), column.field)
        yield Phrase(span.start, span.end, entity, (*found, "table|named by a key"))


def _shared_heads(sentence: Sentence, spans: Sequence[Span], table: NamedTable, own: set[str]) -> Iterator[Phrase]:
    """In "start and end dates", the first word names a column together with the last."""
    alone = [span for span in spans if span.end - span.start == 1]
    joined = {at for at, (_, after) in enumerate(pairwise(sentence.tokens)) if after.text in ENGLISH.words("joiners")}
    for first in (span for span in alone if span.start in joined and not sentence.is_function_word(span.start)):
        for column in (one for one in table.columns.values() if not first.senses.isdisjoint(one.stems - own)):
            raise_if_cancelled()
            for head in (span for span in alone if 3 <= span.start - first.start < _MAX_NAME_TOKENS):
                both = Span(first.start, first.end, first.words + head.words, _NO_WORDS, first.senses | head.senses)
                if not head.senses.isdisjoint(column.stems) and (found := _best("column", both, column.names, own)):
                    yield Phrase(first.start, first.end, column.attribute, (*found, "column|shared head"))


def _phrase_breaks() -> frozenset[str]:
    """Words that end a name unless it has them: "orders by status" is no name for the status of an order."""
    return ENGLISH.words("phraseBreaks")


def _is_trimmed(sentence: Sentence, span: Span, written: Collection[str]) -> bool:
    """Whether the span starts and ends with a content word, or with one that the name itself has."""
    ends = {sentence.tokens[span.start].text, sentence.tokens[span.end - 1].text}
    return all(word in written for word in ends & span.inner)


def _is_in_order(span: Span, names: Sequence[Name]) -> bool:
    """ "Customer revenue" is not `revenue_per_customer`."""
    places = ([at for word in span.words for at, part in enumerate(name) if part in word.senses] for name in names)
    return any(len(one) >= len(span.words) and one == sorted(one) for one in places)


def _shape(sentence: Sentence, span: Span) -> Features:
    filler = sentence.fillers.get(span.start) if span.end - span.start == 1 else None
    found = () if filler is None else ("function word" if sentence.is_function_word(span.start) else filler,)
    return found + ("participle",) * span.words[-1].text.endswith(tuple(ENGLISH.words("verbEndings") - {"ies"}))


def _number(span: Span) -> str:
    last = span.words[-1]
    return "entity" if not is_plural(last.text) else "sums" if last.stem in ENGLISH.stems("moneyNouns") else "entities"


def _best(
    kind: str,
    span: Span,
    names: Sequence[Name],
    own: Collection[str],
    nouns: Collection[str] = _NO_WORDS,
    forms: Mapping[str, str] | None = None,
    may_add_own: bool = True,
    may_end_own: bool = False,
) -> Features | None:
    """The features of taking the span for the name that it differs least from."""
    matches = (
        _differences(span.words, name, own, nouns, forms or {}, may_add_own, may_end_own, "of" in span.inner)
        for name in names
    )
    best = min((one for one in matches if one is not None), key=len, default=None)
    if best is None:
        return None
    return (f"{kind}|words={min(len(span.words), 3)}", *(f"{kind}|{one}" for one in best or ["exact"]))


def _differences(
    words: Sequence[WordSenses],
    name: Name,
    own: Collection[str],
    nouns: Collection[str],
    forms: Mapping[str, str],
    may_add_own: bool,
    may_end_own: bool,
    is_inverted: bool,
) -> list[str] | None:
    """How the words differ from the name, or None if they cannot mean it. `own` words, of its table, are optional."""
    needed = [part for part in name if not any(other.startswith(part) for other in own)] or list(name)
    left, found = list(name), []
    endings = "".join(ENGLISH.words("numberEndings"))
    for word in words:
        senses = [(how, part) for part in left if (how := word.senses.get(part)) is not None]
        if senses:
            how, part = min(senses)
            left.remove(part)
            found += [how] * (how != EXACT and word.stem not in own)
            found += ["other form"] * (forms.get(word.stem, word.text).rstrip(endings) != word.text.rstrip(endings))
        elif word.stem in nouns and (word is not words[0] or is_inverted):
            found.append("generic noun")
        elif may_add_own and any(sense in own for sense in word.senses) and (may_end_own or word is not words[-1]):
            found += ["table's word"] * (word.stem not in own)
        else:
            return None
    missing = [part for part in needed if part in left]
    if len(missing) == len(needed) or len(missing) > _MAX_MISSING_WORDS:
        return None
    is_generic = any(needed[-1] in group for group in generic_nouns().values())
    found += [f"lacks {'generic noun' if is_generic else 'head'}"] * (needed[-1] in missing)
    found += ["lacks modifier"] * sum(part != needed[-1] for part in missing)
    found += ["only a generic noun"] * (
        bool(missing) and all(any(w.stem in g for g in generic_nouns().values()) for w in words)
    )
    # A guess at a word and a guess at what is left out are one too many.
    guesses = len({"clipped", "similar", "synonym", "derived"}.intersection(found))
    is_partial = "lacks head" in found or "lacks modifier" in found
    if guesses > 1 or (is_partial and (guesses or "generic noun" in found)):
        return None
    return found + ["table's own name"] * all(part in own for part in name)
