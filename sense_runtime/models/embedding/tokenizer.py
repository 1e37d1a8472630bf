"""A model's tokenizer. It gives the same results with `tokenizers` 1.x and with 0.x, which transformers still needs."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import tokenizers
from numpy.typing import NDArray

from sense_runtime.models.embedding.model_files import parsing

# Combining marks, control and format characters, and spaces: what a normalizer may remove.
_IGNORED = ("Mn", "C", "Z")


class Tokenizer:
    def __init__(self, file: Path, max_length: int) -> None:
        """`max_length` is the most tokens that the model takes, counting its special tokens."""
        with parsing(file):
            loaded = tokenizers.Tokenizer.from_file(str(file))
        self._subword_prefix = getattr(loaded.model, "continuing_subword_prefix", None) or ""
        # The file's own padding and truncation are left from training, and sentence-transformers ignores them too.
        if tokenizers.__version__.startswith("0."):
            loaded.no_padding()
            loaded.no_truncation()
            self._encode_batch = loaded.encode_batch_fast
        else:
            loaded.padding = loaded.truncation = None
            with parsing(file):
                loaded = loaded.compile()
            self._encode_batch = loaded.encode_batch
        self._decode = loaded.decode
        # Whether white space is encoded as written, as byte-level tokenizers do.
        self.keeps_white_space: bool = loaded.decode(loaded.encode("a\n").ids, skip_special_tokens=True) == "a\n"
        # The special tokens that the model expects around a text, such as [CLS] and [SEP].
        framed, bare = loaded.encode("a").ids, loaded.encode("a", add_special_tokens=False).ids
        start = framed.index(bare[0])
        self._before, self._after = framed[:start], framed[start + len(bare) :]
        self._max_tokens = max_length - len(self._before) - len(self._after)

    def count(self, texts: Sequence[str]) -> list[int]:
        return [len(encoding) for encoding in self._encode_batch(list(texts), add_special_tokens=False)]

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """The model's input for each text: truncated to `max_length`, with the special tokens."""
        encodings = self._encode_batch(list(texts), add_special_tokens=False)
        return [self._before + encoding.ids[: self._max_tokens] + self._after for encoding in encodings]

    def offsets(self, text: str, ids: Sequence[int]) -> NDArray[np.int64]:
        """Where each token of `encode` starts and ends in the text; 0 and 0 for the special tokens around it.

        They are found by aligning the tokens with the text, since `tokenizers` 1.x does not report them.
        """
        own = ids[len(self._before) : len(ids) - len(self._after)]
        pieces = [self._decode([token], skip_special_tokens=False).removeprefix(self._subword_prefix) for token in own]
        spans = [(0, 0)] * len(self._before) + _align(text, pieces) + [(0, 0)] * len(self._after)
        return np.array(spans, np.int64).reshape(-1, 2)


def _align(text: str, pieces: Sequence[str]) -> list[tuple[int, int]]:
    """Finds each piece in the text, in order. Pieces that it lacks, such as [UNK], share the text between the rest."""
    folded = "".join(map(_fold, text))
    origins = [at for at, character in enumerate(text) for _ in _fold(character)]
    spans: list[tuple[int, int]] = []
    cursor = unknown = 0
    for written in pieces:
        piece = "".join(map(_fold, written))
        if not piece and not unknown:  # White space or an accent; or, if empty, the mark that begins the next word.
            end = spans[-1][1] if spans else 0
            if not written and text[end : end + 1].isspace():
                end += 1
            spans.append((end, end + 1))
        elif piece and (start := folded.find(piece, cursor, None if unknown else cursor + len(piece))) >= 0:
            spans += _even_spans(origins[cursor:start], unknown)
            cursor, unknown = start + len(piece), 0
            spans.append((origins[start], origins[cursor - 1] + 1))
        else:
            unknown += 1
    return spans + _even_spans(origins[cursor:], unknown)


def _even_spans(positions: Sequence[int], count: int) -> list[tuple[int, int]]:
    """Divides these characters evenly into `count` spans."""
    if not positions:
        return [(0, 0)] * count
    size = len(positions)
    return [(positions[n * size // count], positions[((n + 1) * size - 1) // count] + 1) for n in range(count)]


@lru_cache(maxsize=1 << 14)
def _fold(character: str) -> str:
    parts = unicodedata.normalize("NFKD", character).casefold()
    return "".join(part for part in parts if not unicodedata.category(part).startswith(_IGNORED))
