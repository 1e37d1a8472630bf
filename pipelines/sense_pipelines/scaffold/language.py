"""Extracts a document's sentences, and chooses the embedder for the language of the documents."""

from collections.abc import Iterable

import regex

from sense_pipelines.steps.languages import language_shares
from sense_runtime.chunking.document import Document
from sense_runtime.models.embedding.pins import MULTILINGUAL_MODEL
from sense_runtime.text.sentences import SENTENCE_END, split_after
from sense_runtime.text.words import words

_CHARS_READ = 20_000
_SENTENCE_WORDS = range(6, 60)
_SENTENCE = regex.compile(r"\p{L}[^{}<>=|`\[\]]*[\p{Sentence_Terminal}]")
_PIECE = regex.compile(r"(?s).{1,500}")
_MAX_NON_ENGLISH_SHARE = 0.25


def sentences_of(document: Document) -> list[str]:
    """Whole sentences of a middling length, with no markup or code in them."""
    pieces = (
        " ".join(piece.split()) for piece in split_after(regex.sub(r"(?m)^#.*", "", _start(document)), SENTENCE_END)
    )
    return [piece for piece in pieces if _SENTENCE.fullmatch(piece) and len(words(piece)) in _SENTENCE_WORDS]


def embedder_for(documents: Iterable[Document]) -> dict[str, str] | None:
    """The multilingual model if much of the text is not English, and otherwise None, for the default."""
    shares = language_shares(piece for document in documents for piece in _PIECE.findall(_start(document)))
    foreign = sum(share for language, share in shares.items() if language != "en")
    return {"model": MULTILINGUAL_MODEL} if foreign > _MAX_NON_ENGLISH_SHARE else None


def _start(document: Document) -> str:
    return document.text[document.body_start :][:_CHARS_READ]
