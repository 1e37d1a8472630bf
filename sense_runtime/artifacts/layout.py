"""The folders and files of a build, and the schema of each Arrow file. docs/reference/storage.md describes them."""

import pyarrow as pa

TABLES = "tables"
# DuckDB names the catalog after the file. No source can have this name, so `source.table` is never ambiguous.
DATABASE_FILE = "_sense.duckdb"
CATALOG_FILE = "catalog.json"
VALUES_FILE = "values.arrow"
VALUES = pa.schema([("value", pa.string()), ("table", pa.string()), ("column", pa.string()), ("count", pa.int64())])

CHUNKS = "chunks"
DOCUMENTS_FILE = "documents.arrow"
DOCUMENTS = pa.schema(
    [
        ("source", pa.string()),
        ("id", pa.string()),
        ("title", pa.string()),
        ("file", pa.string()),
        # For one record of a file, where it is; its passages are located by this instead of by lines.
        ("place", pa.string()),
        ("text", pa.large_string()),
        ("importance", pa.float32()),
        # A JSON object.
        ("metadata", pa.large_string()),
    ]
)
LINKS_FILE = "links.arrow"
# Rows of DOCUMENTS.
LINKS = pa.schema([("origin", pa.int32()), ("target", pa.int32())])
PASSAGES_FILE = "passages.arrow"
# In the order of DOCUMENTS, then of the text.
PASSAGES = pa.schema(
    [
        ("id", pa.string()),
        ("source", pa.string()),
        ("document", pa.string()),
        ("document_row", pa.int32()),
        ("title", pa.string()),
        # The headings above the passage, below the document's title.
        ("section", pa.string()),
        # What is embedded and indexed along with the text, to place the passage in its document.
        ("context", pa.string()),
        ("text", pa.large_string()),
        ("location", pa.string()),
        # Character offsets into the document's text.
        ("start", pa.int64()),
        ("end", pa.int64()),
    ]
)

EMBEDDINGS = "embeddings"
LANCE_TABLE = "chunks"

INDEX = "index"
VECTORS_FILE = "vectors.arrow"
# `code` and `error` for each passage, then `low` and `step` for each dimension. `kernels.arrays.Codes` explains them.
CODES_FILE = "codes.arrow"
LEVELS_FILE = "levels.arrow"
# Only in a large pack: `links` for each passage, then `row`, `below` and `links` for each node of the upper layers.
HNSW_FILE = "hnsw.arrow"
HNSW_LAYERS_FILE = "hnsw_layers.arrow"
# Only in a large pack, and not in those of Sense 0.1. `kernels.arrays.Signs` explains their columns.
SIGN_FILES = ("sign_bits.arrow", "sign_offsets.arrow", "sign_axes.arrow")
TERMS_FILE = "terms.arrow"
# Sorted by key. A term's postings are the `count` rows of POSTINGS from `offset`.
TERMS = pa.schema([("key", pa.uint64()), ("offset", pa.int64()), ("count", pa.int32())])
# The key, in that file's metadata, of the languages that the terms were stemmed in. Without it they are English.
LANGUAGES_KEY = b"languages"
POSTINGS_FILE = "postings.arrow"
# `weight` is BM25's term frequency part; the query applies the IDF.
POSTINGS = pa.schema([("passage", pa.int32()), ("weight", pa.float32())])
PASSAGE_TERMS_FILE = "passage_terms.arrow"
# One row for each passage: its rows of TERMS, ascending, and the keys of its title's terms.
PASSAGE_TERMS = pa.schema([("terms", pa.large_list(pa.int32())), ("title", pa.large_list(pa.uint64()))])
IDS_FILE = "ids.arrow"
# The hash of each passage's id, sorted.
IDS = pa.schema([("key", pa.uint64()), ("passage", pa.int32())])
FIELDS_FILE = "fields.arrow"
# One row for each value that a filter can match. `number` is set where the value is one.
FIELDS = pa.schema(
    [("field", pa.string()), ("text", pa.large_string()), ("number", pa.float64()), ("document_row", pa.int32())]
)
NAMES_FILE = "names.arrow"
# Sorted by key. A name has `count` rows of ENTITY_POSTINGS from `offset`. The first `subjects` of them are about it.
NAMES = pa.schema([("key", pa.uint64()), ("offset", pa.int64()), ("count", pa.int32()), ("subjects", pa.int32())])
ENTITY_POSTINGS_FILE = "bearers.arrow"
ENTITY_POSTINGS = pa.schema([("passage", pa.int32()), ("role", pa.int8())])
MENTIONS_FILE = "mentions.arrow"
# One row for each passage: its names, their roles, and the position of the first word of each.
MENTIONS = pa.schema(
    [("key", pa.large_list(pa.uint64())), ("role", pa.large_list(pa.int8())), ("word", pa.large_list(pa.int32()))]
)
CUES_FILE = "cues.arrow"
# One row for each passage: a short hash of each of its words, to tell which words precede a mention or stand together.
CUES = pa.schema([("cues", pa.large_list(pa.uint16()))])
# Absent from the builds of Sense 0.1.
ABBREVIATIONS_FILE = "abbreviations.arrow"
# Sorted by key, which is that of an abbreviation or of its long form. `terms` has the keys of the other form's terms.
ABBREVIATIONS = pa.schema([("key", pa.uint64()), ("terms", pa.large_list(pa.uint64()))])
CLUSTERS_FILE = "clusters.arrow"
# The largest first. `samples` are the rows of the passages nearest the centroid.
CLUSTERS = pa.schema(
    [
        ("label", pa.string()),
        ("size", pa.int64()),
        ("samples", pa.list_(pa.int32())),
        ("centroid", pa.list_(pa.float32())),
    ]
)
CALIBRATION_FILE = "calibration.json"

GRAPH = "graph"
NODES_FILE = "nodes.arrow"
# `id` is the row number. `named` is false where the name was made up from a table and a key.
NODES = pa.schema([("id", pa.int32()), ("name", pa.string()), ("type", pa.string()), ("named", pa.bool_())])
EDGES_FILE = "edges.arrow"
# Sorted by relation, then by subject and object, which are rows of NODES.
EDGES = pa.schema([("subject", pa.int32()), ("object", pa.int32()), ("relation", pa.string()), ("source", pa.string())])
NODE_NAMES_FILE = "names.arrow"
SUMMARY_FILE = "summary.json"
# Absent when there are no edges.
KUZU_FILE = "graph.kuzu"

ROWS = "rows"
INDEXED_TABLES_FILE = "sheets.arrow"
# A table, or the nodes of a triples source. Its items are the `count` rows of ROW_ITEMS from `start`, in its own order.
INDEXED_TABLES = pa.schema(
    [
        ("id", pa.string()),
        ("comment", pa.string()),
        ("columns", pa.list_(pa.string())),
        ("query", pa.string()),
        ("start", pa.int64()),
        ("count", pa.int64()),
    ]
)
ROWS_FILE = "rows.arrow"
# A node's cells are its name, and then a relation and an object for each fact.
ROW_ITEMS = pa.schema([("sheet", pa.int32()), ("cells", pa.large_list(pa.large_string()))])
# Folders with a TERMS_FILE and a POSTINGS_FILE: of the items, and of the tables' names, comments and columns.
CELL_TERMS = "cells"
HEADER_TERMS = "headers"
ROW_NAMES_FILE = "names.arrow"
# Each short cell as a phrase, sorted by key. The keys are those of NAMES.
ROW_NAMES = pa.schema([("key", pa.uint64()), ("row", pa.int32())])
ROW_LINKS_FILE = "links.arrow"
# Sorted by row. The cell names the subject of `passages` consecutive passages, starting at `passage`.
ROW_LINKS = pa.schema(
    [
        ("row", pa.int32()),
        ("cell", pa.int32()),
        ("passage", pa.int32()),
        ("passages", pa.int32()),
        ("strength", pa.float32()),
    ]
)
# The columns `passage` and `row` of those links, sorted by passage.
PASSAGE_LINKS_FILE = "passage_links.arrow"

SEMANTICS = "semantics"
SEMANTICS_FILE = "semantics.json"
# Only where metrics were imported from dbt.
DBT_FILE = "dbt.json"

LEXICONS = "lexicons"
LEXICON = pa.schema([("phrase", pa.string())])
