"""The `describe` tool: what a pack holds and how old it is, down to the sections of a document."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, Self

from pydantic import Field, model_validator

from sense_runtime.artifacts.manifest import Manifest
from sense_runtime.artifacts.report import LoadReport, RowCounts
from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError, suggest
from sense_runtime.graph import graph_of
from sense_runtime.pack.base import Strict
from sense_runtime.pack.model import INGESTED
from sense_runtime.routing.evidence import Evidence, Renderer
from sense_runtime.routing.rendering.listings import Listing, show_listings
from sense_runtime.text.budget import counted, max_that_fit
from sense_runtime.tools.protocol import Question, Tool
from sense_runtime.tools.read import resolve_document

# One wide table must not crowd the others out of a list.
_COLUMN_TOKENS = 60


class DescribeParams(Strict):
    table: str | None = None
    relation: str | None = None
    source: str | None = None
    documents: str | None = Field(default=None, max_length=200)
    """List those with these words in id or title; * for all."""
    document: Question | None = None
    """An id, for its outline."""
    section: Question | None = None
    offset: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _at_most_one(self) -> Self:
        listed = self.source if self.documents is None else self.documents
        if sum(name is not None for name in (self.table, self.relation, listed, self.document)) > 1:
            raise ValueError("give only one of table, relation, source or documents, and document")
        if self.section and not self.document:
            raise ValueError("give the document whose section this is")
        if self.offset and self.documents is None and not self.document:
            raise ValueError("offset goes with documents or document")
        return self


class Describe(Tool[DescribeParams]):
    name = "describe"
    description = "What the pack holds and how old it is; one table, relation or source; its documents, or an outline."
    params = DescribeParams

    def __init__(self, read_manifest: Callable[[], Manifest]) -> None:
        """A manifest can be large, so it is read when the tool is called and not when it is listed."""
        self._read_manifest = read_manifest

    @property
    def _manifest(self) -> Manifest:
        return self._read_manifest()

    def execute(self, stores: Stores, params: DescribeParams) -> Renderer:
        if params.table is not None:
            return _describe_table(stores, params.table, self._manifest.report)
        if params.relation is not None:
            return _describe_relation(stores, params.relation)
        if params.document is not None:
            return _describe_document(stores, params.document, params.section, params.offset)
        if params.source not in (None, INGESTED, *self._manifest.sources):
            raise SenseError(
                f"There is no source '{params.source}'. {suggest(str(params.source), self._manifest.sources)}"
            )
        if params.documents is not None:
            return _list_documents(stores, params.documents, params.source, params.offset or 0)
        if params.source is not None:
            return self._describe_source(stores, params.source)
        return self._overview(stores)

    def _overview(self, stores: Stores) -> Renderer:
        from sense_runtime.retrieval.filters import field_names
        from sense_runtime.retrieval.ingested import current_corpus
        from sense_runtime.sql.semantics.listing import definition_listings
        from sense_runtime.sql.semantics.model import semantic_model

        manifest, pack = self._manifest, self._manifest.pack
        corpus = current_corpus(stores)
        ingested = corpus.added_documents
        age = datetime.now(UTC) - manifest.created
        ago = counted(age.days, "day") if age.days > 0 else counted(max(0, int(age.total_seconds()) // 60), "minute")
        heading = [
            f"{pack.name}: {pack.description}" if pack.description else pack.name,
            f"Build {manifest.id}, made {manifest.created:%Y-%m-%d %H:%M} UTC ({ago} ago), holds {manifest.counts}.",
            *([f"Agents have added {counted(ingested, 'item')}, as the source '{INGESTED}'."] if ingested else []),
            *([f"Licence: {pack.license.name}. {pack.license.credit}".strip()] if pack.license else []),
        ]
        documents = stores.derived(_documents_by_source)
        sources = [
            (
                f"{name} ({source.type}{', ' + counted(documents[name], 'document') if documents[name] else ''})",
                {"name": name, "type": source.type, "files": len(source.files), "documents": documents[name]},
            )
            for name, source in manifest.sources.items()
        ]
        listings = [
            Listing("sources", sources),
            _table_listing(stores, None),
            *(definition_listings(semantic_model(stores)) if manifest.definitions else ()),
            Listing("relations", [_relation_item(stores, name) for name in graph_of(stores).summary.relations]),
            Listing("filter_fields", [(name, name) for name in field_names(corpus)] if len(corpus) else []),
            Listing("load_report", [(line, line) for line in manifest.report.remarks()]),
        ]
        data = manifest.model_dump(mode="json", include={"created", "counts"})
        data |= {"pack": pack.name, "description": pack.description, "age_seconds": int(age.total_seconds())}
        return partial(show_listings, "\n".join(heading), listings, data | {"ingested": ingested})

    def _describe_source(self, stores: Stores, name: str) -> Renderer:
        if (source := self._manifest.sources.get(name)) is None:
            return _describe_ingested(stores)
        rows = stores.documents.documents.select(["source", "id", "title"]).to_pylist()
        skipped = [(f"{s.file}: {s.reason}", s.model_dump()) for s in self._manifest.report.skipped if s.source == name]
        kind = "pinned" if source.pinned else "live"
        heading = f"{name}: a {kind} {source.type} source of {counted(len(source.files), 'file')}"
        accounts = [
            (f"{part}: {account}", _account_json(part, account))
            for part, account in self._manifest.report.row_counts().items()
            if part.partition(".")[0] == name
        ]
        listings = [
            _table_listing(stores, name),
            _document_listing([row for row in rows if row["source"] == name]),
            Listing("rows", accounts),
            Listing("skipped", skipped),
        ]
        return partial(
            show_listings, heading, listings, {"source": name, "type": source.type, "files": len(source.files)}
        )


def _documents_by_source(stores: Stores) -> Counter[str]:
    counted_sources = stores.documents.documents["source"].value_counts().to_pylist()
    return Counter({one["values"]: one["counts"] for one in counted_sources})


def _describe_ingested(stores: Stores) -> Renderer:
    from sense_runtime.retrieval.ingested import ingested_documents

    rows = ingested_documents(stores)
    heading = f"{INGESTED}: {counted(len(rows), 'item')} from sense_ingest, the latest first"
    return partial(show_listings, heading, [_document_listing(rows)], {"source": INGESTED, "type": INGESTED})


def _list_documents(stores: Stores, wanted: str, source: str | None, offset: int) -> Renderer:
    from sense_runtime.retrieval.contents import list_documents
    from sense_runtime.retrieval.ingested import current_corpus
    from sense_runtime.routing.rendering.contents import documents_renderer

    return documents_renderer(list_documents(current_corpus(stores), wanted, source), offset)


def _describe_document(stores: Stores, name: str, section: str | None, offset: int | None) -> Renderer:
    from sense_runtime.retrieval.contents import find_section, table_of_contents
    from sense_runtime.retrieval.ingested import current_corpus
    from sense_runtime.routing.rendering.contents import outline_renderer

    corpus = current_corpus(stores)
    row, hit, _ = resolve_document(corpus, name)
    document, entries = corpus.document(row), table_of_contents(corpus, row)
    return outline_renderer(
        document, entries, find_section(document, entries, section, hit) if section else None, offset
    )


def _document_listing(rows: Sequence[dict[str, str]]) -> Listing:
    return Listing("documents", [(f"{row['id']}: {row['title']}".rstrip(": "), row) for row in rows])


def _account_json(part: str, account: RowCounts) -> dict[str, Any]:
    return {"part": part, "read": account.read, "loaded": account.loaded, "left_out": dict(account.left_out)}


def _describe_table(stores: Stores, name: str, report: LoadReport) -> Renderer:
    from sense_runtime.sql.schema_text import describe_table
    from sense_runtime.sql.semantics.listing import definition_listings, described
    from sense_runtime.sql.semantics.model import semantic_model

    model = semantic_model(stores)
    table = described(model, stores.catalog.table(name))
    definitions = definition_listings(model, table)
    heading, *lines = describe_table(stores.catalog, table).split("\n")
    account = report.row_counts().get(table.id)
    notes = [str(account)] if account and account.left_out else []

    def render(budget: int) -> Evidence:
        details = Listing("details", [(line, line) for line in lines])
        shown = show_listings("\n".join([heading, *notes]), [details, *definitions], {}, budget)
        # The columns come first, one to a line.
        part = table.model_copy(update={"columns": table.columns[: len(shown.data["details"])]})
        data = {"table": part.model_dump(mode="json"), "truncated": shown.data["truncated"]}
        data |= {one.name: shown.data[one.name] for one in definitions}
        return replace(shown, data=data, notes=(*notes, *shown.notes))

    return render


def _table_listing(stores: Stores, source: str | None) -> Listing:
    items = []
    for table in stores.catalog.tables:
        if source in (None, table.source):
            name, columns = stores.catalog.short_name(table), [column.name for column in table.columns]
            columns = columns[: max_that_fit(len(columns), partial(_first_names, columns), _COLUMN_TOKENS)]
            more = [f"{len(table.columns) - len(columns):,} more"] if len(columns) < len(table.columns) else []
            line = f"{name} ({counted(table.rows, 'row')}): {', '.join([*columns, *more])}"
            items.append((line, {"name": name, "source": table.source, "rows": table.rows, "columns": columns}))
    return Listing("tables", items)


def _first_names(names: Sequence[str], count: int) -> str:
    return ", ".join(names[:count])


def _relation_item(stores: Stores, name: str) -> tuple[str, Any]:
    relation = graph_of(stores).summary.relations[name]
    ends = ["|".join(filter(None, types)) or "any" for types in (relation.subject_types, relation.object_types)]
    data = {"name": name} | relation.model_dump(mode="json", include={"count", "subject_types", "object_types"})
    return f"{name} ({counted(relation.count, 'edge')}): {' -> '.join(ends)}", data


def _describe_relation(stores: Stores, requested: str) -> Renderer:
    known = graph_of(stores).summary.relations
    name = (
        requested
        if requested in known
        else next((name for name in known if name.casefold() == requested.casefold()), None)
    )
    if name is None:
        raise SenseError(f"There is no relation '{requested}'. {suggest(requested, known)}")
    heading, data = _relation_item(stores, name)
    examples = [(" ".join(edge), list(edge)) for edge in graph_of(stores).preview(5, name)]
    return partial(show_listings, heading, [Listing("examples", examples)], {"relation": data})
