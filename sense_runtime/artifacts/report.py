"""The load report: what was read, and what was left out and why. Steps append to it as they go."""

from pydantic import BaseModel, Field

from sense_runtime.text.budget import counted


class TableLoad(BaseModel):
    table: str
    rows_read: int
    rows_loaded: int


class SkippedFile(BaseModel):
    source: str
    file: str
    reason: str


class DroppedEdges(BaseModel):
    relation: str
    count: int
    reason: str
    examples: list[str]


class LoadReport(BaseModel):
    tables: list[TableLoad] = Field(default_factory=list)
    skipped: list[SkippedFile] = Field(default_factory=list)
    dropped_edges: list[DroppedEdges] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    def skip(self, source: str, file: str, reason: str) -> None:
        self.skipped.append(SkippedFile(source=source, file=file, reason=reason))

    def extend(self, other: "LoadReport") -> None:
        self.tables += other.tables
        self.skipped += other.skipped
        self.dropped_edges += other.dropped_edges
        self.notes += other.notes

    def remarks(self) -> list[str]:
        """One line for everything that did not load exactly as it was written."""
        return [
            *self.notes,
            *(
                f"{load.table}: loaded {load.rows_loaded:,} of the {counted(load.rows_read, 'row')} read."
                for load in self.tables
                if load.rows_loaded != load.rows_read
            ),
            *(
                f"Dropped {counted(edges.count, edges.relation + ' edge')}: {edges.reason}. "
                f"For example: {'; '.join(edges.examples)}."
                for edges in self.dropped_edges
            ),
            *(f"Skipped {file.source}:{file.file}: {file.reason}." for file in self.skipped),
        ]
