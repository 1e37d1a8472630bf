"""What became of a question, and how it is shown within a budget."""

from dataclasses import dataclass, replace

from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.database import QueryResult
from sense_runtime.routing.evidence import Citation, Evidence, Status
from sense_runtime.routing.rendering.rows import show_rows
from sense_runtime.sql.schema_text import Excerpt, describe_excerpt
from sense_runtime.text.budget import clip, count_tokens

# Less room than these holds no useful part of a schema, and no row under its query.
_MIN_SCHEMA_TOKENS = 12
_MIN_GUESS_TOKENS = 40
# A guess takes up to this much, so that a large budget goes to the schema from which the real query can be written.
_MAX_GUESS_TOKENS = 300
_CAUSE_TOKENS = 32
_REASON_SHARE = 8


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
    excerpt: Excerpt
    result: Result | None = None
    model: str | None = None
    """The language model that wrote the query, if the planner did not."""
    cause: str = ""
    """Why there is no result, in a few words."""
    details: str = ""
    """What follows the cause in the whole reason: the readings, and what a language model did."""
    guess: Result | None = None
    """The rows of the nearest reading, which is not given as the answer."""
    unsearched: tuple[str, ...] = ()
    """Notes on values that were not searched, where that could be why nothing was found."""
    is_related: bool = True
    """Whether the question is about the tables at all."""

    @property
    def status(self) -> Status:
        if self.result and not self.model and not self.unsearched:
            return "found"
        return "partial" if self.result or self.is_related else "not_found"

    @property
    def reason(self) -> str | None:
        return None if self.result else self.cause + self.details

    def show(self, budget: int, with_schema: bool) -> Evidence:
        """The rows, with the schema on request. Without rows: the reason, the schema, and last any guess."""
        head = self.result.show(budget) if self.result else self._abstention(budget)
        room = budget - count_tokens(head.text + "\n\n")
        guess = self.guess.show(min(room, _MAX_GUESS_TOKENS)) if self.guess and room >= _MIN_GUESS_TOKENS else None
        room -= count_tokens(guess.text + "\n\n") if guess else 0
        shown = (with_schema or not self.result) and room >= _MIN_SCHEMA_TOKENS
        schema = describe_excerpt(self.catalog, self.excerpt, room if shown else budget)
        sql = self.result.sql if self.result else None
        data = {
            "status": self.status,
            "sql": sql,
            "model": self.model,
            "reason": self.reason,
            **head.data,
            "schema": schema,
        }
        text = "\n\n".join([head.text, *[schema] * shown, *([guess.text] if guess else [])])
        evidence = Evidence(
            text, head.citations, data, (*head.notes, *(guess.notes if guess else ()), *self.unsearched)
        )
        # The JSON that has to fit a budget holds no more of the schema and the reason than the text does.
        reason = self.reason if self.reason is None or self.reason in head.text else clip(self.cause, _CAUSE_TOKENS)
        return replace(evidence, compact=replace(evidence, data=data | {"reason": reason, "schema": schema * shown}))

    def _abstention(self, budget: int) -> Evidence:
        note = f"The question got no query: {clip(self.cause, _CAUSE_TOKENS)}"
        text = f"The question got no query: {self.reason}. Write one for the `sql` tool."
        # Under a tight budget the schema is worth more than the reason's details.
        if count_tokens(text) > budget // (_REASON_SHARE if self.guess else 2):
            text = clip(note, budget)
        citations = tuple(Citation(table.id, "schema") for table in self.excerpt.tables[: self.excerpt.central])
        return Evidence(text, citations, {"columns": [], "rows": [], "truncated": False}, (note,))
