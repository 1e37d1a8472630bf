"""Finds the operator phrases of a question, and the text that it asks to search for."""

from collections.abc import Iterator
from functools import cache

from sense_runtime.sql.english.meanings import Operator, Phrase, Text, positions
from sense_runtime.sql.english.sentence import Sentence, tokenize
from sense_runtime.sql.english.wording import ENGLISH, units

Spelling = tuple[str, ...]
_MAX_OPERATOR_TOKENS = 6


def find_operators(sentence: Sentence) -> list[Phrase]:
    """The "least" of "at least" is no superlative, and neither is a "more" that a "than" follows."""
    found = _all_operators(sentence)
    comparisons = positions(
        one for one in found if one.meaning.role in ("compare", "orBeyond") and one.end - one.start > 1
    )
    last_than = max(
        (at for at, token in enumerate(sentence.tokens) if token.text in ENGLISH.words("thanWords")), default=-1
    )
    comparisons |= positions(one for one in found if one.meaning.role == "compare" and one.start < last_than)
    # "Not only this but also that" denies nothing.
    last_but = max((at for at, token in enumerate(sentence.tokens) if token.text == "but"), default=-1)
    idioms = positions(one for one in found if one.meaning.role == "ignorable" and one.end < last_but)
    return [
        one
        for one in found
        if (one.start not in comparisons or not (one.meaning.role == "extreme" or one.meaning.value == "-"))
        and (one.start not in idioms or one.meaning.role != "not")
    ]


def _all_operators(sentence: Sentence) -> list[Phrase]:
    return [
        Phrase(start, end, operator, (f"operator|{operator.role}", f"operator|{operator.role}|{operator.words}"))
        for start, end, said in spellings_in(sentence)
        for operator in _operators().get(said, ())
    ]


def find_texts(sentence: Sentence, operators: list[Phrase]) -> Iterator[Phrase]:
    """Quotations, and words that need no quotation marks: "the letter a", "starts with D"."""
    yield from (
        Phrase(span.start, span.stop, Text((text,)), ("text|quoted",)) for span, text in sentence.quotes.items()
    )
    for at, role in ((one.end, one.meaning.role) for one in operators if one.end < len(sentence)):
        word = sentence.tokens[at].text
        if (
            role in ("like", "literally")
            and word.isalnum()
            and not sentence.is_quoted(at)
            and (
                sentence.is_marked(at)
                or word.isdecimal()
                or (role == "literally" and not sentence.is_function_word(at))
            )
        ):
            yield Phrase(at, at + 1, Text((sentence.written(at, at + 1),)), (f"text|after {role}",))


@cache
def spelling(phrase: str) -> Spelling:
    return tuple(token.text for token in tokenize(phrase))


def spellings_in(sentence: Sentence) -> Iterator[tuple[int, int, Spelling]]:
    texts = tuple(token.text for token in sentence.tokens)
    return ((start, end, texts[start:end]) for start, end in sentence.spans(_MAX_OPERATOR_TOKENS))


@cache
def _operators() -> dict[Spelling, list[Operator]]:
    found: dict[Spelling, list[Operator]] = {
        (",",): [Operator("connective", ",", ",")],
        ("-",): [Operator("connective", "-", "-")],
    }
    for role, values in ENGLISH.mapping("cues").items():
        for value, phrases in values.items():
            for phrase in phrases.split(", "):
                found.setdefault(spelling(phrase), []).append(Operator(role, value, phrase))
    for word in units():
        found.setdefault((word,), []).append(Operator("unit", word))
    for connective in [
        one for said, listed in found.items() if len(said) == 1 for one in listed if one.value in ("and", "or")
    ]:
        found.setdefault((",", connective.words), []).append(connective)
    return found
