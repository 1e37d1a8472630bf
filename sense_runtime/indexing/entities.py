"""Rule-based entity recognition: the names that a passage writes, is about, or links to."""

from functools import lru_cache
from itertools import groupby
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from sense_runtime.artifacts.arrow import value_reader, whole
from sense_runtime.kernels.arrays import MentionRole
from sense_runtime.kernels.gazetteer import FILLER, LOWER, MAX_WORDS, UPPER
from sense_runtime.text.names import MAX_NAME_WORDS, name_spans, span_key, title_keys
from sense_runtime.text.words import count_words, phrase_key, words

assert MAX_NAME_WORDS == MAX_WORDS, "The kernel has a bit for each length of a name."
# A text that opens with a name within this many words is taken to be about it.
_LEAD_WORDS = 2


def read_names(text: str) -> tuple[str, list[int], list[str]]:
    """A text's stems and its words' traits, as the gazetteer takes them, and what it writes as names."""
    tokens = words(text)
    traits = [_traits(text[word.start : word.end]) for word in tokens]
    spans = name_spans(text, tokens)
    for start, end in spans:
        traits[start] |= 1 << end - start - 1
    return "\n".join([word.stem for word in tokens]), traits, list({span_key(tokens, span): None for span in spans})


@lru_cache(maxsize=1 << 17)
def _traits(written: str) -> int:
    (word,) = words(written)
    is_filler = word.is_stop or (word.text.isdigit() and len(word.text) < 3)
    return FILLER * is_filler | UPPER * written[0].isupper() | LOWER * written[0].islower()


def document_subjects(title: str, opening: str) -> dict[str, MentionRole]:
    """What every passage of a document is about: its title, and the name that its first passage opens with."""
    full, *short = title_keys(title) or [""]
    aliases = dict.fromkeys([*short, *_opening_name(opening, full)], MentionRole.ALIAS)
    return aliases | ({full: MentionRole.TITLE} if full else {})


def heading_subject(section: str) -> str | None:
    """A heading of one word, such as Notes, is a kind of section and not a subject."""
    return heading if " " in (heading := phrase_key(section.rpartition(" > ")[2])) else None


def _opening_name(text: str, title: str) -> list[str]:
    """The name that a text opens with, unless the text has a title and this is another name."""
    tokens = words(text[:200])
    early = [span for span in name_spans(text, tokens) if span[0] <= _LEAD_WORDS]
    if not (opening := [span for span in early if all(word.is_stop for word in tokens[: span[0]])]):
        return []
    span = max(opening, key=lambda span: span[1] - span[0])
    stems = span_key(tokens, span).split()
    if title:
        return [" ".join(stems)] if len(stems) > 1 and set(stems) & set(title.split()) else []
    # People are introduced in full, and mentioned without their middle names.
    spans = [span, (0, span[1])]
    return [*(span_key(tokens, span) for span in spans), *([f"{stems[0]} {stems[-1]}"] if len(stems) > 2 else [])]


def link_mentions(passages: pa.Table, links: pa.Table) -> list[tuple[int, int, MentionRole, int]]:
    """Hyperlinks as mentions: each has its passage, the linked document in place of a name, its role and its word."""
    documents = passages["document_row"].to_numpy()
    starts = np.searchsorted(documents, np.arange(documents.max(initial=0) + 2)).tolist()
    text_of, document_of = (value_reader(whole(passages[name])) for name in ("text", "document"))
    found = []
    for origin, pairs in groupby(zip(*links.to_pydict().values(), strict=True), lambda pair: pair[0]):
        texts = {row: text_of(row) for row in range(starts[origin], starts[origin + 1])}
        for _, target in pairs:
            found.append((starts[target], target, MentionRole.TITLE, 0))
            file = f"{PurePosixPath(document_of(starts[target])).stem}."
            linking = {row: text[: text.find(file)] for row, text in texts.items() if file in text} or {
                starts[origin]: ""
            }
            found += [(row, target, MentionRole.MENTION, count_words(before)) for row, before in linking.items()]
    return found
