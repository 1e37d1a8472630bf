"""What became of a question, and how it is shown within a budget."""

from dataclasses import dataclass, replace

from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.database import QueryResult
from sense_runtime.routing.evidence import Citation, Evidence
from sense_runtime.routing.rendering.rows import show_rows
from sense_runtime.sql.english.relevance import Relevant
from sense_runtime.sql.english.schema import describe_relevant
from sense_runtime.text.budget import clip, count_tokens

# Less room than these holds no useful part of a schema, and no row under its query.
_LEAST_SCHEMA_TOKENS = 12
_LEAST_LEAD_TOKENS = 40
# Leads take up to this much, so that a large budget goes to the schema from which the real query can be written.
_MOST_LEAD_TOKENS = 300
_CAUSE_TOKENS = 32


@dataclass(frozen=True)
class Result:
    sql: str
    rows: QueryResult
    caption: str = ""
    """What a reader must know before trusting the rows, so it is the last thing to be cut."""

    def show(self, budget: int) -> Evidence:
        if not self.caption:
            return show_rows(self.sql, self.rows, budget)
        shown = show_rows(self.sql, self.rows, max(budget - count_tokens(self.caption + ":\n"), 1))
        return replace(shown, text=clip(f"{self.caption}:\n{shown.text}", budget), notes=(self.caption, *shown.notes))


@dataclass(frozen=True)
class Answer:
    catalog: Catalog
    relevant: Relevant
    result: Result | None = None
    model: str | None = None
    """The language model that wrote the query, if the planner did not."""
    cause: str = ""
    """Why there is no result, in a few words."""
    details: str = ""
    """What follows the cause in the whole reason: the readings, and what a language model did."""
    leads: tuple[Result, ...] = ()
    unsearched: tuple[str, ...] = ()
    """Notes on values that were not searched, where that could be why nothing was found."""

    @property
    def reason(self) -> str | None:
        return None if self.result else self.cause + self.details

    def show(self, budget: int, with_schema: bool) -> Evidence:
        """The rows, or else any leads and the reason. The schema follows a reason always, and rows on request."""
        head = self.result.show(budget) if self.result else self._abstention(budget)
        room = budget - count_tokens(head.text + "\n\n")
        shown = (with_schema or not self.result) and room >= _LEAST_SCHEMA_TOKENS
        schema = describe_relevant(self.catalog, self.relevant, room if shown else budget)
        sql = self.result.sql if self.result else None
        data = {"sql": sql, "model": self.model, "reason": self.reason, **head.data, "schema": schema}
        text = f"{head.text}\n\n{schema}" if shown else head.text
        evidence = Evidence(text, head.citations, data, (*head.notes, *self.unsearched))
        # The JSON that has to fit a budget holds no more of the schema and the reason than the text does.
        reason = self.reason if self.reason is None or self.reason in head.text else clip(self.cause, _CAUSE_TOKENS)
        return replace(evidence, compact=replace(evidence, data=data | {"reason": reason, "schema": schema * shown}))

    def _abstention(self, budget: int) -> Evidence:
        note = f"The question got no query: {clip(self.cause, _CAUSE_TOKENS)}"
        parts: list[Evidence] = []
        room, spent = min(budget - count_tokens(note + "\n\n"), _MOST_LEAD_TOKENS), 0
        for lead in self.leads:
            if room - spent >= _LEAST_LEAD_TOKENS:
                parts.append(lead.show(room - spent))
                spent += count_tokens(parts[-1].text + "\n\n")
        text = f"The question got no query: {self.reason}. Write one for the `sql` tool."
        # Under a tight budget the schema is worth more than the reason's details.
        if count_tokens(text) > (budget - spent) // 2:
            text = clip(note, budget - spent)
        tables = self.relevant.tables[: self.relevant.central]
        parts.append(Evidence(text, tuple(Citation(table.id, "schema") for table in tables), notes=(note,)))
        return Evidence(
            "\n\n".join(part.text for part in parts),
            tuple(citation for part in parts for citation in part.citations),
            {"columns": [], "rows": [], "truncated": False},
            tuple(note for part in parts for note in part.notes),
        )
