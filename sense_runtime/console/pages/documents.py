"""The pages of documents: their list, and one document cut into its passages."""

import json
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from starlette.responses import Response

from sense_runtime.console.page import Page
from sense_runtime.console.passages import ShownPassage, show_passage
from sense_runtime.errors import SenseError
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.retrieval.ingested import current_corpus

_DOCUMENTS_LISTED = 50
_PASSAGES_SHOWN = 50
_GAP_CHARS = 400


@dataclass(frozen=True)
class Cut:
    shown: ShownPassage
    gap: str
    """The document's text between the passage before and this one, such as a heading."""
    overlap: int
    """How many characters it repeats from the passage before."""


def documents(page: Page) -> Response:
    corpus = current_corpus(page.stores)
    numbers = np.flatnonzero(_matching(corpus, page.text("q"), page.text("source")))
    window = page.window(len(numbers), _DOCUMENTS_LISTED)
    shown = numbers[window.start : window.stop].astype(corpus.document_rows.dtype)
    firsts, ends = (corpus.document_rows.searchsorted(shown, side).tolist() for side in ("left", "right"))
    listed = [(corpus.passage(first), end - first) for first, end in zip(firsts, ends, strict=True) if end > first]
    return page.render("documents", documents=listed, window=window, total=len(corpus))


def document(page: Page) -> Response:
    corpus, wanted = current_corpus(page.stores), page.text("passage")
    if (row := corpus.find(wanted) if wanted else corpus.find_document(page.text("id"))) is None:
        raise SenseError(f"The passage '{wanted}' is not in this build. Its text may have changed.")
    stored, rows = corpus.document(row), corpus.rows_of_document(row)
    window = page.window(len(rows), _PASSAGES_SHOWN, around=row - rows.start)
    cuts, done = [], corpus.passage(rows[window.start - 1]).end if window.start else 0
    for passage in map(corpus.passage, rows[window.start : window.stop]):
        gap = stored.text[done : passage.start].strip()[:_GAP_CHARS]
        cuts.append(Cut(show_passage(page, passage, page.text("q")), gap, max(0, done - passage.start)))
        done = passage.end
    return page.render("document", document=stored, metadata=json.loads(stored.metadata), cuts=cuts, window=window)


def _matching(corpus: Corpus, name: str, source: str) -> np.ndarray:
    masks = []
    for table in (segment.documents.documents for segment in corpus.segments):
        mask = np.array(pc.equal(table["source"], source)) if source else np.ones(len(table), np.bool_)
        if name:
            mask &= np.array(
                pc.or_(*(pc.match_substring(table[one], name, ignore_case=True) for one in ("id", "title")))
            )
        masks.append(mask)
    return np.concatenate(masks)
