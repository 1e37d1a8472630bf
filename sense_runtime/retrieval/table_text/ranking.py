"""Ranks rows and passages together: a passage is found by multi-hop search, or through a row that names it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts.rows import RowHit, TableHit
from sense_runtime.artifacts.stores import Stores
from sense_runtime.artifacts.table_scans import not_searched_note
from sense_runtime.retrieval.ingested import current_corpus
from sense_runtime.retrieval.multihop.beam_search import LONGEST_CHAIN, Reached, follow_chains
from sense_runtime.retrieval.multihop.hops import Stepper
from sense_runtime.retrieval.query import Query
from sense_runtime.retrieval.ranking import RELEVANCE, Ranking, chained_hits, chained_relevance
from sense_runtime.retrieval.table_text.candidates import Candidates
from sense_runtime.retrieval.table_text.features import whether_needed, which_passage, which_row
from sense_runtime.retrieval.table_text.row_scan import Scanned, find_unindexed, names_in, scan_tables
from sense_runtime.retrieval.table_text.weights import NEED, PASSAGE, ROW
from sense_runtime.text.language import particles
from sense_runtime.text.words import Word, terms

# Rows are left out below this chance that the question is about one, and so is a table below this share of it.
_LEAST_CHANCE = 0.1
_LEAST_SHEET_SHARE = 0.08
_LIKELY = 0.25
_MOST_SHEETS = 3
_MOST_ROWS = 30
# Even where a row is certain, its cells may have failed to name the passage that holds the answer.
_MOST_THROUGH_ROWS = 0.9
_SUFFICIENCY_POWER = 3
# Matching rows are only a lead where no passage adds to them, since the question may need them counted or ranked.
_ROWS_ALONE = 0.4
# Of the question's terms. The rest are those that join its parts, and the word for what is sought.
_SURE_SHARE = 0.8
# Where words take particles, most of a question's terms are pieces of endings, which no row holds. So a row that such
# a question names is a lead, however small its share.
_NAMED_AMONG_ENDINGS = 0.2


@dataclass(frozen=True)
class Across:
    passages: Ranking
    sheets: tuple[TableHit, ...] = ()
    reliance: float = 0
    """How far the answer is expected to come through the rows, from 0 to 1."""
    unsearched: tuple[str, ...] = ()
    """Notes on the tables and triples that are neither indexed nor were scanned."""


def search_passages(stores: Stores, text: str, k: int) -> tuple[Query, dict[int, Reached]]:
    """The k likeliest passages, and the rest of a likely chain, since half a chain answers nothing."""
    query = Query.of(current_corpus(stores), stores.embedder, text)
    if not query.allowed.any():
        return query, {}
    found = follow_chains(Stepper(query, k), max(k, LONGEST_CHAIN)).items()
    return query, {row: way for rank, (row, way) in enumerate(found) if rank < k or way.probability >= _LIKELY}


def rank_across(stores: Stores, text: str, k: int) -> Across:
    query, reached = search_passages(stores, text, k)
    found = _rank_indexed(stores, query, reached, k)
    unindexed = stores.derived(find_unindexed)
    is_answered = found.passages.relevance > _ROWS_ALONE
    if unindexed.tables and (not is_answered or _unknown(stores, query, names_in(text))):
        found = _with_scanned(found, scan_tables(stores, unindexed.tables, text))
    if unindexed.clipped and (unknown := _unknown(stores, query, names_in(text) if is_answered else query.words)):
        found = _with_scanned(found, scan_tables(stores, unindexed.clipped, unknown))
    if found.passages.relevance >= _ROWS_ALONE:
        return found
    parts = [f"facts of {source}" for source in unindexed.triples]
    facts = not_searched_note(parts, "past the keyword index's limits. `knowledge_graph` finds any node by its name.")
    return replace(found, unsearched=(*found.unsearched, *facts))


def _unknown(stores: Stores, query: Query, asked: Sequence[Word]) -> str:
    """Those of the words that no passage and no indexed row holds, as they are written."""
    written = dict.fromkeys(query.text[word.start : word.end] for word in asked)
    sought = list(dict.fromkeys(term for word in written for term in terms(word)))
    counts = query.corpus.passages_with(sought) + stores.rows.cells.postings(sought)[1]
    absent = {term for term, count in zip(sought, counts.tolist(), strict=True) if not count}
    return "".join(f" {word}" for word in written if not absent.isdisjoint(terms(word)))


def _with_scanned(found: Across, scanned: Scanned) -> Across:
    unsearched = (*found.unsearched, *scanned.unsearched)
    if not scanned.sheets:
        return replace(found, unsearched=unsearched)
    sure = round(scanned.sheets[0].probability, 6)
    passages = replace(found.passages, relevance=max(found.passages.relevance, _ROWS_ALONE * sure))
    by_id = {rows.table.id: rows for rows in (*found.sheets, *scanned.sheets)}
    sheets = sorted(by_id.values(), key=lambda rows: -rows.probability)[:_MOST_SHEETS]
    return Across(passages, tuple(sheets), max(found.reliance, sure), unsearched)


def _rank_indexed(stores: Stores, query: Query, reached: dict[int, Reached], k: int) -> Across:
    direct = Ranking(
        chained_hits(query.corpus, reached), query.keywords.weights(), chained_relevance(stores, query, reached)
    )
    if not len(stores.rows):
        return Across(direct)
    found = Candidates(stores.rows, query, reached)
    if not len(found.rows):
        return Across(direct)
    choice = which_row(found)
    probabilities = choice.probabilities(ROW)
    best = int(probabilities.argmax())
    # A row that the question names word for word is always worth its line.
    is_named = bool(choice.features["whole_cell"][best] and choice.features["telling_cells"][best] >= 1)
    need = max(float(whether_needed(found, choice, best).probabilities(NEED)[0]), _LEAST_CHANCE * is_named)
    probabilities *= need
    held = float(found.share @ found.held[:, best])
    own = float(choice.features["header"][best] + choice.features["cells"][best])
    by_chance = RELEVANCE.unrelated_coverage
    relevance = min(1, (held - by_chance) / (_SURE_SHARE - by_chance), _ROWS_ALONE + 2 * (held - own))
    if is_named and any(particles().are_used_after(word.text) for word in query.words):
        relevance = max(relevance, _NAMED_AMONG_ENDINGS)
    if not is_named and (need < _LEAST_CHANCE or relevance <= 0):
        return Across(direct)
    # Where one passage holds nearly the whole question, a row is only background, however well it matches.
    unanswered = 1 - float(query.coverage[list(reached)[: RELEVANCE.judged_hits]].max(initial=0)) ** _SUFFICIENCY_POWER
    hits = chained_hits(query.corpus, _merged(found, probabilities * unanswered, reached, k))
    passages = replace(direct, hits=hits, relevance=max(direct.relevance, relevance))
    return Across(passages, _sheets(found, probabilities), need * unanswered)


def _merged(
    found: Candidates, probabilities: NDArray[np.float64], reached: dict[int, Reached], k: int
) -> dict[int, Reached]:
    """Passages that come with a row do not count against `k`, but there are no more of them than that."""
    through_rows = _MOST_THROUGH_ROWS * float(probabilities[np.unique(found.links.row)].sum())
    merged = {row: replace(way, probability=(1 - through_rows) * way.probability) for row, way in reached.items()}
    linked: Counter[int] = Counter()
    if through_rows:
        choice = which_passage(found, probabilities)
        for row, probability in zip(choice.rows.tolist(), choice.probabilities(PASSAGE).tolist(), strict=True):
            linked[row] += probability
    for row, probability in linked.items():
        merged.setdefault(row, Reached()).probability += through_rows * probability
    return dict(sorted(merged.items(), key=lambda item: -item[1].probability)[: len(reached) + k])


def _sheets(found: Candidates, probabilities: NDArray[np.float64]) -> tuple[TableHit, ...]:
    sheets = []
    for number in np.unique(found.sheets).tolist():
        members = np.flatnonzero(found.sheets == number)
        if probabilities[members].sum() >= _LEAST_SHEET_SHARE * probabilities.sum():
            sheet, likeliest = found.index.table(number), members[np.argsort(-probabilities[members], kind="stable")]
            rows = (
                RowHit(int(found.rows[i]) - sheet.start, found.cells[i], float(probabilities[i]))
                for i in likeliest[:_MOST_ROWS]
            )
            sheets.append(TableHit(sheet, tuple(rows)))
    return tuple(sorted(sheets, key=lambda rows: -rows.probability)[:_MOST_SHEETS])
