"""Features for the three choices of table-text retrieval: which row, whether any is needed, and which passage."""

import re

import numpy as np
from numpy.typing import NDArray

from sense_runtime.retrieval.linear_model import Choice
from sense_runtime.retrieval.table_text.candidates import RowCandidates
from sense_runtime.text.question_forms import has_form
from sense_runtime.text.words import spell_out

_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
_WHOLE_CELL_ROWS = 200
_CHAIN_PASSAGES = 2


def row_choice(candidates: RowCandidates) -> Choice:
    query, links, share = candidates.query, candidates.links, candidates.share
    cells_only = candidates.in_cells & ~candidates.in_header
    tables, same_table = np.unique(candidates.tables, return_inverse=True)
    by_table = np.eye(len(tables))[same_table]
    rows_with_term = (cells_only @ by_table)[:, same_table]
    probabilities = np.array([candidates.passage_scores.get(passage, 0) for passage in links.passage.tolist()])
    is_superlative = has_form(query.text, "rank") or has_form(query.text, "extreme")
    features = {
        "header": share @ candidates.in_header,
        "header_bm25_ratio": candidates.header_bm25[candidates.tables] / (candidates.header_bm25.max(initial=0) or 1),
        "cells": share @ cells_only,
        "discriminative_cells": (cells_only / np.maximum(rows_with_term, 1)).sum(axis=0),
        "whole_cell": candidates.has_cell_in_question(_WHOLE_CELL_ROWS),
        "linked": share @ np.maximum(candidates.only_in_links, candidates.only_in_mentions),
        "linked_bm25": candidates.best_link(candidates.link_bm25 * links.strength),
        "linked_cosine": candidates.best_link(_cosines(candidates), -1),
        "linked_probability": candidates.best_link(np.minimum(probabilities, 1) * links.strength),
        "unlinked": ~np.isin(np.arange(len(candidates.rows)), links.row),
        "extreme": _extremes(candidates) if is_superlative else np.zeros(len(candidates.rows)),
        "size": np.log(by_table.sum(axis=0))[same_table],
    }
    return Choice(candidates.rows, features, [])


def need_choice(candidates: RowCandidates, rows: Choice, best: int) -> Choice:
    """Build the choice between the best row and no row at all."""
    in_passages = candidates.query.terms_in(list(candidates.passage_scores)[:_CHAIN_PASSAGES])
    features = {"row_coverage": candidates.share @ candidates.in_row[:, [best]]}
    stop = {"stop": np.ones(1), "stop_covered": np.array([candidates.share @ in_passages])}
    return Choice(rows.rows[[best]], features, [], stop)


def passage_choice(candidates: RowCandidates, row_probabilities: NDArray[np.float64]) -> Choice:
    """Build the choice between linked passages. A passage is a candidate once for each cell that names it."""
    query, links = candidates.query, candidates.links
    uncovered = candidates.link_bm25
    query_terms, terms = set(query.keywords.terms), query.corpus.analyzer.terms
    columns = {table: candidates.index.table(table).columns for table in np.unique(candidates.tables).tolist()}
    linked_cells = list(zip(links.row.tolist(), links.cell.tolist(), strict=True))

    def label(row: int, cell: int) -> str:
        names = columns[candidates.tables[row]]
        return spell_out(names[cell] if names else candidates.cells[row][cell - 1] or "") if names or cell else ""

    cell_features = {
        (row, cell): (
            not query_terms.isdisjoint(terms(label(row, cell))),
            query_terms.issuperset(terms(candidates.cells[row][cell] or "")),
        )
        for row, cell in set(linked_cells)
    }
    _, same_passage, uses = np.unique(links.passage, return_inverse=True, return_counts=True)
    features = {
        "row_probability": np.log(row_probabilities / (row_probabilities.sum() or 1) + 1e-9)[links.row],
        "strength": np.log(links.strength),
        "uncovered_bm25": uncovered,
        "uncovered_bm25_ratio": uncovered / np.maximum(candidates.best_link(uncovered)[links.row], 1e-6),
        "cosine": _cosines(candidates),
        "column_in_question": np.array([cell_features[at][0] for at in linked_cells]),
        "cell_in_question": np.array([cell_features[at][1] for at in linked_cells]),
        "repeated": np.log(uses[same_passage]),
        "opens_document": query.corpus.opens_document(links.passage),
    }
    return Choice(links.passage, features, [])


def _cosines(candidates: RowCandidates) -> NDArray[np.float32]:
    query = candidates.query
    return (query.cosines(candidates.links.passage) - np.float32(query.top_cosine)) / np.float32(query.cosine_spread)


def _extremes(candidates: RowCandidates) -> NDArray[np.float64]:
    """Score 1 for the extremes of a numeric column that the question names, and a third for those of any other."""
    extreme, query_terms = np.zeros(len(candidates.rows)), set(candidates.query.keywords.terms)
    terms = candidates.query.corpus.analyzer.terms
    for number in np.unique(candidates.tables).tolist():
        table, members = candidates.index.table(number), np.flatnonzero(candidates.tables == number)
        for at, column in enumerate(table.columns if len(members) == table.count > 2 else []):
            values = np.array([_number_in(candidates.cells[member][at]) for member in members])
            if np.isfinite(values).mean() > 0.7 and np.nanmin(values) < np.nanmax(values):
                ends = members[[np.nanargmin(values), np.nanargmax(values)]]
                np.maximum.at(extreme, ends, 1 / 3 if query_terms.isdisjoint(terms(spell_out(column))) else 1)
    return extreme


def _number_in(cell: str | None) -> float:
    """Return the longest number in a cell, which in a date is its year."""
    return float(max(_NUMBER.findall(cell or ""), key=len, default="nan").replace(",", ""))
