"""RDF and Neo4j's exports as a `triples` source: the graph and the tables that they give."""

import json

import pytest
from pyoxigraph import RdfFormat, parse, serialize

from sense_pipelines.sources.base import Triple
from sense_runtime.errors import SenseError

TURTLE = """@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Foreman rdfs:subClassOf :Worker .
:P7 rdfs:label "made by" .
:ann a :Foreman ; rdfs:label "Anna"@de, "Ann Lee"@en ; :email "ann@example.org" ; :password "hunter2-hunter2" .
:bo1 a :Worker ; rdfs:label "Bo\xa0Kim" ; :hasForeman :ann ; :speaks "Korean", "Welsh" .
:bo2 a :Worker ; rdfs:label "Bo Kim" ; :bornIn <http://example.org/places/New_York> .
:rake a :Tool ; rdfs:label "Rake" ; :P7 :bo1 ; :price [ :amount 12.5 ; :currency "EUR" ] ; :code "007" .
:hoe a :Tool ; rdfs:label "Hoe" ; :P7 :ann ; :price [ :amount 9.0 ; :currency "EUR" ] ; :parts ( :rake ) .
"""
SOURCES = {"g": {"type": "triples", "path": "g"}}
NEO4J = {
    "admin": {
        "people.csv": "id:ID(Person),name,born:int,skills:string[],:LABEL\n1,Ann,1970,saw;file,Person\n2,Bo,,,Person\n",
        "tools_header.csv": ":ID(Tool),name\n",
        "tools-part1.csv": "1,Rake\n",
        "uses.csv": ":START_ID(Person),since:int,:END_ID(Tool),:TYPE\n1,2020,1,USES\n2,2021,9,USES\n",
    },
    "apoc csv": {
        "all.csv": '"_id","_labels","born","name","skills","_start","_end","_type","since"\n'
        '"0",":Person","1970","Ann","[""saw"",""file""]",,,,\n"1",":Person","","Bo","",,,,\n"2",":Tool","","Rake","",,,,\n'
        ',,,,,"0","2","USES","2020"\n,,,,,"1","9","USES","2021"\n'
    },
    "apoc json": {
        "all.json": "\n".join(
            json.dumps(record)
            for record in [
                {
                    "type": "node",
                    "id": "0",
                    "labels": ["Person"],
                    "properties": {"name": "Ann", "born": 1970, "skills": ["saw", "file"]},
                },
                {"type": "node", "id": "1", "labels": ["Person"], "properties": {"name": "Bo"}},
                {"type": "node", "id": "2", "labels": ["Tool"], "properties": {"name": "Rake"}},
                *(
                    {
                        "type": "relationship",
                        "id": "5",
                        "label": "USES",
                        "properties": {"since": year},
                        "start": {"id": start},
                        "end": {"id": end},
                    }
                    for start, end, year in (("0", "2", 2020), ("1", "9", 2021))
                ),
            ]
        )
    },
}


def facts(items):
    return {(one.subject, one.relation, one.object) for one in items if isinstance(one, Triple)}


def rows(engine, sql):
    return engine.call("sql", {"query": sql}).data["rows"]


@pytest.fixture(scope="module")
def workshop(make_pack):
    return make_pack({"g/w.ttl": TURTLE}, sources=SOURCES)


@pytest.mark.parametrize("suffix", ["nt", "jsonld", "json", "rdf", "owl"])
def test_every_syntax_gives_the_same_facts(read_files, suffix):
    kind = {"nt": RdfFormat.N_TRIPLES, "jsonld": RdfFormat.JSON_LD, "json": RdfFormat.JSON_LD}.get(
        suffix, RdfFormat.RDF_XML
    )
    written = serialize(parse(TURTLE, RdfFormat.TURTLE), format=kind).decode()

    def named(files):
        return {fact for fact in facts(read_files("triples", files)) if "_:" not in "".join(fact)}

    expected = named({"w.ttl": TURTLE})
    assert {("Rake", "made by", "Bo Kim"), ("Bo Kim", "bornIn", "New York"), ("Hoe", "parts", "Rake")} <= expected
    assert named({f"w.{suffix}": "\ufeff" + written.replace("\n", "\r\n")}) == expected


def test_namesakes_stay_apart_and_a_class_takes_the_names_above_it(workshop):
    def answers(question):
        return workshop.call("knowledge_graph", {"question": question}).data["answers"]

    assert workshop.call("knowledge_graph", {"start": "Rake", "relations": ["made by", "bornIn"]}).data["answers"] == []
    assert answers("Which worker made the Hoe?") == ["Ann Lee"]
    assert answers("What is the email of the foreman of Bo Kim?") == ["ann@example.org"]


def test_each_class_is_a_table_with_typed_columns_and_keys(workshop):
    assert rows(workshop, "SELECT label, price_amount, code FROM tool ORDER BY 2") == [
        ["Hoe", 9.0, None],
        ["Rake", 12.5, "007"],
    ]
    assert rows(workshop, "SELECT count(*), count(foreman_id), max(born_in) FROM worker") == [[3, 1, "New York"]]
    assert rows(workshop, "SELECT speaks FROM worker_speaks ORDER BY 1") == [["Korean"], ["Welsh"]]
    data = workshop.ask("What is the cheapest tool?").data
    assert (data["status"], data["route"][0]) == ("found", "nl2sql") and "Hoe" in data["context"]


def test_credentials_and_excluded_properties_reach_neither_graph_nor_tables(make_pack):
    engine = make_pack({"g/w.ttl": TURTLE}, sources={"g": SOURCES["g"] | {"exclude": ["email"]}})
    shown = engine.call("knowledge_graph", {"start": "Ann Lee"}).text + str(rows(engine, "FROM worker"))
    assert "Bo Kim" in shown and "hunter2" not in shown and "ann@" not in shown


def test_the_context_of_schema_org_needs_no_download_and_any_other_is_named(read_files):
    record = {"@type": "Person", "name": "Ann", "worksFor": {"@type": "Organization", "name": "Oak Mill"}}
    found = read_files("triples", {"p.jsonld": json.dumps({"@context": "https://schema.org", **record})})
    assert facts(found) == {("Ann", "worksFor", "Oak Mill")}
    with pytest.raises(SenseError, match="its @context is a URL"):
        read_files("triples", {"p.jsonld": json.dumps({"@context": "https://example.org/context", **record})})


def test_a_syntax_error_names_the_file_and_line(read_files):
    with pytest.raises(SenseError, match=r"w\.ttl cannot be read as Turtle.*line 3"):
        read_files("triples", {"w.ttl": TURTLE.replace(":Foreman rdfs", ":Foreman nope")})


@pytest.mark.parametrize("export", NEO4J)
def test_each_export_of_neo4j_gives_the_same_graph_and_tables(make_pack, export):
    engine = make_pack({f"g/{name}": text for name, text in NEO4J[export].items()}, sources=SOURCES)
    assert engine.call("knowledge_graph", {"question": "Who uses the Rake?"}).data["answers"] == ["Ann"]
    assert rows(engine, "SELECT name, born FROM person ORDER BY 1") == [["Ann", 1970], ["Bo", None]]
    assert rows(engine, "SELECT skills FROM person_skills ORDER BY 1") == [["file"], ["saw"]]
    assert rows(engine, "SELECT name, since FROM person_uses JOIN tool ON node_id = tool_id") == [["Rake", 2020]]
    assert "an end is in no file of nodes" in engine.call("describe", {}).text


def test_two_nodes_with_one_id_are_refused(read_files):
    with pytest.raises(SenseError, match=r"b\.csv, line 2: another node has the id '1'"):
        read_files("triples", {"a.csv": ":ID,name\n1,Ann\n", "b.csv": ":ID,name\n1,Rake\n"})


@pytest.mark.parametrize("files", [{"w.ttl": TURTLE}, NEO4J["admin"]])
def test_init_takes_a_folder_of_them_as_one_source(cli, tmp_path, files):
    (folder := tmp_path / "graph").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    cli("init", folder, "--out", tmp_path / "pack")
    sources = json.loads((tmp_path / "pack/pack.json").read_bytes())["sources"]
    assert [source["type"] for source in sources.values()] == ["triples"]
