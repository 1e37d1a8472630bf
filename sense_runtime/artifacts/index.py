"""What search maps into memory: vectors, keyword postings and the values that filters match."""

import json
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import ArrowFiles, as_numpy, open_arrow
from sense_runtime.artifacts.mentions import Mentions
from sense_runtime.artifacts.postings import Postings

_EXACT_AS_FLOAT = 2**53


class Calibration(BaseModel):
    """Measured at build time, because what a cosine means differs with the model and the corpus."""

    unrelated_cosine: float = 0
    """The best cosine that a question on another subject typically reaches."""


class Index(Postings):
    """Rows are those of the build's passages."""

    def __init__(self, files: ArrowFiles) -> None:
        super().__init__(files)
        self.vectors: NDArray[np.float32] = as_numpy(open_arrow(files, layout.VECTORS_FILE)["vector"])
        self.fields = open_arrow(files, layout.FIELDS_FILE)
        self.mentions = Mentions(files)
        measured = (files / layout.CALIBRATION_FILE).read_bytes() if isinstance(files, Path) else "{}"
        self.calibration = Calibration.model_validate_json(measured)

    def __len__(self) -> int:
        return len(self.vectors)

    @cached_property
    def field_names(self) -> list[str]:
        return list(self.fields["field"].unique().to_pylist())


def field_text(value: object) -> str:
    """The text under which a metadata value is stored and matched."""
    return value if isinstance(value, str) else json.dumps(value)


def field_number(value: object) -> float | None:
    """The value as a number, if it is one that a float holds exactly."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if isinstance(value, float) or abs(value) <= _EXACT_AS_FLOAT else None
