"""A model's tokenizer. It gives the same results with `tokenizers` 1.x and with 0.x, which transformers still needs."""

from collections.abc import Sequence
from pathlib import Path

import tokenizers

from sense_runtime.models.embedding.model_files import parsing


class Tokenizer:
    def __init__(self, file: Path, max_length: int) -> None:
        """`max_length` is the most tokens that the model takes, counting its special tokens."""
        with parsing(file):
            loaded = tokenizers.Tokenizer.from_file(str(file))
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
        self._encode = loaded.encode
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
        if len(texts) == 1:  # A batch would wake the library's threads.
            encodings = [self._encode(texts[0], add_special_tokens=False)]
        else:
            encodings = self._encode_batch(list(texts), add_special_tokens=False)
        return [self._before + encoding.ids[: self._max_tokens] + self._after for encoding in encodings]
