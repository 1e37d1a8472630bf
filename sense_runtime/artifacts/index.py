"""Reads the `index` artifact: vectors and their codes, the HNSW graph, postings, mentions and filter values."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import ArrowFiles, as_numpy, has_arrow, list_arrays, open_arrow, open_columns
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.kernels.arrays import Codes, Hnsw, Keys, Rows, Signs, expand_ranges, find_sorted
from sense_runtime.limits import Limit
from sense_runtime.text.analyzers import analyzer_for

_EXACT_AS_FLOAT = 2**53
# Stems differ where a query has the noun and the text the verb, as with `director` and `directed`.
_CUE_LETTERS = 5


class Calibration(BaseModel, serialize_by_alias=True):
    """Measured at build time, because what a cosine means differs with the model and the corpus."""

    unrelated_cosine: float = 0
    """The best cosine that a question on another subject typically reaches."""
    ef_search: int = Field(default=0, alias="walk_width")
    """How many candidates HNSW search must keep to reach the target recall, or 0 where there is no graph."""
    shortlist: int = 0
    """How many rows a scan of the signs must keep to reach it, or 0 where there are no signs."""


class Postings:
    """An inverted index: for each term, the rows that contain it and their BM25 weights."""

    def __init__(self, files: ArrowFiles) -> None:
        self.keys, self.offsets, self.counts = open_columns(files, layout.TERMS_FILE)
        self.posting_rows, self.posting_weights = open_columns(files, layout.POSTINGS_FILE)
        metadata = open_arrow(files, layout.TERMS_FILE).schema.metadata or {}
        self.analyzer = analyzer_for(tuple(metadata.get(layout.LANGUAGES_KEY, b"").decode().split()))

    def postings(self, terms: Sequence[str]) -> tuple[Rows, Rows]:
        """Where each term's postings start, and how many there are: 0 for a term that nothing has."""
        from sense_runtime.kernels.lookups import find_postings  # Tables and graphs answer without the slow import.

        found = find_postings(self.keys, self.offsets, self.counts, hash_keys(terms))
        return found[0], found[1]


class Mentions:
    """The entity names in each passage, and the passages that mention each name."""

    def __init__(self, files: ArrowFiles) -> None:
        self.keys, self.offsets, self.counts, self.subjects = open_columns(files, layout.NAMES_FILE)
        self.posting_rows, self.posting_roles = open_columns(files, layout.ENTITY_POSTINGS_FILE)
        by_passage = open_arrow(files, layout.MENTIONS_FILE)
        self.starts = as_numpy(by_passage["key"].offsets)
        self.of_passages = [as_numpy(column.values) for column in by_passage.columns]
        """Each mention's key, role and word position."""
        self.cue_starts, self.cues = list_arrays(open_arrow(files, layout.CUES_FILE)["cues"])


def hash_cues(stems: Iterable[str]) -> NDArray[np.uint16]:
    return hash_keys(stem[:_CUE_LETTERS] for stem in stems).astype(np.uint16)


class Index(Postings):
    """Row numbers are those of the build's passages."""

    def __init__(self, files: ArrowFiles) -> None:
        super().__init__(files)
        self.vectors: NDArray[np.float32] = as_numpy(open_arrow(files, layout.VECTORS_FILE)["vector"])
        self.fields = open_arrow(files, layout.FIELDS_FILE)
        self.mentions = Mentions(files)
        measured = (files / layout.CALIBRATION_FILE).read_bytes() if isinstance(files, Path) else "{}"
        self.calibration = Calibration.model_validate_json(measured)
        self.codes = open_codes(files)
        self.ef_search, self.shortlist = self.calibration.ef_search, self.calibration.shortlist
        is_large = len(self) > Limit.SCANNED_PASSAGES.get()
        self.hnsw = open_hnsw(files) if self.ef_search and is_large else None
        self.signs = open_signs(files) if self.shortlist and is_large else None
        by_passage = open_arrow(files, layout.PASSAGE_TERMS_FILE)
        self.term_starts, self.terms = list_arrays(by_passage["terms"])
        self.title_starts, self.title_terms = list_arrays(by_passage["title"])
        self._id_keys, self._id_rows = open_columns(files, layout.IDS_FILE)
        name = layout.ABBREVIATIONS_FILE
        defined = open_arrow(files if has_arrow(files, name) else {name: layout.ABBREVIATIONS.empty_table()}, name)
        self._form_keys, self._other_forms = as_numpy(defined["key"]), defined["terms"]

    def __len__(self) -> int:
        return len(self.vectors)

    def other_forms(self, phrases: Keys) -> list[Keys]:
        """For each of the phrases that is an abbreviation or its long form, the terms of the other."""
        found, is_defined = find_sorted(self._form_keys, phrases)
        return [as_numpy(self._other_forms[at].values) for at in set(found[is_defined].tolist())]

    def rows_with_ids(self, keys: Keys) -> Rows:
        first = self._id_keys.searchsorted(keys)
        _, entries = expand_ranges(first, self._id_keys.searchsorted(keys, "right") - first)
        return self._id_rows[entries].astype(np.int64)

    @cached_property
    def field_names(self) -> list[str]:
        return list(self.fields["field"].unique().to_pylist())


def open_codes(files: ArrowFiles) -> Codes:
    return Codes(*open_columns(files, layout.CODES_FILE, layout.LEVELS_FILE))


def open_signs(files: ArrowFiles) -> Signs:
    return Signs(*open_columns(files, *layout.SIGN_FILES))


def open_hnsw(files: ArrowFiles) -> Hnsw:
    return Hnsw(*open_columns(files, layout.HNSW_FILE, layout.HNSW_LAYERS_FILE))


def field_text(value: object) -> str:
    """The text under which a metadata value is stored and matched."""
    return value if isinstance(value, str) else json.dumps(value)


def field_number(value: object) -> float | None:
    """The value as a number, if it is one that a float holds exactly."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if isinstance(value, float) or abs(value) <= _EXACT_AS_FLOAT else None
