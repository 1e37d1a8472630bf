"""Reads the `index` artifact: vectors, their quantized codes, the HNSW graph, BM25 postings and filter values."""

import json
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import ArrowFiles, as_numpy, list_arrays, open_arrow, open_columns
from sense_runtime.artifacts.mentions import Mentions
from sense_runtime.artifacts.postings import Postings
from sense_runtime.kernels.arrays import Codes, Hnsw, Keys, Rows, expand_ranges
from sense_runtime.limits import Limit

_EXACT_AS_FLOAT = 2**53


class Calibration(BaseModel, serialize_by_alias=True):
    """Measured at build time, because what a cosine means differs with the model and the corpus."""

    unrelated_cosine: float = 0
    """The best cosine that a question on another subject typically reaches."""
    ef_search: int = Field(default=0, alias="walk_width")
    """How many candidates HNSW search must keep to reach the target recall, or 0 where there is no graph."""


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
        self.ef_search = self.calibration.ef_search
        self.hnsw = open_hnsw(files) if self.ef_search and len(self) > Limit.SCANNED_PASSAGES.get() else None
        by_passage = open_arrow(files, layout.PASSAGE_TERMS_FILE)
        self._term_starts, self._terms = list_arrays(by_passage["terms"])
        self.title_starts, self.title_terms = list_arrays(by_passage["title"])
        self._id_keys, self._id_rows = open_columns(files, layout.IDS_FILE)

    def __len__(self) -> int:
        return len(self.vectors)

    def terms_of(self, row: int) -> Keys:
        """The hashes of a passage's terms, in ascending order."""
        keys: Keys = self._keys[self._terms[self._term_starts[row] : self._term_starts[row + 1]]]
        return keys

    def rows_with_ids(self, keys: Keys) -> Rows:
        first = self._id_keys.searchsorted(keys)
        _, entries = expand_ranges(first, self._id_keys.searchsorted(keys, "right") - first)
        return self._id_rows[entries].astype(np.int64)

    @cached_property
    def field_names(self) -> list[str]:
        return list(self.fields["field"].unique().to_pylist())


def open_codes(files: ArrowFiles) -> Codes:
    return Codes(*open_columns(files, layout.CODES_FILE, layout.LEVELS_FILE))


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
