"""The weights of search across stores, in log-odds. `python -m benchmarks fit across` derives them.

A share is of the question's terms, each weighted by its rarity.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class RowWeights:
    """For the row that a question is about, if it is about one."""

    header: float = 6.08
    """The share in the table's name, comment and column names."""
    header_rank: float = 13.64
    """BM25 of that header, against the best of any table."""
    cells: float = 1.38
    """The further share in the row's cells."""
    telling_cells: float = 3.58
    """The same, less for a term that many of the table's rows have."""
    whole_cell: float = 4.33
    """The question holds a whole cell, word for word."""
    linked: float = 10.46
    """The further share in the passages that the row's cells name, and in those that mention a cell."""
    best_linked: float = 5.65
    """BM25 of those further terms in the best one of these passages."""
    linked_cosine: float = -0.19
    """The best cosine of these passages, below the best of all."""
    linked_found: float = 1.47
    """The chance that multi-hop search gave one of them."""
    unlinked: float = 1.81
    """The row names no passage."""
    extreme: float = 1.81
    """The question asks for the most or the least, and the row has an end of a column that it names."""
    size: float = -0.43
    """The log of how many of the table's rows are candidates, since they share the credit."""


@dataclass(frozen=True)
class NeedWeights:
    """For the likeliest row being needed at all. None of these depends on how large the pack or the table is."""

    own: float = 15.79
    """The share in the row and its header."""
    stop: float = 2.58
    stop_covered: float = 1.8
    """The share that the best passages hold without any row."""


@dataclass(frozen=True)
class PassageWeights:
    """For the passage that holds the answer, among those that the likely rows name."""

    row: float = 1.05
    """The log of the row's chance."""
    strength: float = 2.09
    """The log of how well the cell matches the passage's title."""
    uncovered: float = -2.84
    """BM25 of the terms that the row and its header leave uncovered."""
    uncovered_rank: float = 1.51
    """The same against the best among the row's passages."""
    cosine: float = 1.74
    column_asked: float = 1.67
    """The question has a word of the cell's column name."""
    cell_in_question: float = -2.59
    """The question holds the cell itself, so it more likely picks the row than leads to the answer."""
    repeated: float = -0.55
    """The log of how many candidate rows name the passage."""
    opening: float = 1.47
    """It opens its document."""


ROW = RowWeights()
NEED = NeedWeights()
PASSAGE = PassageWeights()
