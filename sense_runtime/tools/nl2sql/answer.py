"""Plans a question, runs the plan, and presents the outcome."""

from dataclasses import dataclass, replace

from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.sql import Rows
from sense_runtime.errors import SenseError
from sense_runtime.routing.protocol import Citation, Evidence, Finding
from sense_runtime.stores import Stores
from sense_runtime.text.budget import clip, count_tokens
from sense_runtime.text.words import well_formed
from sense_runtime.tools.nl2sql.linker import link
from sense_runtime.tools.nl2sql.planner import plan
from sense_runtime.tools.nl2sql.relevance import Relevant, relevant
from sense_runtime.tools.nl2sql.render import render
from sense_runtime.tools.nl2sql.schema import describe_relevant
from sense_runtime.tools.rows import show_rows

# What a finding is worth to the router. Guesses take a little off a plan; an empty result may be a misreading;
# a schema is a lead, and stays below the half that marks an answer.
_DOUBT_PENALTY = 0.1
_EMPTY_STRENGTH = 0.6
_SCHEMA_STRENGTH = 0.45
_RIVALS_SHOWN = 2
# Less room than this holds no useful part of a schema.
_LEAST_SCHEMA_TOKENS = 12


@dataclass(frozen=True)
class Answer:
    catalog: Catalog
    relevant: Relevant
    sql: str | None = None
    rows: Rows | None = None
    reason: str | None = None

    def show(self, budget: int, with_schema: bool) -> Evidence:
        """The rows, or else the reason. The schema follows a reason always, and rows on request."""
        if self.sql is not None and self.rows is not None:
            head = show_rows(self.sql, self.rows, budget)
        else:
            text = f"The question got no query: {self.reason}. Write one for the `sql` tool."
            # Under a tight budget the schema is worth more than the reason's details.
            tables = tuple(Citation(table.id, "schema") for table in self.relevant.tables)
            head = Evidence(clip(text, max(budget // 2, 1)), tables, {"columns": [], "rows": [], "truncated": False})
        room = budget - count_tokens(head.text + "\n\n")
        shown = (with_schema or self.sql is None) and room >= _LEAST_SCHEMA_TOKENS
        schema = describe_relevant(self.catalog, self.relevant, room if shown else budget)
        return Evidence(
            f"{head.text}\n\n{schema}" if shown else head.text,
            head.citations,
            {"sql": self.sql, "reason": self.reason, **head.data, "schema": schema},
        )


def answer(stores: Stores, question: str) -> Finding[Answer]:
    catalog = stores.catalog
    linking = link(stores, well_formed(question))
    planned = plan(linking)
    queries = [render(reading.query, catalog) for reading in planned.readings[:_RIVALS_SHOWN]]
    found = Answer(catalog, relevant(linking, catalog, planned.readings[0].query.table if queries else None))
    reason = f"{planned.reason}, such as {' or '.join(f'`{sql}`' for sql in queries)}" if queries else planned.reason
    if not planned.reason:
        try:
            rows = replace(stores.database.query(queries[0]), tables=[planned.readings[0].query.table])
        except SenseError as error:
            reason = f"`{queries[0]}` failed: {str(error).rstrip('.')}"
        else:
            empty = all(value in (None, 0) for row in rows.rows for value in row)
            strength = _EMPTY_STRENGTH if empty else 1 - _DOUBT_PENALTY * planned.readings[0].doubt
            return Finding(replace(found, sql=queries[0], rows=rows), strength)
    return Finding(replace(found, reason=reason), _SCHEMA_STRENGTH * found.relevant.share)
