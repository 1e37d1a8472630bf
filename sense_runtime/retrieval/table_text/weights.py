"""The features of table-text retrieval. Their weights, in log-odds, are in weights.json.

`python -m benchmarks fit across` writes that file. A "share" of the question weights each of its terms by IDF.
"""

from pathlib import Path

from sense_runtime.retrieval.linear_model import load_weights

WEIGHTS_FILE = Path(__file__).with_suffix(".json")

# Of the row that a question is about, if it is about one.
_ROW_FEATURES = {
    "header": "The share in the table's header: its name, comment and column names.",
    "header_bm25_ratio": "BM25 of that header, over the best of any table.",
    "cells": "The further share in the row's cells.",
    "discriminative_cells": "The same, discounted for a term that many of the table's rows have.",
    "whole_cell": "The question holds a whole cell, word for word.",
    "linked": "The further share in the passages that the row's cells name, and in those that mention a cell.",
    "linked_bm25": "BM25 of those further terms in the best one of these passages.",
    "linked_cosine": "The best cosine of these passages, less the best of all.",
    "linked_probability": "The probability that multi-hop search gave one of them.",
    "unlinked": "The row names no passage.",
    "extreme": "The question asks for the most or the least, and the row has an extreme of a column that it names.",
    "size": "The log of how many of the table's rows are candidates, since they share the credit.",
}

# Of whether the best row is needed at all. None depends on how large the pack or the table is.
_NEED_FEATURES = {
    "row_coverage": "The share in the row and its header.",
    "stop": "The bias towards using no row.",
    "stop_covered": "The share that the best passages hold without any row.",
}

# Of the passage that holds the answer, among those that the likely rows name.
_PASSAGE_FEATURES = {
    "row_probability": "The log of the row's probability.",
    "strength": "The log of how well the cell matches the passage's title.",
    "uncovered_bm25": "BM25 of the terms that the row and its header do not cover.",
    "uncovered_bm25_ratio": "The same over the best among the row's passages.",
    "cosine": "Cosine to the question, less the best of all.",
    "column_in_question": "The question has a word of the cell's column name.",
    "cell_in_question": "The question holds the cell itself, which then picks the row rather than leads to the answer.",
    "repeated": "The log of how many candidate rows name the passage.",
    "opens_document": "It is the first passage of its document.",
}

ROW, NEED, PASSAGE = load_weights(WEIGHTS_FILE, row=_ROW_FEATURES, need=_NEED_FEATURES, passage=_PASSAGE_FEATURES)
