"""Tells version and clause numbers from fractions, since 2.10 and 2.1 are different versions but the same number."""

from dataclasses import dataclass

import polars as pl

from sense_pipelines.sources.word_lists import word_list
from sense_runtime.text.words import spell_out


@dataclass
class VersionEvidence:
    is_dotted: bool = True
    """Whether every value is plain digits, with at most a point."""
    is_counted: bool = True
    """Whether what follows each point could be a count from 0, which is seldom high and never padded."""
    has_short: bool = False
    """Whether a value has one digit after its point, so that the zero of another is not mere padding."""
    padded: str | None = None
    """A value that would lose its last zero as a number."""

    def add(self, written: pl.Series) -> None:
        self.is_dotted = self.is_dotted and written.str.contains(r"^[0-9]+(\.[0-9]+)?$").all()
        if self.is_dotted:
            self.padded = self.padded or next(iter(written.filter(written.str.contains(r"\.[0-9]+0$"))[:1]), None)
            self.is_counted = self.is_counted and written.str.contains(r"\.[1-3]?[0-9]$").all()
            self.has_short = self.has_short or written.str.contains(r"\.[0-9]$").any()

    def example(self, column: str) -> str | None:
        """If the column holds versions that a number would change, one of them."""
        words = spell_out(column).split() or [""]
        if not self.is_dotted or any(word in word_list("measures") for word in words):
            return None
        is_named = words[-1] in (*word_list("versions"), *word_list("identifiers"))
        return self.padded if is_named or (self.is_counted and self.has_short) else None
