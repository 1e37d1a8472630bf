"""Builds the inverted index of entity mentions that multi-hop search follows: passages by name, and names by passage.

`analyze_names` reads the passages, and `mention_tables` finds all their names in each. Both are linear in the text.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import whole
from sense_runtime.artifacts.index import hash_cues
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.concurrency.parallel import parallel_map
from sense_runtime.indexing.columns import BATCH_ROWS, batches, flattened, ranks, stable_order
from sense_runtime.indexing.entities import document_subjects, heading_subject, link_mentions, read_names
from sense_runtime.kernels.arrays import Mask, MentionRole, Rows, expand_ranges
from sense_runtime.kernels.gazetteer import MAX_WORDS, Bytes, Gazetteer, Mentions, Passages, add_names, find_names

_NAMES = pa.large_list(pa.large_string())
_ANALYZED = pa.schema(
    [
        ("stems", pa.large_string()),
        ("traits", pa.large_list(pa.uint16())),
        ("names", _NAMES),
        ("heading", pa.large_string()),
        # Those of its document, where the passage is the first.
        ("subjects", _NAMES),
        ("subject_roles", pa.large_list(pa.int8())),
    ]
)
NAME_COLUMNS = [*_ANALYZED.names, "cues"]
"""Those that `analyze_names` gives."""


def opens_document(passages: pa.Table) -> Mask:
    opens: Mask = np.diff(passages["document_row"].to_numpy(), prepend=-1) != 0
    return opens


def analyze_names(passages: pa.Table, opens: Mask) -> pa.Table:
    """What `mention_tables` needs of each passage's text. No row depends on another, so a build can reuse them."""
    rows = []
    titles, sections, texts = (passages[name].to_pylist() for name in ("title", "section", "text"))
    for title, section, text, is_first in zip(titles, sections, texts, opens.tolist(), strict=True):
        subjects = document_subjects(title, text) if is_first else {}
        rows.append((*read_names(text), heading_subject(section), list(subjects), list(subjects.values())))
    table = pa.table(list(zip(*rows, strict=True)), schema=_ANALYZED) if rows else _ANALYZED.empty_table()
    return table.append_column("cues", _cues(whole(table["stems"])))


def mention_tables(
    passages: pa.Table, links: pa.Table | None = None, analyzed: pa.Table | None = None, *, whole_corpus: bool = True
) -> dict[str, pa.Table]:
    """The index's tables of mentions, by file name. `analyzed` is `analyze_names`."""
    opens = opens_document(passages)
    if analyzed is None:
        parts = batches(passages.append_column("opens", pa.array(opens)))
        analyzed = pa.concat_tables(analyze_names(part, part["opens"].to_numpy()) for part in parts)
    names, known, given = _known_names(passages, links, analyzed, opens)
    starts, numbers, roles, words = _matches(analyzed, names, known, given)
    # A name that occurs in one passage, and is not its subject, links nothing, unless another segment has it too.
    counts = np.bincount(numbers, minlength=len(names))
    subjects = np.bincount(numbers[roles <= MentionRole.ALIAS], minlength=len(names))
    is_kept = (counts > int(whole_corpus)) | (subjects > 0)
    dropped = np.flatnonzero(~is_kept[numbers])
    starts -= dropped.searchsorted(starts)
    numbers, roles, words = np.delete(numbers, dropped), np.delete(roles, dropped), np.delete(words, dropped)
    keys, places = np.zeros(len(names), np.uint64), np.zeros(len(names), np.int32)
    keys[is_kept] = hash_keys(names.filter(is_kept).to_pylist())
    distinct, places[is_kept] = ranks(keys[is_kept])
    counts, subjects = (np.bincount(places[is_kept], one[is_kept]).astype(np.int64) for one in (counts, subjects))
    order = stable_order(places[numbers] * np.int32(len(MentionRole)) + roles)
    rows = np.arange(len(passages), dtype=np.int32).repeat(np.diff(starts))
    by_passage = [pa.LargeListArray.from_arrays(starts, column) for column in (keys[numbers], roles, words)]
    return {
        layout.NAMES_FILE: pa.table([distinct, counts.cumsum() - counts, counts, subjects], schema=layout.NAMES),
        layout.ENTITY_POSTINGS_FILE: pa.table([rows[order], roles[order]], schema=layout.ENTITY_POSTINGS),
        layout.MENTIONS_FILE: pa.table(by_passage, schema=layout.MENTIONS),
        layout.CUES_FILE: pa.table([analyzed["cues"]], schema=layout.CUES),
    }


def _known_names(
    passages: pa.Table, links: pa.Table | None, analyzed: pa.Table, opens: Mask
) -> tuple[pa.Array, int, Mentions]:
    """Every name, how many of the first a text can spell, and each passage's heading, subjects and links."""
    headings, (subject_starts, subjects) = whole(analyzed["heading"]), flattened(analyzed["subjects"])
    headed = np.flatnonzero(headings.is_valid().to_numpy(zero_copy_only=False))
    linked = np.array(link_mentions(passages, links) if links else [], np.int64).reshape(-1, 4)
    written = pa.concat_arrays([headings.drop_null(), subjects, flattened(analyzed["names"])[1]]).dictionary_encode()
    targets, target_numbers = ranks(linked[:, 1])
    spelled, numbers = written.dictionary, written.indices.to_numpy()
    names = pa.concat_arrays([spelled, pa.array([f"#{target}" for target in targets.tolist()], spelled.type)])

    first = np.flatnonzero(opens)[opens.cumsum() - 1]
    about, entries = expand_ranges(subject_starts[first], np.diff(subject_starts)[first])
    subject_roles = flattened(analyzed["subject_roles"])[1].to_numpy()
    rows = np.concatenate([headed, about, linked[:, 0]])
    order = stable_order(rows)

    def column(kind: type, *parts: NDArray[Any]) -> NDArray[Any]:
        return np.concatenate(parts).astype(kind)[order]

    given = Mentions(
        np.searchsorted(rows[order], np.arange(len(passages) + 1)),
        column(np.int32, numbers[: len(headed)], numbers[len(headed) + entries], len(spelled) + target_numbers),
        column(np.int8, np.full(len(headed), MentionRole.ALIAS), subject_roles[entries], linked[:, 2]),
        column(np.int32, np.zeros(len(headed) + len(about)), linked[:, 3]),
    )
    return names, len(spelled), given


def _matches(analyzed: pa.Table, names: pa.Array, spelled: int, given: Mentions) -> Mentions:
    """A new name may be in any passage, so all are searched again in every build, which takes the kernel little."""
    if not len(names):
        return given
    text, starts = _utf8(names[:spelled])
    size = 2 << (spelled + int(np.count_nonzero(text == ord(" ")))).bit_length()
    add_names(text, starts, known := Gazetteer(np.zeros(size, np.uint64), np.full(size, -1, np.int32)))

    def search(first: int) -> list[NDArray[Any]]:
        batch = analyzed.slice(first, BATCH_ROWS)
        trait_starts, traits = flattened(batch["traits"])
        own = given._replace(starts=given.starts[first : first + len(batch) + 1])
        room = MAX_WORDS * len(traits) + own.starts[-1] - own.starts[0]
        out = Mentions(np.empty_like(own.starts), *(np.empty(room, column.dtype) for column in given[1:]))
        texts = Passages(*_utf8(whole(batch["stems"])), np.array(traits), trait_starts)
        find_names(texts, known, own, np.full(len(names), -1), out)
        return [np.diff(out.starts), *(column[: out.starts[-1]].copy() for column in out[1:])]

    parts = parallel_map(search, range(0, len(analyzed), BATCH_ROWS))
    counts, *columns = map(np.concatenate, zip(*parts, strict=True))
    return Mentions(np.append(0, counts.cumsum()), *columns)


def _utf8(texts: pa.Array) -> tuple[Bytes, Rows]:
    """Copies of the bytes of large strings, and of where each starts and the last one ends."""
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]].copy(), starts - starts[0]


def _cues(stems: pa.Array) -> pa.Array:
    split = pc.split_pattern(stems, "\n")
    encoded = split.values.dictionary_encode()
    cues = hash_cues(encoded.dictionary.to_pylist())[encoded.indices.to_numpy()]
    return pa.LargeListArray.from_arrays(split.offsets, cues)
