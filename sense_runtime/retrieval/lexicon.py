"""The routing vocabulary of `vector_search`: words and names from document titles and section headings."""

import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts.stores import Stores
from sense_runtime.text.names import title_forms
from sense_runtime.text.words import words

# A heading word draws questions here unless it is in so many headings that it says nothing of the subject...
_MAX_HEADING_SHARE = 0.5
# ...or, in a large corpus, in so few that it is more likely a stray name than one of its subjects.
_HEADINGS_PER_REQUIRED_USE = 5_000
_WORD = pa.struct([("stem", pa.string()), ("text", pa.string())])


def heading_phrases(stores: Stores) -> list[str]:
    passages = pa.table(stores.documents.passages.select(["document_row", "section"]))
    sections = passages.group_by(passages.column_names).aggregate([])
    sections = sections.sort_by([(name, "ascending") for name in passages.column_names])["section"]
    titles = stores.documents.documents["title"]
    headings = pa.concat_arrays([titles, *sections.chunks])
    # No word spans white space, so each distinct run of other characters is read only once.
    split = pc.ascii_split_whitespace(headings)
    tokens = split.values.dictionary_encode()
    content = [
        [(word.stem, word.text) for word in words(token) if not word.is_stop and not word.text.isdigit()]
        for token in tokens.dictionary.to_pylist()
    ]
    found = pa.array(content, pa.large_list(_WORD)).take(tokens.indices)
    heading = pc.list_parent_indices(split).take(pc.list_parent_indices(found))
    uses = pa.Table.from_struct_array(found.flatten()).append_column("heading", heading)
    uses = uses.append_column("position", pa.arange(0, len(uses)))
    counts = [("heading", "count_distinct"), ("text", "last"), ("position", "min")]
    stems = uses.group_by("stem", use_threads=False).aggregate(counts).sort_by("position_min")
    min_uses = min(2, 1 + len(headings) // _HEADINGS_PER_REQUIRED_USE)
    max_uses = max(3, _MAX_HEADING_SHARE * len(headings))
    count = pc.field("heading_count_distinct")
    return [
        *stems.filter((count >= min_uses) & (count <= max_uses))["text_last"].to_pylist(),
        *(name for title in titles.to_pylist() for name in title_forms(title) if " " in name),
    ]
