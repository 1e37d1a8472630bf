"""What search maps into memory: vectors, keyword postings and the values that filters match."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import ArrowFiles, as_numpy, open_arrow
from sense_runtime.artifacts.mentions import Mentions
from sense_runtime.artifacts.phrases import hash_keys

_EXACT_AS_FLOAT = 2**53


class Calibration(BaseModel):
    """Measured at build time, because what a cosine means differs with the model and the corpus."""

    unrelated_cosine: float = 0
    """The best cosine that a question on another subject typically reaches."""


class Index:
    """Rows are those of the build's passages."""

    def __init__(self, files: ArrowFiles) -> None:
        self.vectors: NDArray[np.float32] = as_numpy(open_arrow(files, layout.VECTORS_FILE)["vector"])
        terms = open_arrow(files, layout.TERMS_FILE)
        self._keys, self._offsets, self._counts = (as_numpy(terms[name]) for name in layout.TERMS.names)
        postings = open_arrow(files, layout.POSTINGS_FILE)
        self.posting_rows: NDArray[np.int32] = as_numpy(postings["passage"])
        self.posting_weights: NDArray[np.float32] = as_numpy(postings["weight"])
        self.fields = open_arrow(files, layout.FIELDS_FILE)
        self.mentions = Mentions(files)
        measured = (files / layout.CALIBRATION_FILE).read_bytes() if isinstance(files, Path) else "{}"
        self.calibration = Calibration.model_validate_json(measured)

    def __len__(self) -> int:
        return len(self.vectors)

    @cached_property
    def field_names(self) -> list[str]:
        return list(self.fields["field"].unique().to_pylist())

    def postings(self, terms: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """Where each term's postings start, and how many there are: 0 for a term that no passage has."""
        if not len(self._keys):
            return np.zeros(len(terms), np.int64), np.zeros(len(terms), np.int32)
        keys = hash_keys(terms)
        rows = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        return self._offsets[rows], self._counts[rows] * (self._keys[rows] == keys)


def field_text(value: object) -> str:
    """The text under which a metadata value is stored and matched."""
    return value if isinstance(value, str) else json.dumps(value)


def field_number(value: object) -> float | None:
    """The value as a number, if it is one that a float holds exactly."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if isinstance(value, float) or abs(value) <= _EXACT_AS_FLOAT else None
