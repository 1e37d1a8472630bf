"""What becomes a node or an edge, seen through the graph and table steps alone."""

import sqlite3
from hashlib import sha256

import pyarrow as pa
import pytest

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.steps.graph.build import build_graph
from sense_pipelines.steps.graph.relations import key_relations
from sense_pipelines.steps.tables.build import build_tables
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import write_arrow
from sense_runtime.artifacts.catalog import Column, ForeignKey, Table
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.graph.execution.traversal import reachable_names
from sense_runtime.graph.store.reader import Graph
from sense_runtime.pack.sources import SqliteSource, TablesSource, TriplesSource

TYPED = "subject,relation,object,subject_type,object_type\n"
SHEDS = {
    "sheds": "id,name\n1,North\n2,East\n",
    "tools": "id,name,shed_id\n1,Rake,1\n2,Fork,1\n3,Hoe,2\n",
}
SHED_KEYS = {
    "sheds": {"primaryKey": ["id"]},
    "tools": {"primaryKey": ["id"], "foreignKeys": {"shed_id": "sheds.id"}},
}


@pytest.fixture
def build(tmp_path):
    opened = []

    def fetched(spec, files):
        for name, text in files.items():
            if text is not None:
                (tmp_path / name).write_text(text, encoding="utf-8")
        found = [
            SourceFile(name, sha256((tmp_path / name).read_bytes()).hexdigest(), tmp_path / name) for name in files
        ]
        return [Fetched(spec.type, spec, tuple(found))] if files else []

    def run(tables=None, keys=None, triples=None, sqlite=None):
        folders = [tmp_path / name for name in (layout.TABLES, layout.CHUNKS, layout.GRAPH)]
        for folder in folders:
            folder.mkdir()
        write_arrow(folders[1] / layout.LINKS_FILE, layout.LINKS.empty_table())
        report = LoadReport()
        spec = TablesSource(type="tables", path=".", tables=keys or {})
        tabular = fetched(spec, {f"{name}.csv": text for name, text in (tables or {}).items()})
        tabular += fetched(SqliteSource(type="sqlite", path="."), {sqlite: None} if sqlite else {})
        build_tables(tabular, folders[0], report)
        facts = fetched(TriplesSource(type="triples", path="."), {"facts.csv": triples} if triples else {})
        build_graph(facts, *folders, report)
        opened.append(Graph(folders[2]))
        return opened[-1], report

    yield run
    for graph in opened:
        graph.close()


def edges(graph):
    return set(graph.preview(graph.summary.edges))


def test_a_foreign_key_joins_rows_by_their_names(build):
    graph, _ = build(SHEDS, SHED_KEYS)
    assert edges(graph) == {("Rake", "SHED", "North"), ("Fork", "SHED", "North"), ("Hoe", "SHED", "East")}
    assert graph.summary.types == {"tools": 3, "sheds": 2}
    relation = graph.summary.relations["SHED"]
    assert (relation.count, relation.subject_types, relation.object_types) == (3, ("tools",), ("sheds",))


def test_an_edge_to_a_missing_node_is_dropped_and_counted(build):
    tools = SHEDS["tools"] + "4,Spade,9\n5,Trowel,\n"
    graph, report = build(SHEDS | {"tools": tools}, SHED_KEYS)
    assert graph.summary.edges == 3
    (dropped,) = report.dropped_edges
    assert (dropped.relation, dropped.count, dropped.examples) == ("SHED", 1, ["Spade has shed_id 9"])


def test_reserved_words_and_quotes_stay_names(build):
    tables = {
        "Order": 'node,rowid,"a ""b"""\n7,1,1\n8,1,2\n',
        "Group": 'id,name\n1,"O\'Neil""; --"\n2,Plain\n',
    }
    keys = {"Group": {"primaryKey": ["id"]}, "Order": {"primaryKey": ["node"], "foreignKeys": {'a "b"': "Group.id"}}}
    graph, _ = build(tables, keys, TYPED + '"O\'Neil""; --",}]->(x) //,_id,Group,Order\n')
    assert reachable_names(graph, "O'Neil\"; --", ["~A_B"]) == ["Order 7"]
    assert reachable_names(graph, "Order 7", ["A_B", "}]->(x) //"]) == ["_id"]


def test_a_junction_table_becomes_direct_edges(build):
    tables = SHEDS | {"lent_to": "tool_id,shed_id\n1,2\n3,1\n"}
    graph, _ = build(tables, SHED_KEYS | {"lent_to": {"foreignKeys": {"tool_id": "tools.id", "shed_id": "sheds.id"}}})
    assert reachable_names(graph, "Rake", ["LENT_TO"]) == ["East"]
    assert set(graph.summary.types) == {"tools", "sheds"}


def test_composite_keys_and_self_references(build, tmp_path):
    database = sqlite3.connect(tmp_path / "yard.sqlite")
    database.executescript("""
        CREATE TABLE bay (shed TEXT, slot INT, name TEXT, PRIMARY KEY (shed, slot));
        CREATE TABLE crate (id INT PRIMARY KEY, shed TEXT, slot INT, inside INT REFERENCES crate (id),
                            FOREIGN KEY (shed, slot) REFERENCES bay (shed, slot));
        INSERT INTO bay VALUES ('n', 1, 'Top'), ('n', 2, 'Middle'), ('e', 1, 'Corner');
        INSERT INTO crate VALUES (1, 'n', 2, NULL), (2, 'e', 1, 1), (3, 'e', NULL, NULL);
    """)
    database.close()
    graph, report = build(sqlite="yard.sqlite")
    assert edges(graph) == {
        ("crate 1", "BAY", "Middle"),
        ("crate 2", "BAY", "Corner"),
        ("crate 2", "INSIDE", "crate 1"),
    }
    assert not report.dropped_edges
    assert [name for name, relation in graph.summary.relations.items() if relation.between_peers] == ["INSIDE"]


def test_keys_that_would_share_a_name_take_their_tables():
    def table(name, *keys):
        columns = tuple(Column(name=column, type="BIGINT") for column in ("id", *keys))
        links = tuple(ForeignKey(columns=(key,), table="s.sheds", references=("id",)) for key in keys)
        return Table(source="s", name=name, rows=1, columns=columns, foreign_keys=links)

    relations = key_relations([table("sheds"), table("tools", "shed_id", "MadeInId"), table("staff", "ShedID")])
    assert list(relations) == ["TOOLS_SHED", "MADE_IN", "STAFF_SHED"]


def test_a_path_crosses_from_triples_into_tables(build):
    graph, _ = build(SHEDS, SHED_KEYS, TYPED + "Ann,MENDS,rake,person,Tool\nAnn,MENDS,Hoe,,\nBo,MENDS,Fork,,cutlery\n")
    assert reachable_names(graph, "Ann", ["MENDS", "SHED"]) == ["East", "North"]
    assert reachable_names(graph, "Bo", ["MENDS", "SHED"]) == []
    assert graph.summary.types == {"tools": 3, "sheds": 2, "person": 1, "cutlery": 1, "": 1}


def test_a_name_that_two_rows_share_joins_neither(build):
    tables = SHEDS | {"sheds": "id,name\n1,North\n2,Rake\n"}
    graph, report = build(tables, SHED_KEYS, "subject,relation,object\nAnn,MENDS,Rake\n")
    assert reachable_names(graph, "Ann", ["MENDS", "SHED"]) == []
    assert any("'Rake'" in note for note in report.notes)


def test_a_table_over_the_limit_is_left_out_with_a_note(build, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_GRAPH_TABLE_ROWS", "2")
    graph, report = build(SHEDS, SHED_KEYS)
    assert graph.summary.edges == 0
    assert any("tables.tools" in note and "SENSE_MAX_GRAPH_TABLE_ROWS" in note for note in report.notes)


def test_an_empty_graph_is_valid_and_needs_no_database(build, tmp_path):
    graph, _ = build()
    assert (graph.summary.nodes, graph.preview(3), graph.lookup("anything")) == (0, [], [])
    assert not list((tmp_path / layout.GRAPH).glob("*.kuzu"))


def test_the_files_hold_no_absolute_path_and_reading_changes_none(build, tmp_path):
    graph, _ = build(SHEDS, SHED_KEYS)
    folder = tmp_path / layout.GRAPH
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert reachable_names(graph, "North", ["~SHED"]) == ["Fork", "Rake"]
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
    assert not any(tmp_path.name.encode() in data for data in before.values())
    assert pa.ipc.open_file(folder / "edges.arrow").read_all().num_rows == 3


def test_follow_gives_every_answer_of_a_wide_frontier(build, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_GRAPH_PATHS", "5")
    rows = [f"hub,HOLDS,box{n}\nbox{n},HIDES,key{n}\nloose{n},HIDES,coin{n}\n" for n in range(2_500)]
    graph, _ = build(triples="subject,relation,object\n" + "".join(rows))
    assert reachable_names(graph, "hub", ["HOLDS", "HIDES"]) == sorted(f"key{n}" for n in range(2_500))
