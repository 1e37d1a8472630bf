"""Makes the mention links of an index: which passages each name stands in. It stores names by items, never pairs."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.mentions import hash_cues
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.kernels.arrays import MentionRole
from sense_runtime.text.names import MAX_NAME_WORDS, Span, name_spans, span_key, title_keys
from sense_runtime.text.words import Word, phrase_key, words

# A passage's names, each with its role and the word at which it stands.
_Found = dict[str, tuple[MentionRole, int]]

# A text that opens with a name within this many words is taken to be about it.
_LEAD_WORDS = 2
_SPLIT_AT_ONCE = 50_000


def mention_tables(
    passages: pa.Table,
    links: pa.Table | None = None,
    advance: Callable[[int], None] = lambda done: None,
    *,
    whole_corpus: bool = True,
) -> dict[str, pa.Table]:
    """Two passes, each linear in the text: one to collect the names, and one to find them wherever they stand."""
    texts = passages["text"].to_pylist()
    subjects = list(subjects_of(passages))
    names, stems = Names(), []
    for text, own in zip(texts, subjects, strict=True):
        parts = words(text)
        stems.append(span_key(parts, (0, len(parts))))
        for key in [*own, *(span_key(parts, span) for span in name_spans(text, parts))]:
            names.add(key)
    explicit = explicit_links(passages, links) if links is not None else {}

    ids: dict[str, int] = {}
    name_ids, rows, roles, places = array("i"), array("i"), array("b"), array("i")
    for row, (text, own) in enumerate(zip(texts, subjects, strict=True)):
        for key, (role, place) in (names.mentioned_in(text) | own | explicit.get(row, {})).items():
            name_ids.append(ids.setdefault(key, len(ids)))
            rows.append(row)
            roles.append(role)
            places.append(place)
        advance(1)
    columns = map(np.asarray, (name_ids, rows, roles, places))
    return link_tables(pa.chunked_array([stems], pa.large_string()), whole_corpus, hash_keys(ids), *columns)


class Names:
    def __init__(self) -> None:
        # True for a name, and False for what is only the start of one.
        self._known: dict[str, bool] = {}

    def add(self, key: str) -> None:
        if not self._known.get(key):
            stems = key.split()
            for length in range(1, len(stems)):
                self._known.setdefault(" ".join(stems[:length]), False)
            self._known[key] = True

    def mentioned_in(self, text: str) -> _Found:
        parts = words(text)
        written = set(name_spans(text, parts))
        found: _Found = {}
        reach = 0
        for start in range(len(parts)):
            for end, key in reversed(list(self._starting_at(parts, start))):
                if all(word.is_stop or (word.text.isdigit() and len(word.text) < 3) for word in parts[start:end]):
                    continue
                is_name = (start, end) in written or (end - start > 1 and text[parts[start].start].isupper())
                role = (
                    MentionRole.PLAIN_WORDS if text[parts[start].start].islower() and not is_name else MentionRole.PART
                )
                role = MentionRole.MENTION if is_name and end > reach else role
                reach = max(reach, end) if is_name else reach
                if key not in found or role < found[key][0]:
                    found[key] = role, start
        return found

    def _starting_at(self, parts: Sequence[Word], start: int) -> Iterator[tuple[int, str]]:
        key = ""
        for end, word in enumerate(parts[start : start + MAX_NAME_WORDS], start + 1):
            key = f"{key} {word.stem}" if key else word.stem
            if (is_name := self._known.get(key)) is None:
                return
            if is_name:
                yield end, key


def subjects_of(passages: pa.Table) -> Iterator[_Found]:
    """What each passage is about: its document's title and opening name, and its own heading."""
    previous = -1
    of_document: _Found = {}
    for passage in passages.select(["document_row", "title", "section", "text"]).to_pylist():
        if passage["document_row"] != previous:
            previous = passage["document_row"]
            full, *short = title_keys(passage["title"]) or [""]
            aliases = [*short, *_opening_name(passage["text"], full)]
            of_document = dict.fromkeys(aliases, (MentionRole.ALIAS, 0)) | (
                {full: (MentionRole.TITLE, 0)} if full else {}
            )
        heading = phrase_key(passage["section"].rpartition(" > ")[2])
        yield ({heading: (MentionRole.ALIAS, 0)} if " " in heading else {}) | of_document


def _opening_name(text: str, title: str) -> list[str]:
    """The name that a text opens with, unless the text has a title and this is another name."""
    parts = words(text[:200])
    opening: list[Span] = [span for span in name_spans(text, parts) if all(w.is_stop for w in parts[: span[0]])]
    if not (opening := [span for span in opening if span[0] <= _LEAD_WORDS]):
        return []
    span = max(opening, key=lambda span: span[1] - span[0])
    stems = span_key(parts, span).split()
    if title:
        return [" ".join(stems)] if len(stems) > 1 and set(stems) & set(title.split()) else []
    # People are introduced in full, and mentioned without their middle names.
    spans = [span, (0, span[1])]
    return [*(span_key(parts, span) for span in spans), *([f"{stems[0]} {stems[-1]}"] if len(stems) > 2 else [])]


def explicit_links(passages: pa.Table, links: pa.Table) -> dict[int, _Found]:
    """A linked document gets a name that no text can spell, mentioned by the passages that link to it."""
    rows: dict[int, list[int]] = defaultdict(list)
    for row, document in enumerate(passages["document_row"].to_pylist()):
        rows[document].append(row)
    found: dict[int, _Found] = defaultdict(dict)
    for link in links.to_pylist():
        name, targets = f"#{link['target']}", rows[link["target"]]
        found[targets[0]][name] = MentionRole.TITLE, 0
        file = PurePosixPath(passages["document"][targets[0]].as_py()).stem
        places = {row: text.find(f"{file}.") for row in rows[link["origin"]] if (text := passages["text"][row].as_py())}
        linking = {row: place for row, place in places.items() if place >= 0} or {rows[link["origin"]][0]: 0}
        for row, place in linking.items():
            found[row][name] = MentionRole.MENTION, len(words(passages["text"][row].as_py()[:place]))
    return found


def link_tables(
    stems: pa.ChunkedArray, whole_corpus: bool, hashes: np.ndarray, *columns: np.ndarray
) -> dict[str, pa.Table]:
    """`stems` has each passage's stems, with spaces between them."""
    name_ids, _, roles, _ = columns
    # A name that stands in one passage, and is not its subject, links nothing, unless another segment has it too.
    useful = (np.bincount(name_ids)[name_ids] > int(whole_corpus)) | (roles <= MentionRole.ALIAS)
    name_ids, rows, roles, places = (column[useful] for column in columns)
    keys = hashes[name_ids]
    order = np.lexsort((rows, roles, keys))
    distinct, offsets, counts = np.unique(keys[order], return_index=True, return_counts=True)
    subjects = np.bincount(np.searchsorted(distinct, keys), roles <= MentionRole.ALIAS, len(distinct)).astype(np.int32)
    starts = pa.array(np.searchsorted(rows, np.arange(len(stems) + 1)))
    by_passage = [pa.LargeListArray.from_arrays(starts, pa.array(column)) for column in (keys, roles, places)]
    return {
        layout.NAMES_FILE: pa.table([distinct, offsets, counts, subjects], schema=layout.NAMES),
        layout.ENTITY_POSTINGS_FILE: pa.table([rows[order], roles[order]], schema=layout.ENTITY_POSTINGS),
        layout.MENTIONS_FILE: pa.table(by_passage, schema=layout.MENTIONS),
        layout.CUES_FILE: pa.table([_cues(stems)], schema=layout.CUES),
    }


def _cues(stems: pa.ChunkedArray) -> pa.ChunkedArray:
    parts = []
    for start in range(0, len(stems), _SPLIT_AT_ONCE):
        split = pc.ascii_split_whitespace(
            pc.ascii_trim_whitespace(stems[start : start + _SPLIT_AT_ONCE].combine_chunks())
        )
        coded = split.values.dictionary_encode()
        cues = hash_cues(coded.dictionary.to_pylist())[coded.indices.to_numpy()]
        parts.append(pa.LargeListArray.from_arrays(split.offsets, cues))
    return pa.chunked_array(parts, layout.CUES.field("cues").type)
