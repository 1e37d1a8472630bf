"""Identifies the languages of a pack's text, which choose its stemmers and, in `sense init`, its embedder."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from sense_runtime.text.analyzers import analyzed_as, analyzer_for
from sense_runtime.text.words import Analyzer, words

_SAMPLE_SIZE = 1000
_CHARS_READ = 500
_MIN_CONFIDENCE = 0.5
_NO_LANGUAGE = ("und", "zxx")
# English runs at about 0.4. Its neighbours share a few short words with it, which gives them up to 0.15.
_ENGLISH_STOP_WORD_SHARE = 0.25
_MIN_SHARE = 0.05


def language_shares(texts: Iterable[str]) -> dict[str, float]:
    """Each language's share of the texts, by ISO 639 code, the largest first. Code and figures count for none."""
    lengths: Counter[str] = Counter()
    unknown = []
    for text in (text[:_CHARS_READ] for text in texts):
        if _is_plainly_english(text):
            lengths["en"] += len(text)
        else:
            unknown.append(text)
    # The identifier takes a second to load, which an English pack is spared.
    if sum(map(len, unknown)) > _MIN_SHARE * lengths["en"]:
        for text in unknown:
            if (language := _identifier().classify(text)[0]) not in _NO_LANGUAGE:
                lengths[language] += len(text)
    return {language: length / lengths.total() for language, length in lengths.most_common()}


def choose_analyzer(passages: pa.Table | pa.RecordBatch) -> Analyzer:
    """The analyzer for the languages that each make up a twentieth or more of an even sample of the passages."""
    sample = passages["text"].take(np.arange(0, len(passages), len(passages) // _SAMPLE_SIZE + 1))
    return _analyzer_of(tuple(text[:_CHARS_READ] for text in sample.to_pylist()))


@lru_cache(maxsize=1)
def _analyzer_of(sample: tuple[str, ...]) -> Analyzer:
    """Both the index and the rows ask."""
    shares = language_shares(sample)
    found = {analyzed_as(language) for language, share in shares.items() if share >= _MIN_SHARE}
    return analyzer_for(tuple(sorted(filter(None, found))))


def _is_plainly_english(text: str) -> bool:
    found = [word for word in words(text) if word.text.isalpha()]
    return sum(word.is_stop and word.text.isascii() for word in found) > _ENGLISH_STOP_WORD_SHARE * len(found)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True, min_confidence=_MIN_CONFIDENCE)
