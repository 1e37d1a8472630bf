"""Rule-based entity recognition: the names that a passage mentions, is about, or links to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

import pyarrow as pa

from sense_runtime.kernels.arrays import MentionRole
from sense_runtime.text.names import MAX_NAME_WORDS, name_spans, span_key, title_keys
from sense_runtime.text.words import Word, phrase_key, words

# A passage's names, as stems joined by spaces, each with its role and the position of its first word.
Entities = dict[str, tuple[MentionRole, int]]

# A text that opens with a name within this many words is taken to be about it.
_LEAD_WORDS = 2
_TITLE, _ALIAS = (MentionRole.TITLE, 0), (MentionRole.ALIAS, 0)


class Gazetteer:
    """Every name known in a corpus, as a trie of stems that finds them in a text."""

    def __init__(self, names: set[str]) -> None:
        prefixes = (" ".join(stems[:length]) for stems in map(str.split, names) for length in range(1, len(stems)))
        self._is_name = dict.fromkeys(prefixes, False) | dict.fromkeys(names, True)

    def mentioned_in(self, text: str) -> Entities:
        tokens = words(text)
        written_as_names = set(name_spans(text, tokens))
        found: Entities = {}
        covered_to = 0
        for start in range(len(tokens)):
            for end, key in reversed(list(self._starting_at(tokens, start))):
                if all(word.is_stop or (word.text.isdigit() and len(word.text) < 3) for word in tokens[start:end]):
                    continue
                initial = text[tokens[start].start]
                if (start, end) in written_as_names or (end - start > 1 and initial.isupper()):
                    role = MentionRole.MENTION if end > covered_to else MentionRole.PART
                    covered_to = max(covered_to, end)
                else:
                    role = MentionRole.PLAIN_WORDS if initial.islower() else MentionRole.PART
                if key not in found or role < found[key][0]:
                    found[key] = role, start
        return found

    def _starting_at(self, tokens: Sequence[Word], start: int) -> Iterator[tuple[int, str]]:
        key = ""
        for end, word in enumerate(tokens[start : start + MAX_NAME_WORDS], start + 1):
            key = f"{key} {word.stem}" if key else word.stem
            if (is_name := self._is_name.get(key)) is None:
                return
            if is_name:
                yield end, key


def subject_entities(passages: pa.Table) -> Iterable[Entities]:
    """What each passage is about: its document's title and opening name, and its own heading."""
    previous = -1
    of_document: Entities = {}
    for passage in passages.select(["document_row", "title", "section", "text"]).to_pylist():
        if passage["document_row"] != previous:
            previous = passage["document_row"]
            full, *short = title_keys(passage["title"]) or [""]
            aliases = [*short, *_opening_name(passage["text"], full)]
            of_document = dict.fromkeys(aliases, _ALIAS) | ({full: _TITLE} if full else {})
        heading = phrase_key(passage["section"].rpartition(" > ")[2])
        yield ({heading: _ALIAS} if " " in heading else {}) | of_document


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


def link_entities(passages: pa.Table, links: pa.Table) -> dict[int, Entities]:
    """Hyperlinks as mentions, by passage row. Each linked document gets a name that no text can spell."""
    rows: dict[int, list[int]] = defaultdict(list)
    for row, document in enumerate(passages["document_row"].to_pylist()):
        rows[document].append(row)
    found: dict[int, Entities] = defaultdict(dict)
    for link in links.to_pylist():
        name, origins, target = f"#{link['target']}", rows[link["origin"]], rows[link["target"]][0]
        found[target][name] = _TITLE
        file = PurePosixPath(passages["document"][target].as_py()).stem
        offsets = {row: passages["text"][row].as_py().find(f"{file}.") for row in origins}
        linking = {row: offset for row, offset in offsets.items() if offset >= 0} or {origins[0]: 0}
        for row, offset in linking.items():
            found[row][name] = MentionRole.MENTION, len(words(passages["text"][row].as_py()[:offset]))
    return found
