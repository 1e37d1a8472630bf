"""The routing vocabulary of `vector_search`: words and names from document titles and section headings."""

from collections import Counter

from sense_runtime.artifacts.stores import Stores
from sense_runtime.text.names import title_forms
from sense_runtime.text.words import words

# A heading word draws questions here unless it is in so many headings that it says nothing of the subject...
_MAX_HEADING_SHARE = 0.5
# ...or, in a large corpus, in so few that it is more likely a stray name than one of its subjects.
_HEADINGS_PER_REQUIRED_USE = 5_000


def heading_phrases(stores: Stores) -> list[str]:
    passages = stores.documents.passages
    sections = set(zip(passages["document_row"].to_pylist(), passages["section"].to_pylist(), strict=True))
    titles = stores.documents.documents["title"].to_pylist()
    headings = [*titles, *(section for _, section in sorted(sections))]
    uses: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for heading in headings:
        content = {word.stem: word.text for word in words(heading) if not word.is_stop and not word.text.isdigit()}
        uses.update(content.keys())
        spelling |= content
    min_uses = min(2, 1 + len(headings) // _HEADINGS_PER_REQUIRED_USE)
    max_uses = max(3, _MAX_HEADING_SHARE * len(headings))
    return [
        *(spelling[stem] for stem, count in uses.items() if min_uses <= count <= max_uses),
        *(name for title in titles for name in title_forms(title) if " " in name),
    ]
