"""Finds what looks like a name in running text: runs of capitalised words, and identifiers."""

import re
from collections.abc import Iterator, Sequence

from sense_runtime.text.language import NAME_CONNECTORS, question_form
from sense_runtime.text.words import Word, phrase_key

# The positions of the first word and of the one after the last.
Span = tuple[int, int]

MAX_NAME_WORDS = 12

_WITHIN_A_NAME = re.compile(r"[ \u00a0]|[-'\u2019]|\s&\s|\s?[\"\u201c\u201d]\s?")
_AFTER_AN_INITIAL = re.compile(r"\. ?")
_WITHIN_AN_IDENTIFIER = ("_", "::")
_YEAR = re.compile(r"(?<![\w.,])(?:19|20)\d\d\b")
_MAX_CAPITALISED = 3
_QUALIFIER = re.compile(r"\s*(\(.*\)|,.*|:\s.*)$")


def name_spans(text: str, parts: Sequence[Word]) -> list[Span]:
    """Runs of capitalised words, alone and joined: `Bank of England` gives `Bank`, `England` and the whole."""
    runs = list(_runs(text, parts))
    spans = list(runs)
    for number, (start, end) in enumerate(runs):
        for following, last in runs[number + 1 : number + 3]:
            between = parts[end:following]
            gap = text[parts[end - 1].end : parts[following].start]
            if not between or gap.split() != [word.text for word in between if word.text in NAME_CONNECTORS]:
                break
            spans.append((start, end := last))
    return [(start, end) for start, end in [*spans, *_identifiers(text, parts)] if end - start <= MAX_NAME_WORDS]


def named_things(text: str, parts: Sequence[Word]) -> list[str]:
    """The names, codes and years that a question holds, as it writes them. A title in capitals has none."""
    content = [word for word in parts if not word.is_stop]
    if len(content) > _MAX_CAPITALISED and all(not text[word.start].islower() for word in content):
        return []
    found = []
    for start, end in _runs(text, parts):
        first, following = parts[start], parts[end : end + 1]
        opens = not start or text[: first.start].rstrip().endswith((".", "?", "!", ":", "\n"))
        is_marked = not text[first.start : first.end].istitle() or [word.text for word in following] == ["s"]
        start += opens and not is_marked and (end - start == 1 or first.text in question_form("request"))
        if start < end and parts[end - 1].end - parts[start].start > 1:
            found.append(text[parts[start].start : parts[end - 1].end])
    years = [year for year in _YEAR.findall(text) if not any(year in name for name in found)]
    return list(dict.fromkeys([*found, *years]))


def is_written_as_name(text: str, parts: Sequence[Word], span: Span) -> bool:
    """Whether the span is several words, a number, or has a capital that does not just open the text."""
    first = text[parts[span[0]].start]
    return span[1] - span[0] > 1 or first.isdigit() or (first.isupper() and (span[0] > 0 or len(parts) == 1))


def title_forms(title: str) -> list[str]:
    """A title and, if it has one, its short form: without a closing bracket or comma part."""
    return list(dict.fromkeys([title, _QUALIFIER.sub("", title)]))


def title_keys(title: str) -> list[str]:
    return [key for key in dict.fromkeys(map(phrase_key, title_forms(title))) if key]


def span_key(parts: Sequence[Word], span: Span) -> str:
    return " ".join(word.stem for word in parts[span[0] : span[1]])


def _runs(text: str, parts: Sequence[Word]) -> Iterator[Span]:
    start = None
    for number, word in enumerate(parts):
        capitalised = text[word.start].isupper()
        if start is not None:
            before = parts[number - 1]
            gap = text[before.end : word.start]
            joined = _WITHIN_A_NAME.fullmatch(gap) or (len(before.text) <= 2 and _AFTER_AN_INITIAL.fullmatch(gap))
            if not (capitalised and joined):
                yield start, number
                start = None
        # A sentence's first word has its capital whatever it is.
        if start is None and capitalised and not word.is_stop:
            start = number
    if start is not None:
        yield start, len(parts)


def _identifiers(text: str, parts: Sequence[Word]) -> Iterator[Span]:
    """`snake_case`, `paths::like_this`, codes such as `AB-12`, and anything set as code."""
    start = 0
    for end in range(1, len(parts) + 1):
        last = parts[end - 1]
        if end < len(parts):
            gap = text[last.end : parts[end].start]
            if gap in _WITHIN_AN_IDENTIFIER or (gap == "-" and parts[end].text.isdigit() and not last.text.isdigit()):
                continue
        if end - start > 1 or (text[last.start - 1 : last.start] == "`" and not last.is_stop):
            yield start, end
        start = end
