"""A question as tokens, and which of them a parse may pass over."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

import regex

from sense_runtime.sql.english.wording import ENGLISH, word_classes
from sense_runtime.text.words import Word, words

STOP = "."
VERB = "VERB"
CREATION = "CREATION"
"""A verb, such as "place", that can mean no more than that a row came to be."""
LIGHT = "LIGHT"
LINKED = "LINKED"
"""A verb or a light word that also names something in the tables."""
REQUEST = "REQUEST"

# Operators are tokens too. Were they dropped, "price > 5" would be read as "price 5".
_SYMBOL = regex.compile(r"[<>!]=|<>|[<>=≤≥≠%#&+*/~,;:.?!]|(?<=\s)-(?=\s)")
_QUOTED = regex.compile(r"""(?<!\w)(?:"([^"]+)"|'(.+?)'|“([^”]+)”|\u2018(.+?)\u2019)(?!\w)""")
_STOPS = frozenset(".?!;:")
# A longer text is several questions, or a story.
_MAX_TOKENS = 60


def tokenize(text: str) -> list[Word]:
    symbols = [Word(found[0], found[0], found.start(), found.end()) for found in _SYMBOL.finditer(text)]
    return sorted([*words(text), *symbols], key=lambda token: token.start)


class Sentence:
    """Positions are counted in tokens."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = tokenize(text)
        self.quotes = {
            span: found[found.lastindex or 0]
            for found in _QUOTED.finditer(text)
            if (span := self.span(found.start(), found.end()))
        }
        self._quoted = {at for span in self.quotes for at in span}
        self._inside_quotes = {at for span in self.quotes for at in span[1:]}
        # Capitals mark a name only in a question that is otherwise in lower case.
        self._cased = any(text[token.start].islower() for token in self.tokens)
        self.fillers = {at: filler for at in range(len(self)) if (filler := self._filler(at))}
        """The tokens that a parse may pass over, each as a function word, or as the class that it belongs to."""

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def is_too_long(self) -> bool:
        return len(self) > _MAX_TOKENS

    def span(self, start: int, end: int) -> range:
        """The tokens that the characters from `start` up to `end` touch."""
        first = bisect_right(self.tokens, start, key=lambda token: token.end)
        return range(first, bisect_left(self.tokens, end, key=lambda token: token.start))

    def written(self, start: int, end: int) -> str:
        return self.text[self.tokens[start].start : self.tokens[end - 1].end]

    def spans(self, longest: int) -> Iterator[tuple[int, int]]:
        """Every run of up to `longest` tokens outside quotation marks."""
        for start in range(len(self)):
            for end in range(start + 1, min(start + longest, len(self)) + 1):
                if end - 1 in self._quoted:
                    break
                yield start, end

    def splits_quote(self, span: range) -> bool:
        return span.start in self._inside_quotes or span.stop in self._inside_quotes

    def is_quoted(self, at: int) -> bool:
        return at in self._quoted

    def is_marked(self, at: int) -> bool:
        """Whether quotation marks or a capital say that the token is a name, as in "grade A"."""
        capital = self._cased and self.text[self.tokens[at].start].isupper() and self.tokens[at].text != "i"
        return at in self._quoted or (capital and not self._opens(at))

    def is_content(self, at: int) -> bool:
        return self.fillers.get(at, VERB) in (VERB, CREATION)

    def is_function_word(self, at: int) -> bool:
        return self.fillers.get(at, VERB) not in (VERB, CREATION, LIGHT)

    def is_plain_word(self, at: int) -> bool:
        """Whether the token is an ordinary content word, for which a synonym may be sought."""
        token = self.tokens[at]
        return token.text.isalpha() and not token.is_stop and not self.is_marked(at) and at not in self.fillers

    def _filler(self, at: int) -> str:
        token, before = self.tokens[at], self.tokens[at - 1].text if at else STOP
        if self.is_marked(at):
            return ""
        if token.text in _STOPS:
            return STOP
        if token.text in ENGLISH.words("stateWords") and "BE" in (
            word_classes().get(one.text) for one in self.tokens[max(at - 2, 0) : at]
        ):
            return ""  # "Are open" says something of the rows, where "did they open" may not.
        follows_break = before in _STOPS or before in ENGLISH.words("joiners") | ENGLISH.words("beforeRequests")
        if token.text in ENGLISH.words("requests") and follows_break:
            return REQUEST
        if token.text in ENGLISH.words("functionWords") | ENGLISH.words("joiners"):
            return word_classes().get(token.text, token.text)
        if token.text in ENGLISH.words("lightWords"):
            return LIGHT
        # "Publisher" and "buildings" have a verb's stem, and after "the" even the verb's own form is a noun.
        verbs = ENGLISH.words("relationVerbs")
        is_verb = token.text in verbs or token.text[:-1] in verbs
        is_verb |= token.text.endswith(tuple(ENGLISH.words("verbEndings"))) and token.stem in ENGLISH.stems(
            "relationVerbs"
        )
        return (
            (CREATION if token.stem in ENGLISH.stems("creationVerbs") else VERB)
            if is_verb and before not in ENGLISH.words("beforeNouns")
            else ""
        )

    def _opens(self, at: int) -> bool:
        return at == 0 or self.tokens[at - 1].text in _STOPS
