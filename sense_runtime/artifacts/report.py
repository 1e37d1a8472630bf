"""The load report: what a build read, and what it left out and why. Readers and steps append to it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from sense_runtime.text.budget import counted

_PERSONAL_SHOWN = 30


class TableLoad(BaseModel):
    table: str
    rows_read: int
    """The source's rows of data. Titles and the like are under `LoadReport.left_out`."""
    rows_loaded: int


class RecordLoad(BaseModel):
    """The records or triples of a source."""

    source: str
    rows_loaded: int


class RowsLeftOut(BaseModel):
    part: str
    """A table's id, or the name of a source of records or triples."""
    reason: str
    count: int


@dataclass
class RowCounts:
    """How many rows were loaded, and how many were left out for each reason. Headers and blank lines are not rows."""

    loaded: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    @property
    def read(self) -> int:
        return self.loaded + self.left_out.total()

    def __str__(self) -> str:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in self.left_out.items())
        rest = f", {self.left_out.total():,} left out ({reasons})" if reasons else ""
        return f"{counted(self.read, 'row')} read, {self.loaded:,} loaded{rest}"


class SkippedFile(BaseModel):
    source: str
    file: str
    reason: str


class Withheld(BaseModel):
    """Credentials, or a platform's own tables, that stay out unless the pack names them."""

    remark: str
    parts: list[str]
    """The ids of the tables, and the `source.table.column`s, that are therefore not in the build."""


class DroppedEdges(BaseModel):
    relation: str
    count: int
    reason: str
    examples: list[str]


class LoadReport(BaseModel):
    tables: list[TableLoad] = Field(default_factory=list)
    records: list[RecordLoad] = Field(default_factory=list)
    left_out: list[RowsLeftOut] = Field(default_factory=list)
    skipped: list[SkippedFile] = Field(default_factory=list)
    dropped_edges: list[DroppedEdges] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    withheld: list[Withheld] = Field(default_factory=list)
    personal: list[str] = Field(default_factory=list)
    """Each `source.table.column` that is loaded and looks like personal data."""

    def skip(self, source: str, file: str, reason: str) -> None:
        self.skipped.append(SkippedFile(source=source, file=file, reason=reason))

    def withhold(self, remark: str, parts: Iterable[str] = ()) -> None:
        self.withheld.append(Withheld(remark=remark, parts=list(parts)))

    def withheld_reason(self, part: str) -> str | None:
        """`part` is a table or a `table.column`, with or without its source, in any case."""
        parts = ((name.lower(), one.remark) for one in self.withheld for name in one.parts)
        return next((remark for name, remark in parts if part.lower() in (name, name.partition(".")[2])), None)

    def leave_out(self, part: str, reasons: Mapping[str, int]) -> None:
        self.left_out += [RowsLeftOut(part=part, reason=reason, count=n) for reason, n in reasons.items() if n]

    def extend(self, other: "LoadReport") -> None:
        for name, entries in other:
            getattr(self, name).extend(entries)

    def row_counts(self) -> dict[str, RowCounts]:
        """The counts by table id, or by the name of a source of records or triples."""
        by_part = {load.table: RowCounts(load.rows_loaded) for load in self.tables}
        for load in self.tables:
            if load.rows_read != load.rows_loaded:
                by_part[load.table].left_out["lost in loading"] = load.rows_read - load.rows_loaded
        for records in self.records:
            by_part.setdefault(records.source, RowCounts()).loaded += records.rows_loaded
        for rows in self.left_out:
            by_part.setdefault(rows.part, RowCounts()).left_out[rows.reason] += rows.count
        return by_part

    def personal_remarks(self) -> list[str]:
        if not self.personal:
            return []
        names = [column.partition(".")[2] for column in self.personal]
        rest = f" and {len(names) - _PERSONAL_SHOWN:,} more" if len(names) > _PERSONAL_SHOWN else ""
        return [
            f"These columns look like personal data: {', '.join(names[:_PERSONAL_SHOWN])}{rest}. "
            "Whoever can query the pack can read them, unless their source's 'exclude' names them."
        ]

    def remarks(self) -> list[str]:
        """The count of all rows, then one line for everything that did not load exactly as it was written."""
        by_part, total = self.row_counts(), RowCounts()
        for counts in by_part.values():
            total.loaded += counts.loaded
            total.left_out.update(counts.left_out)
        return [
            *([f"In all: {total}."] if len(by_part) > 1 else []),
            *(f"{part}: {counts}." for part, counts in by_part.items() if counts.left_out or len(by_part) == 1),
            *(one.remark for one in self.withheld),
            *self.personal_remarks(),
            *self.notes,
            *(
                f"Dropped {counted(edges.count, edges.relation + ' edge')}: {edges.reason}. "
                f"For example: {'; '.join(edges.examples)}."
                for edges in self.dropped_edges
            ),
            *(f"Skipped {file.source}:{file.file}: {file.reason}." for file in self.skipped),
        ]
