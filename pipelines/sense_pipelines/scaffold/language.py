"""Extracts a document's sentences, and detects whether it is English from its share of stop words."""

import regex

from sense_runtime.chunking.document import Document
from sense_runtime.text.sentences import SENTENCE_END, split_after
from sense_runtime.text.words import words

_CHARS_READ = 20_000
_SENTENCE_WORDS = range(6, 60)
_SENTENCE = regex.compile(r"\p{L}[^{}<>=|`\[\]]*[\p{Sentence_Terminal}]")
# English runs at about 0.4. Its neighbours share a few short words with it, which gives them up to 0.15.
_MIN_STOP_WORD_SHARE = 0.2
_MIN_WORDS = 8


def sentences_of(document: Document) -> list[str]:
    """Whole sentences of a middling length, with no markup or code in them."""
    text = document.text[document.body_start :][:_CHARS_READ]
    pieces = (" ".join(piece.split()) for piece in split_after(regex.sub(r"(?m)^#.*", "", text), SENTENCE_END))
    return [piece for piece in pieces if _SENTENCE.fullmatch(piece) and len(words(piece)) in _SENTENCE_WORDS]


def is_english(document: Document) -> bool | None:
    """Returns None where there is too little running text to tell."""
    letters = regex.findall(r"\p{L}", document.text[:_CHARS_READ])
    if len(regex.findall(r"\P{Latin}", "".join(letters))) > len(letters) / 4:
        return False
    found = words(" ".join(sentences_of(document)))
    if len(found) < _MIN_WORDS:
        return None
    return sum(word.is_stop for word in found) >= _MIN_STOP_WORD_SHARE * len(found)
