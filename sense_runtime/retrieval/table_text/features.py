"""The choices of a search across stores: which row, whether it is needed, and which passage that a row names."""

import re

import numpy as np
from numpy.typing import NDArray

from sense_runtime.retrieval.linear_model import Choice
from sense_runtime.retrieval.table_text.candidates import RowCandidates
from sense_runtime.text.question_forms import has_form
from sense_runtime.text.words import spell_out, terms

_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
_WHOLE_CELL_ROWS = 200
_CHAIN_PASSAGES = 2


def row_choice(found: RowCandidates) -> Choice:
    query, links, share = found.query, found.links, found.share
    own, linked = found.in_cells & ~found.in_header, np.maximum(found.further_in_links, found.further_in_mentions)
    open_ = ~(found.in_cells | found.in_header)
    sheets, same_sheet = np.unique(found.sheets, return_inverse=True)
    by_sheet = np.eye(len(sheets))[same_sheet]
    holders = (own @ by_sheet)[:, same_sheet]
    probabilities = np.array([found.found.get(passage, 0) for passage in links.passage.tolist()])
    ranked = has_form(query.text, "rank") or has_form(query.text, "extreme")
    features = {
        "header": share @ found.in_header,
        "header_bm25_ratio": found.header_bm25[found.sheets] / (found.header_bm25.max(initial=0) or 1),
        "cells": share @ own,
        "discriminative_cells": (own / np.maximum(holders, 1)).sum(axis=0),
        "whole_cell": found.named(_WHOLE_CELL_ROWS),
        "linked": share @ linked,
        "linked_bm25": found.best_link(share @ (found.in_links * open_[:, links.row]) * links.strength),
        "linked_cosine": found.best_link(_cosines(found), -1),
        "linked_probability": found.best_link(np.minimum(probabilities, 1) * links.strength),
        "unlinked": ~np.isin(np.arange(len(found.rows)), links.row),
        "extreme": _extremes(found) if ranked else np.zeros(len(found.rows)),
        "size": np.log(by_sheet.sum(axis=0))[same_sheet],
    }
    return Choice(found.rows, features, [])


def need_choice(found: RowCandidates, rows: Choice, best: int) -> Choice:
    """Between one of the rows, and doing without any."""
    in_passages = found.query.terms_in(list(found.found)[:_CHAIN_PASSAGES])
    features = {
        "row_coverage": found.share @ (found.in_cells | found.in_header)[:, [best]],
    }
    stop = {"stop": np.ones(1), "stop_covered": np.array([found.share @ in_passages])}
    return Choice(rows.rows[[best]], features, [], stop)


def passage_choice(found: RowCandidates, row_chances: NDArray[np.float64]) -> Choice:
    """Its rows are those of the links, so a passage stands once for each cell that names it."""
    query, links = found.query, found.links
    open_ = ~(found.in_cells | found.in_header)[:, links.row]
    uncovered = found.share @ (found.in_links * open_)
    asked = set(query.keywords.terms)
    columns = {sheet: found.index.table(sheet).columns for sheet in np.unique(found.sheets).tolist()}
    places = list(zip(links.row.tolist(), links.cell.tolist(), strict=True))

    def label(row: int, cell: int) -> str:
        names = columns[found.sheets[row]]
        return spell_out(names[cell] if names else found.cells[row][cell - 1] or "") if names or cell else ""

    of_cell = {
        (row, cell): (
            not asked.isdisjoint(terms(label(row, cell))),
            asked.issuperset(terms(found.cells[row][cell] or "")),
        )
        for row, cell in set(places)
    }
    _, same_passage, uses = np.unique(links.passage, return_inverse=True, return_counts=True)
    features = {
        "row_probability": np.log(row_chances / (row_chances.sum() or 1) + 1e-9)[links.row],
        "strength": np.log(links.strength),
        "uncovered_bm25": uncovered,
        "uncovered_bm25_ratio": uncovered / np.maximum(found.best_link(uncovered)[links.row], 1e-6),
        "cosine": _cosines(found),
        "column_in_question": np.array([of_cell[place][0] for place in places]),
        "cell_in_question": np.array([of_cell[place][1] for place in places]),
        "repeated": np.log(uses[same_passage]),
        "opens_document": query.corpus.opens_document(links.passage),
    }
    return Choice(links.passage, features, [])


def _cosines(found: RowCandidates) -> NDArray[np.float32]:
    query = found.query
    return (query.cosines(found.links.passage) - np.float32(query.top_cosine)) / np.float32(query.cosine_spread)


def _extremes(found: RowCandidates) -> NDArray[np.float64]:
    """1 for the least and the greatest number of a column that the question names, and a third for any other column."""
    extreme, asked = np.zeros(len(found.rows)), set(found.query.keywords.terms)
    for number in np.unique(found.sheets).tolist():
        sheet, members = found.index.table(number), np.flatnonzero(found.sheets == number)
        for place, column in enumerate(sheet.columns if len(members) == sheet.count > 2 else []):
            values = np.array([_number_in(found.cells[member][place]) for member in members])
            if np.isfinite(values).mean() > 0.7 and np.nanmin(values) < np.nanmax(values):
                ends = members[[np.nanargmin(values), np.nanargmax(values)]]
                extreme[ends] = np.maximum(extreme[ends], 1 / 3 if asked.isdisjoint(terms(spell_out(column))) else 1)
    return extreme


def _number_in(cell: str | None) -> float:
    """The longest, which in a date is its year."""
    return float(max(_NUMBER.findall(cell or ""), key=len, default="nan").replace(",", ""))
