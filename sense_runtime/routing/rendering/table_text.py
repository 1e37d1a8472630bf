"""Renders the table rows and the passages of one search within a shared token budget."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from sense_runtime.artifacts.rows import MAX_NODE_FACTS, IndexedTable, RowHit, TableHit
from sense_runtime.retrieval.pipeline import Hit, SearchResult
from sense_runtime.routing.evidence import Citation, Evidence
from sense_runtime.routing.rendering.hits import show_hits
from sense_runtime.routing.rendering.rows import row_line
from sense_runtime.routing.search_status import search_caveat
from sense_runtime.text.budget import clip, count_tokens, max_that_fit
from sense_runtime.text.excerpts import sentences_of

# Rows take up to this share of the budget. If the answer relies on them this much, they come first and also take
# whatever the passages leave.
_ROWS_SHARE = 0.27
_ROWS_FIRST_RELIANCE = 0.5
# A hit or a row that scores under these shares of the best would only pad the context.
_MIN_RELATIVE_SCORE = 0.5
_MIN_RELATIVE_PROBABILITY = 0.002
_ONE_ROW_TOKENS = 80
_NOTE_TOKENS = 8
_CELL_TOKENS = 60
_COMMENT_TOKENS = 30
_MORE_FACTS = f" (its first {MAX_NODE_FACTS} facts; `knowledge_graph` has all)"


def show_search_result(result: SearchResult, budget: int) -> Evidence:
    caveat, comes_first = search_caveat(result)
    lead = clip(caveat, budget // 3) + "\n" if comes_first else ""
    shown = _show_rows_and_passages(result, budget - count_tokens(lead))
    return replace(shown, text=shown.text and lead + shown.text, notes=(*filter(None, [caveat]), *shown.notes))


def _show_rows_and_passages(result: SearchResult, budget: int) -> Evidence:
    found = result.rows
    hits = list(_without_copies(hit for hit in result.hits if hit.score >= _MIN_RELATIVE_SCORE * result.hits[0].score))
    rows_first = found.reliance >= _ROWS_FIRST_RELIANCE
    share = int(budget * _ROWS_SHARE * max(found.reliance, _ROWS_FIRST_RELIANCE))
    # Rows that are only background take nothing from the best passage.
    spare = budget if rows_first else budget - count_tokens(show_hits(hits[:1], {}, budget).text) - _NOTE_TOKENS
    rows = show_found_rows(found.tables, min(spare, max(share, min(_ONE_ROW_TOKENS, budget // 3))))
    used = count_tokens(rows.text + "\n\n") if rows.text else 0
    passages = show_hits(hits, result.term_weights, budget - used)
    if rows_first:
        used = count_tokens("\n\n" + passages.text) if passages.text else 0
        rows = show_found_rows(found.tables, budget - used)
    first, second = (rows, passages) if rows_first else (passages, rows)
    text = "\n\n".join(filter(None, [first.text, second.text]))
    return Evidence(text, first.citations + second.citations, notes=result.notes + first.notes + second.notes)


def _without_copies(hits: Iterable[Hit]) -> Iterator[Hit]:
    """Leave out a passage whose every sentence is in a better one, unless it completes a chain."""
    seen: set[tuple[str, ...]] = set()
    for hit in hits:
        sentences = {tuple(sentence.text.split()) for sentence in sentences_of(hit.passage.text)}
        if hit.via or not sentences <= seen:
            yield hit
        seen |= sentences


def show_found_rows(tables: Sequence[TableHit], budget: int) -> Evidence:
    numbered = [(number, row) for number, found in enumerate(tables) for row in found.rows]
    floor = _MIN_RELATIVE_PROBABILITY * max((row.probability for _, row in numbered), default=0)
    ranked = sorted((pair for pair in numbered if pair[1].probability >= floor), key=lambda pair: -pair[1].probability)

    def chosen(count: int) -> list[tuple[IndexedTable, list[RowHit]]]:
        by_table = groupby(sorted(ranked[:count], key=lambda pair: pair[0]), lambda pair: pair[0])
        return [(tables[number].table, [row for _, row in pairs]) for number, pairs in by_table]

    def render(count: int) -> str:
        return "\n\n".join(_as_text(table, rows) for table, rows in chosen(count))

    count = max_that_fit(len(ranked), render, budget)
    citations = tuple(Citation(table.id, _location(table, rows)) for table, rows in chosen(count))
    notes = tuple(_caption(table, rows) for table, rows in chosen(count) if table.columns and len(rows) < table.count)
    return Evidence(render(count), citations, notes=notes)


def _as_text(table: IndexedTable, rows: Sequence[RowHit]) -> str:
    cells = [[cell and clip(cell, _CELL_TOKENS) for cell in row.cells] for row in rows]
    if not table.columns:
        return "\n".join([f"Matching nodes of {table.id}:", *map(_node_line, cells)])
    comment = f" ({clip(' '.join(table.comment.split()), _COMMENT_TOKENS)})" if table.comment else ""
    heading = f"{_caption(table, rows)}{comment}, best match first:"
    return "\n".join([heading, row_line(table.columns), *map(row_line, cells)])


def _caption(table: IndexedTable, rows: Sequence[RowHit]) -> str:
    """Says that the rows are a selection, so that nobody counts or ranks them as if they were the whole table."""
    if len(rows) == table.count:
        return f"All rows of {table.id}"
    return f"Some rows of {table.id} ({len(rows):,} of {table.count:,})"


def _node_line(cells: Sequence[str | None]) -> str:
    facts = groupby(zip(cells[1::2], cells[2::2], strict=True), lambda fact: fact[0])
    parts = [f"{relation} {', '.join(str(name) for _, name in group)}" for relation, group in facts]
    return row_line([cells[0], *parts]) + (_MORE_FACTS if len(cells) // 2 >= MAX_NODE_FACTS else "")


def _location(table: IndexedTable, rows: Sequence[RowHit]) -> str:
    if not table.columns:
        return "; ".join(str(row.cells[0]) for row in rows)
    return table.query_of(row.position for row in rows)
