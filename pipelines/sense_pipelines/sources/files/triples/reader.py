"""The `triples` source: an edge for each row of subject, relation and object, and RDF and Neo4j's exports."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from unicodedata import normalize

from sense_pipelines.sources.base import Fetched, SourceFile, SourceTable, Synonyms, Triple
from sense_pipelines.sources.credentials.masking import FileMasker
from sense_pipelines.sources.files.graphs import neo4j, rdf
from sense_pipelines.sources.files.graphs.model import FactFilter, PropertyGraph, as_name
from sense_pipelines.sources.files.graphs.tables import class_tables
from sense_pipelines.sources.files.json.parser import as_text
from sense_pipelines.sources.files.record_stream import stream_records
from sense_runtime.artifacts.report import DroppedEdges, LoadReport, RecordLoad
from sense_runtime.errors import SenseError
from sense_runtime.text.words import spell_out

_REQUIRED = ("subject", "relation", "object")
_COLUMNS = (*_REQUIRED, "subject_type", "object_type")
_EXAMPLES = 3


def read_triples(source: Fetched, report: LoadReport) -> Iterator[Triple | Synonyms]:
    graph, plain = _read_graph(source, facts := FactFilter(source), report)
    loaded = len(graph.edges) + len(graph.values)
    yield from graph.triples()
    if graph.nodes:
        yield graph.synonyms
    for triple in _read_rows(source, plain, facts, report):
        loaded += 1
        yield triple
    facts.selection.check_all_matched()
    report.records.append(RecordLoad(source=source.name, rows_loaded=loaded))
    report.leave_out(source.name, facts.left_out)


def read_class_tables(source: Fetched, report: LoadReport) -> Iterator[SourceTable]:
    graph, _ = _read_graph(source, FactFilter(source), LoadReport())  # `read_triples` reports on the files.
    return class_tables(graph, source.name, report.notes)


def _read_graph(source: Fetched, facts: FactFilter, report: LoadReport) -> tuple[PropertyGraph, list[SourceFile]]:
    """The graph in the RDF and Neo4j files, and the other files."""
    graph = PropertyGraph()
    rdf.add_rdf(graph, source, as_rdf := [file for file in source.files if rdf.rdf_format(file)], facts, report)
    others = replace(source, files=tuple(file for file in source.files if file not in as_rdf))
    neo4j.add_neo4j(graph, source, exported := neo4j.neo4j_files(others), facts, report)
    return graph, [file for file in others.files if file not in exported]


def _read_rows(source: Fetched, files: Sequence[SourceFile], facts: FactFilter, report: LoadReport) -> Iterator[Triple]:
    dropped: Counter[str] = Counter()
    examples: dict[str, list[str]] = defaultdict(list)
    relations: dict[str, str] = {}
    for file in files:
        masker = FileMasker(source, file.name)
        for place, triple in _read_file(source, file, report, facts.left_out):
            if (clear := facts.text(masker, place, triple.relation, triple.object)) is None:
                continue
            if triple.subject and triple.relation and clear:
                first = relations.setdefault(normalize("NFKC", triple.relation).casefold(), triple.relation)
                is_same = (first, clear) == (triple.relation, triple.object)
                yield triple if is_same else replace(triple, relation=first, object=clear)
                continue
            dropped[triple.relation] += 1
            if dropped[triple.relation] <= _EXAMPLES:
                examples[triple.relation].append(f"{triple.subject or '?'} -> {clear or '?'} ({file.name}, {place})")
        masker.report_to(report)
    facts.left_out["an empty part"] = dropped.total()
    for relation, count in dropped.items():
        reason = "the subject or object is empty" if relation else "the relation is empty"
        report.dropped_edges.append(
            DroppedEdges(relation=relation or "unnamed", count=count, reason=reason, examples=examples[relation])
        )


def _read_file(
    source: Fetched, file: SourceFile, report: LoadReport, left_out: Counter[str]
) -> Iterator[tuple[str, Triple]]:
    seen: dict[str, None] = {}
    for place, record in stream_records(source, file, report.notes, _COLUMNS, left_out=left_out):
        seen.update(dict.fromkeys(record))
        values = {_column(name): value for name, value in record.items()}
        parts = {name: values.get(name) for name in _COLUMNS}
        objects = parts["object"] if isinstance(parts["object"], list) and parts["object"] else [parts["object"]]
        for one in objects:
            yield place, Triple(*(as_name(as_text(part)) for part in (parts | {"object": one}).values()))
    if not seen:
        report.skip(source.name, file.name, "it has no rows")
    elif missing := [name for name in _REQUIRED if name not in map(_column, seen)]:
        raise SenseError(
            f"{source.name}:{file.name} has no column '{missing[0]}'; its columns are {', '.join(seen)}. "
            "Give it a header that names subject, relation and object. In a Neo4j export, the header is the first row."
        )


@lru_cache(maxsize=1_024)
def _column(written: str) -> str:
    """`Subject Type` and `subjectType` are both `subject_type`."""
    return spell_out(written).replace(" ", "_")
