"""The pipeline's table stage: ranks rows for a question, and adds the passages that the likely rows name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts.rows import RowHit, TableHit
from sense_runtime.artifacts.stores import Stores
from sense_runtime.artifacts.table_scans import not_searched_note
from sense_runtime.retrieval.linear_model import Choice
from sense_runtime.retrieval.multihop.beam_search import ScoredPassage, ScoredPassages
from sense_runtime.retrieval.query import Query
from sense_runtime.retrieval.relevance import JUDGED_HITS, UNRELATED_COVERAGE
from sense_runtime.retrieval.table_text.candidates import RowCandidates
from sense_runtime.retrieval.table_text.features import need_choice, passage_choice, row_choice
from sense_runtime.retrieval.table_text.row_scan import RowMatches, find_unindexed, name_like_words, scan_tables
from sense_runtime.retrieval.table_text.weights import NEED, PASSAGE, ROW
from sense_runtime.text.language import particles
from sense_runtime.text.words import Word

# Rows are left out if the question is less likely than this to be about one. So is a table under this share of that.
_MIN_NEED = 0.1
_MIN_TABLE_SHARE = 0.08
_MAX_TABLES = 3
_MAX_ROWS = 30
# Even where a row is certain, its cells may have failed to name the passage that holds the answer.
_MAX_THROUGH_ROWS = 0.9
_SUFFICIENCY_POWER = 3
# Rows that no passage adds to are not yet an answer, since the question may need them counted or ranked.
_ROWS_ALONE_RELEVANCE = 0.4
# Covering this share of the question's terms is a sure match. The rest join its parts, or name what is sought.
_SURE_COVERAGE = 0.8
# In a language with particles, most of a question's terms are pieces of endings, which no row holds. So a row that
# such a question names gets this relevance, however little it covers.
_MIN_RELEVANCE_WITH_PARTICLES = 0.2


def rank_indexed_rows(
    stores: Stores, query: Query, passages: ScoredPassages, k: int
) -> tuple[RowMatches, ScoredPassages]:
    """Return the rows that the question is about, and `passages` merged with those that these rows name."""
    if not len(stores.rows) or not len((candidates := RowCandidates(stores.rows, query, passages)).rows):
        return RowMatches(), passages
    choice = row_choice(candidates)
    probabilities = choice.probabilities(ROW)
    best = int(probabilities.argmax())
    # A row that the question names word for word is always worth its line.
    is_named = bool(choice.features["whole_cell"][best] and choice.features["discriminative_cells"][best] >= 1)
    need = max(float(need_choice(candidates, choice, best).probabilities(NEED)[0]), _MIN_NEED * is_named)
    probabilities *= need
    relevance = _row_relevance(candidates, choice, best)
    if is_named and any(particles().are_used_after(word.text) for word in query.words):
        relevance = max(relevance, _MIN_RELEVANCE_WITH_PARTICLES)
    if not is_named and (need < _MIN_NEED or relevance <= 0):
        return RowMatches(), passages
    # Where one passage holds nearly the whole question, a row is only background, however well it matches.
    unanswered = 1 - float(query.coverage[list(passages)[:JUDGED_HITS]].max(initial=0)) ** _SUFFICIENCY_POWER
    matches = RowMatches(_group_by_table(candidates, probabilities), relevance, need * unanswered)
    return matches, _merge_passages(candidates, probabilities * unanswered, passages, k)


def scan_unindexed_rows(stores: Stores, query: Query, matches: RowMatches, passage_relevance: float) -> RowMatches:
    """Scan what the row index leaves out, if the question is unanswered or holds a name that no index knows."""
    unindexed, names = stores.derived(find_unindexed), name_like_words(query.text)
    is_answered = max(passage_relevance, matches.relevance) > _ROWS_ALONE_RELEVANCE
    if unindexed.tables and (not is_answered or _unindexed_words(stores, query, names)):
        matches = _with_scanned(matches, scan_tables(stores, unindexed.tables, query.text))
    if unindexed.truncated and (unknown := _unindexed_words(stores, query, names if is_answered else query.words)):
        matches = _with_scanned(matches, scan_tables(stores, unindexed.truncated, unknown))
    if max(passage_relevance, matches.relevance) >= _ROWS_ALONE_RELEVANCE:
        return matches
    parts = [f"facts of {source}" for source in unindexed.triples]
    facts = not_searched_note(parts, "past the keyword index's limits. `knowledge_graph` finds any node by its name.")
    return replace(matches, unsearched=(*matches.unsearched, *facts))


def _row_relevance(candidates: RowCandidates, choice: Choice, row: int) -> float:
    with_links = float(candidates.share @ candidates.covered[:, row])
    alone = float(choice.features["header"][row] + choice.features["cells"][row])
    scaled = (with_links - UNRELATED_COVERAGE) / (_SURE_COVERAGE - UNRELATED_COVERAGE)
    return min(1, scaled, _ROWS_ALONE_RELEVANCE + 2 * (with_links - alone))


def _unindexed_words(stores: Stores, query: Query, words: Sequence[Word]) -> str:
    """Return the words that no passage and no indexed row holds, as the question writes them."""
    written = dict.fromkeys(query.text[word.start : word.end] for word in words)
    terms = query.corpus.analyzer.terms
    query_terms = list(dict.fromkeys(term for word in written for term in terms(word)))
    counts = query.corpus.document_frequencies(query_terms) + stores.rows.cells.postings(query_terms)[1]
    absent = {term for term, count in zip(query_terms, counts.tolist(), strict=True) if not count}
    return "".join(f" {word}" for word in written if not absent.isdisjoint(terms(word)))


def _with_scanned(matches: RowMatches, scanned: RowMatches) -> RowMatches:
    unsearched = (*matches.unsearched, *scanned.unsearched)
    if not scanned.tables:
        return replace(matches, unsearched=unsearched)
    confidence = round(scanned.tables[0].probability, 6)
    relevance = max(matches.relevance, _ROWS_ALONE_RELEVANCE * confidence)
    by_id = {rows.table.id: rows for rows in (*matches.tables, *scanned.tables)}
    tables = sorted(by_id.values(), key=lambda rows: -rows.probability)[:_MAX_TABLES]
    return RowMatches(tuple(tables), relevance, max(matches.reliance, confidence), unsearched)


def _merge_passages(
    candidates: RowCandidates, row_probabilities: NDArray[np.float64], passages: ScoredPassages, k: int
) -> ScoredPassages:
    """Mix the multi-hop distribution with the one through rows. Rows add at most `k` further passages."""
    through_rows = _MAX_THROUGH_ROWS * float(row_probabilities[np.unique(candidates.links.row)].sum())
    merged = {row: replace(passage, score=(1 - through_rows) * passage.score) for row, passage in passages.items()}
    linked: Counter[int] = Counter()
    if through_rows:
        choice = passage_choice(candidates, row_probabilities)
        for row, probability in zip(choice.rows.tolist(), choice.probabilities(PASSAGE).tolist(), strict=True):
            linked[row] += probability
    for row, probability in linked.items():
        merged.setdefault(row, ScoredPassage()).score += through_rows * probability
    return dict(sorted(merged.items(), key=lambda item: -item[1].score)[: len(passages) + k])


def _group_by_table(candidates: RowCandidates, probabilities: NDArray[np.float64]) -> tuple[TableHit, ...]:
    tables = []
    for number in np.unique(candidates.tables).tolist():
        members = np.flatnonzero(candidates.tables == number)
        if probabilities[members].sum() >= _MIN_TABLE_SHARE * probabilities.sum():
            table = candidates.index.table(number)
            best = members[np.argsort(-probabilities[members], kind="stable")][:_MAX_ROWS]
            positions = (candidates.rows - table.start).tolist()
            rows = (RowHit(positions[i], candidates.cells[i], float(probabilities[i])) for i in best)
            tables.append(TableHit(table, tuple(rows)))
    return tuple(sorted(tables, key=lambda rows: -rows.probability)[:_MAX_TABLES])
