"""A question as tokens, and which of them carry no content."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

import regex

from sense_runtime.sql.english.wording import stem_list, word_list
from sense_runtime.text.words import Word, words

# Operators are tokens too. Were they dropped, "price > 5" would be read as "price 5".
_SYMBOL = regex.compile(r"[<>!]=|<>|[<>=≤≥≠%+*/~,;:.?!]|(?<=\s)-(?=\s)")
_QUOTED = regex.compile(r"""(?<!\w)(?:"([^"]+)"|'(.+?)'|“([^”]+)”|\u2018(.+?)\u2019)(?!\w)""")
_STOPS = frozenset(".?!;:")
# A longer text is several questions, or a story.
_MOST_TOKENS = 60


def tokenize(text: str) -> list[Word]:
    symbols = [Word(found[0], found[0], found.start(), found.end()) for found in _SYMBOL.finditer(text)]
    return sorted([*words(text), *symbols], key=lambda token: token.start)


class Sentence:
    """Places are counted in tokens."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = tokenize(text)
        self.quotes = {
            span: found[found.lastindex or 0]
            for found in _QUOTED.finditer(text)
            if (span := self.span(found.start(), found.end()))
        }
        self._quoted = {place for span in self.quotes for place in span}
        self._inside_quotes = {place for span in self.quotes for place in span[1:]}
        # Capitals mark a name only in a question that is otherwise in lower case.
        self._cased = any(text[token.start].islower() for token in self.tokens)

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def is_too_long(self) -> bool:
        return len(self) > _MOST_TOKENS

    def span(self, start: int, end: int) -> range:
        """The tokens that the characters from `start` up to `end` touch."""
        first = bisect_right(self.tokens, start, key=lambda token: token.end)
        return range(first, bisect_left(self.tokens, end, key=lambda token: token.start))

    def written(self, start: int, end: int) -> str:
        return self.text[self.tokens[start].start : self.tokens[end - 1].end]

    def words(self, start: int, end: int) -> set[str]:
        return {token.text for token in self.tokens[start:end]}

    def spans(self, longest: int) -> Iterator[tuple[int, int]]:
        """Every run of up to `longest` tokens outside quotation marks."""
        for start in range(len(self)):
            for end in range(start + 1, min(start + longest, len(self)) + 1):
                if end - 1 in self._quoted:
                    break
                yield start, end

    def splits_quote(self, span: range) -> bool:
        return span.start in self._inside_quotes or span.stop in self._inside_quotes

    def is_marked(self, place: int) -> bool:
        """Whether quotation marks or a capital say that the token is a name, as in "grade A"."""
        capital = self._cased and self.text[self.tokens[place].start].isupper()
        return place in self._quoted or (capital and not self._opens(place))

    def is_stop(self, place: int) -> bool:
        return self.tokens[place].text in _STOPS

    def is_break(self, place: int) -> bool:
        """Whether the token can only stand between two clauses."""
        text = self.tokens[place].text
        return place not in self._quoted and (text in _STOPS or text in word_list("joiners") or self.is_request(place))

    def is_request(self, place: int) -> bool:
        """Whether the token is a verb such as "show". Inside a clause, the same word is a noun."""
        if self.tokens[place].text not in word_list("requests"):
            return False
        before = self.tokens[place - 1].text if place else "."
        if self.tokens[place].text in word_list("labelWords"):
            return before in _STOPS
        return before in _STOPS or before in word_list("joiners") or before in word_list("beforeRequests")

    def is_glue(self, place: int) -> bool:
        text = self.tokens[place].text
        # "Where is it?" asks for something; in "rows where", the word only joins.
        asks = text in word_list("openQuestions") and self._opens(place)
        # After a verb, "by" names the doer, and not a grouping or an order.
        if place and text in word_list("agents") and (self.is_relation(place - 1) or self.is_light(place - 1)):
            return self.tokens[place - 1].text not in word_list("sortVerbs")
        if 0 < place < len(self) - 1 and {self.tokens[place - 1].text, self.tokens[place + 1].text} <= word_list(
            "pronouns"
        ):
            return text in word_list("glue") or text in word_list("alternatives")  # "His or her"
        # "Taller than some" is not "taller than all".
        if place and text in word_list("someWords") and self.tokens[place - 1].text in word_list("thanWords"):
            return False
        return text in word_list("glue") and not asks and not self.is_marked(place)

    def is_light(self, place: int) -> bool:
        """Whether the token is a word such as "located", which means nothing unless the data gives it a meaning."""
        return self.tokens[place].text in word_list("light") and not self.is_marked(place)

    def is_relation(self, place: int) -> bool:
        """Whether the token is a verb such as "wrote", which only says that two things are related."""
        token = self.tokens[place]
        # "Publisher" and "buildings" have a verb's stem, and after "the" even the verb's own form is a noun.
        inflected = token.text in word_list("relations") or token.text.endswith(tuple(word_list("verbEndings")))
        verb = inflected or token.text[:-1] in word_list("relations")
        noun = self.follows_article(place)
        return verb and token.stem in stem_list("relations") and not noun and not self.is_marked(place)

    def follows_article(self, place: int) -> bool:
        before = self.tokens[place - 1].text if place else ""
        return before in word_list("beforeNouns") or (before in word_list("determiners") and self._opens(place - 1))

    def is_plain_word(self, place: int) -> bool:
        """Whether the token is an ordinary content word, for which a synonym may be sought."""
        token = self.tokens[place]
        ordinary = token.text.isalpha() and not token.is_stop and not self.is_marked(place)
        return ordinary and self.is_content(place) and not self.is_relation(place)

    def is_content(self, place: int) -> bool:
        return not (self.is_break(place) or self.is_glue(place) or self.is_light(place))

    def _opens(self, place: int) -> bool:
        return place == 0 or self.tokens[place - 1].text in _STOPS
