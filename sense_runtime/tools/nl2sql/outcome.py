"""What became of a question, and how it is shown within a budget."""

from dataclasses import dataclass, replace

from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.sql import Rows
from sense_runtime.routing.protocol import Citation, Evidence
from sense_runtime.text.budget import clip, count_tokens
from sense_runtime.tools.nl2sql.relevance import Relevant
from sense_runtime.tools.nl2sql.schema import describe_relevant
from sense_runtime.tools.rows import show_rows

# Less room than these holds no useful part of a schema, and no row under its query.
_LEAST_SCHEMA_TOKENS = 12
_LEAST_LEAD_TOKENS = 40
# Leads take up to this much, so that a large budget goes to the schema from which the real query can be written.
_MOST_LEAD_TOKENS = 300


@dataclass(frozen=True)
class Result:
    sql: str
    rows: Rows
    caption: str = ""
    """What a reader must know before trusting the rows, so it is the last thing to be cut."""

    def show(self, budget: int) -> Evidence:
        if not self.caption:
            return show_rows(self.sql, self.rows, budget)
        shown = show_rows(self.sql, self.rows, max(budget - count_tokens(self.caption + "\n"), 1))
        return replace(shown, text=clip(f"{self.caption}\n{shown.text}", budget))


@dataclass(frozen=True)
class Answer:
    catalog: Catalog
    relevant: Relevant
    result: Result | None = None
    model: str | None = None
    """The language model that wrote the query, if the planner did not."""
    reason: str | None = None
    leads: tuple[Result, ...] = ()

    def show(self, budget: int, with_schema: bool) -> Evidence:
        """The rows, or else any leads and the reason. The schema follows a reason always, and rows on request."""
        head = self.result.show(budget) if self.result else self._abstention(budget)
        room = budget - count_tokens(head.text + "\n\n")
        shown = (with_schema or not self.result) and room >= _LEAST_SCHEMA_TOKENS
        schema = describe_relevant(self.catalog, self.relevant, room if shown else budget)
        sql = self.result.sql if self.result else None
        return Evidence(
            f"{head.text}\n\n{schema}" if shown else head.text,
            head.citations,
            {"sql": sql, "model": self.model, "reason": self.reason, **head.data, "schema": schema},
            head.notes,
        )

    def _abstention(self, budget: int) -> Evidence:
        parts: list[Evidence] = []
        room, spent = min(budget, _MOST_LEAD_TOKENS), 0
        for lead in self.leads:
            if room - spent >= _LEAST_LEAD_TOKENS:
                parts.append(lead.show(room - spent))
                spent += count_tokens(parts[-1].text + "\n\n")
        if not parts or budget - spent >= _LEAST_LEAD_TOKENS:
            text = f"The question got no query: {self.reason}. Write one for the `sql` tool."
            tables = self.relevant.tables[: self.relevant.central]
            # Under a tight budget the schema is worth more than the reason's details.
            shortened = clip(text, max((budget - spent) // 2, 1))
            parts.append(Evidence(shortened, tuple(Citation(table.id, "schema") for table in tables)))
        citations = tuple(citation for part in parts for citation in part.citations)
        data = {"columns": [], "rows": [], "truncated": False}
        return Evidence("\n\n".join(part.text for part in parts), citations, data)
