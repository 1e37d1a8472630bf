"""Verbalizes rows and triples into chunks of text, so that the baselines see all the data that Sense does."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts import duckdb_connection, layout
from sense_runtime.artifacts.catalog import Table, quote
from sense_runtime.artifacts.documents import searched_texts
from sense_runtime.artifacts.stores import Stores
from sense_runtime.graph import graph_of
from sense_runtime.kernels.arrays import Vectors
from sense_runtime.limits import Limit
from sense_runtime.retrieval.corpus import Segment
from sense_runtime.text.budget import clip
from sense_runtime.text.words import spell_out

# Texts, with their prefix, to unit vectors.
Embed = Callable[[Sequence[str]], Vectors]

_BATCH = 2_000


def verbalize(stores: Stores, triple_sources: Sequence[str], tokens: int, embed: Embed) -> tuple[Segment, list[str]]:
    """Returns the chunks, and a note if they had to be sampled."""

    def chunks() -> Iterator[tuple[str, str]]:
        for table in stores.catalog.tables:
            title = f"{table.name}: {table.comment}" if table.comment else table.name
            yield from ((title, text) for text in _packed(stores, _row_lines(stores, table), tokens))
        yield from (("", text) for text in _packed(stores, _triple_lines(stores, triple_sources), tokens))

    kept, total = _sample(chunks(), Limit.BASELINE_CHUNKS.get())
    rows = [
        {"id": f"chunk-{number}", "title": title, "text": text, "source": "", "document": "", "document_row": number}
        | {"context": title, "section": "", "location": title or "graph", "start": 0, "end": len(text)}
        | {"file": "", "place": "", "importance": 0.5, "metadata": "{}"}
        for number, (title, text) in enumerate(kept)
    ]
    passages = pa.Table.from_pylist(rows, layout.PASSAGES)
    vectors = embed(searched_texts(passages, stores.embedder.identity.passage_prefix))
    segment = Segment.in_memory(pa.Table.from_pylist(rows, layout.DOCUMENTS), passages, vectors, stores.index.analyzer)
    sampled = f"The baselines saw a random {len(kept):,} of the {total:,} chunks that the rows and triples fill"
    return segment, [f"{sampled} ({Limit.BASELINE_CHUNKS.setting})."] if len(kept) < total else []


def _row_lines(stores: Stores, table: Table) -> Iterator[str]:
    names = [spell_out(column.name) or column.name for column in table.columns]
    # Not through the SQL workers, whose limits are for agents' queries.
    file = stores.folder(layout.TABLES) / layout.DATABASE_FILE
    with duckdb_connection.connect(file, read_only=True) as database:
        result = database.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {quote(table.source, table.name)}")
        while rows := result.fetchmany(_BATCH):
            for row in rows:
                yield "; ".join(f"{name}: {value}" for name, value in zip(names, row, strict=True) if value is not None)


def _triple_lines(stores: Stores, sources: Sequence[str]) -> Iterator[str]:
    """Yield a sentence for each triple, grouped by subject. Rows and documents already cover the other edges."""
    edges = pa.table(graph_of(stores).edges)
    edges = edges.filter(pc.is_in(edges["source"], pa.array(sources, pa.string()))).sort_by("subject")
    names = graph_of(stores).nodes["name"]
    for batch in edges.to_batches(_BATCH):
        subjects, objects = (names.take(batch[end]).to_pylist() for end in ("subject", "object"))
        for subject, relation, object_ in zip(subjects, batch["relation"].to_pylist(), objects, strict=True):
            yield f"{subject} {spell_out(relation)} {object_}."


def _packed(stores: Stores, lines: Iterator[str], tokens: int) -> Iterator[str]:
    pending: list[str] = []
    used = 0
    while batch := list(islice(lines, _BATCH)):
        for line, cost in zip(batch, stores.embedder.count_tokens(batch), strict=True):
            if pending and used + cost > tokens:
                yield "\n".join(pending)
                pending, used = [], 0
            pending.append(clip(line, Limit.BUDGET_TOKENS.get()))
            used += cost
    if pending:
        yield "\n".join(pending)


def _sample(chunks: Iterable[tuple[str, str]], limit: int) -> tuple[list[tuple[str, str]], int]:
    """A seeded reservoir sample in the original order, and the total number of chunks."""
    rng = random.Random(0)
    kept: list[tuple[int, tuple[str, str]]] = []
    total = 0
    for total, chunk in enumerate(chunks, 1):
        if total <= limit:
            kept.append((total, chunk))
        elif (slot := rng.randrange(total)) < limit:
            kept[slot] = total, chunk
    return [chunk for _, chunk in sorted(kept)], total
