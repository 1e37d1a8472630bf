import json
from itertools import combinations

import duckdb
import pyarrow as pa
import pytest

from sense_pipelines.steps.rows.cells import table_cells
from sense_pipelines.steps.rows.entity_linking import CellLinker, stems_of
from sense_runtime import open_pack
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.engine.pack import leased_build
from sense_runtime.retrieval.bm25 import Keywords
from sense_runtime.retrieval.corpus import base_corpus
from sense_runtime.text.budget import count_tokens

RACES = """season,winner,club,points
2031,Ada Moss,Lowfield Harriers,71
2032,Bo Quill,Marsh End,64
2033,Cy Holt,NVA,88
2034,Di Frost,Lowfield Harriers,59
"""
STAFF = "name,hired,desk\nEdda Voss,2019-04-01,B7\nFinn Okoro,2022-09-12,C2\nGil Tamm,2024-01-08,A1\n"
NOTES = {
    "Ada Moss (runner)": "Ada Moss grew up in Tarnwick and trained as a glazier.",
    "Bo Quill": "Bo Quill grew up in Eldermere and trained as a farrier.",
    "Cy Holt": "Cy Holt grew up in Brackwater and trained as a cooper.",
    "Di Frost": "Di Frost grew up in Ousebeck and trained as a thatcher.",
    "Marsh End A.C.": "The club was founded by lighthouse keepers, and its vest is orange.",
    "North Vale Athletic": "It was founded by quarrymen, and its vest is violet.",
    "Defibrillator": "It hangs by the stairs. Finn Okoro checks its pads monthly. The code is on the lid.",
    "Kiln": "The kiln was bought from Harrow Works. Let it cool overnight before opening the door.",
} | {f"Filler {number}": f"Notice {number} concerns parking, bins and the weather." for number in range(20)}
FILES = {
    "t/fell_race.csv": RACES,
    "t/staff.csv": STAFF,
    "notes.jsonl": "".join(json.dumps({"id": t, "title": t, "text": text}) + "\n" for t, text in NOTES.items()),
    "facts.csv": "subject,relation,object\nHarrow Works,BASED_IN,Stoke\nIvy Mill,BASED_IN,Leeds\n",
}
SOURCES = {
    "club": {"type": "tables", "path": "t"},
    "notes": {"type": "records", "path": "notes.jsonl"},
    "facts": {"type": "triples", "path": "facts.csv"},
}


@pytest.fixture(scope="module")
def club(make_pack):
    return make_pack(FILES, sources=SOURCES)


def passages_of(result):
    return [line.split("] ")[1].split(" (notes")[0] for line in result.text.split("\n") if " (notes.jsonl" in line]


@pytest.mark.parametrize(
    ("question", "row", "title"),
    [
        ("Where did the winner of the 2032 fell race grow up?", "2032 | Bo Quill", "Bo Quill"),
        ("Where did the winner of the 2031 fell race grow up?", "2031 | Ada Moss", "Ada Moss (runner)"),
        ("What colour is the vest of the club that won the 2032 fell race?", "2032 | Bo Quill", "Marsh End A.C."),
        ("What colour is the vest of the club that won the 2033 fell race?", "2033 | Cy Holt", "North Vale Athletic"),
    ],
)
def test_a_row_leads_to_the_passage_about_its_cell(club, question, row, title):
    result = club.ask(question)
    assert result.text.split("best match first:\n")[1].split("\n")[1].startswith(row)
    assert title in passages_of(result)[:2]


@pytest.mark.parametrize(
    ("question", "evidence"),
    [
        ("In which season was the fell race won by the runner who trained as a cooper?", "2033 | Cy Holt"),
        ("When was the person who checks the defibrillator pads hired?", "Finn Okoro | 2022-09-12"),
        ("Where is the firm that the kiln was bought from based?", "Harrow Works | BASED_IN Stoke"),
    ],
)
def test_a_passage_leads_to_the_row_or_node_that_it_names(club, question, evidence):
    assert evidence in club.ask(question, budget=400).text


def test_the_citation_of_rows_selects_exactly_those_shown(club):
    result = club.ask("When was the person who checks the defibrillator pads hired?")
    (cited,) = (c for c in result.data["citations"] if (c["tool"], c["id"]) == ("vector_search", "club.staff"))
    selected = {row[0] for row in club.call("sql", {"query": cited["location"]}).data["rows"]}
    shown = result.text.split("rows of club.staff")[1].split("\n\n")[0].split("\n")[2:]
    assert selected == {line.split(" | ")[0] for line in shown} and "Finn Okoro" in selected


def test_a_question_that_a_passage_answers_gets_no_rows(club):
    result = club.ask("How should the kiln cool before opening the door?")
    assert result.text.startswith("[") and passages_of(result)[0] == "Kiln"
    assert "best match first" not in result.text


def test_a_count_still_comes_from_sql(club):
    assert club.ask("How many fell races did Lowfield Harriers win?").data["route"][0] == "nl2sql"


def test_rows_and_passages_stay_within_every_budget(club):
    question = "Where did the winner of the 2032 fell race grow up?"
    assert [n for n in range(1, 400, 13) if count_tokens(club.ask(question, budget=n).data["context"]) > n] == []


def test_rows_are_not_embedded(club):
    with leased_build(club) as build:
        assert (len(build.stores.index), len(build.stores.rows)) == (len(NOTES), 4 + 3 + 2)


def test_a_table_past_the_limit_is_reported_and_scanned(write_pack, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_KEYWORD_ROWS", "3")
    pack = write_pack(FILES, sources=SOURCES)
    pack.release()
    with open_pack(pack.folder) as engine:
        assert "club.fell_race has 4 rows, over SENSE_MAX_KEYWORD_ROWS" in engine.call("describe").text
        assert "rows of club.fell_race (1 of 4)" in engine.ask("Who was the winner of the 2032 fell race?").text


@pytest.fixture(scope="module")
def yard(make_pack):
    """A pack with no documents."""
    files = {
        "t/stock.csv": "RowID,item,remark\n70,Rake,bent tine\n80,Hoe,loose ferrule\n90,Spade,split shaft\n",
        "t/staff.csv": "name,wage,joined\n김민수,610,2031-01-02T03:04:00Z\n이서연,540,2032-01-02T03:04:00Z\n",
        "facts.csv": "subject,relation,object\n" + "".join(f"Ivy Mill,MAKES,w{n}\n" for n in range(45)),
    }
    return make_pack(files, sources={"yard": SOURCES["club"], "facts": SOURCES["facts"]})


def test_a_column_named_rowid_does_not_mislead_the_citation(yard):
    result = yard.ask("ferrule", budget=25)
    (cited,) = result.data["citations"]
    assert result.text.endswith("remark\n80 | Hoe | loose ferrule")
    assert yard.call("sql", {"query": cited["location"]}).data["rows"] == [[80, "Hoe", "loose ferrule"]]


def test_a_row_that_does_not_fit_is_not_reported_as_nothing(yard):
    assert yard.ask("ferrule", budget=15).text == "What was found does not fit. Raise `budget`."


def test_a_korean_particle_does_not_hide_the_row_that_a_question_names(yard):
    assert "김민수 | 610" in yard.ask("김민수의 급여는 얼마인가요?").text


def test_a_node_says_that_its_facts_are_cut_short(yard):
    assert "(its first 40 facts; `knowledge_graph` has all)" in yard.ask("mill").text


def test_cells_are_in_utc_wherever_they_are_built(write_pack, monkeypatch):
    declared = {"log": {"types": {"seen": "TIMESTAMPTZ"}}}
    pack = write_pack(
        {"t/log.csv": "what,seen\nowl,2031-01-02 23:04:00+00\n"}, sources={"t": SOURCES["club"] | {"tables": declared}}
    )
    pack.release()
    connect = duckdb.connect

    def in_seoul(*arguments, **options):
        return connect(*arguments, **options).execute("SET TimeZone = 'Asia/Seoul'")

    with open_pack(pack.folder) as engine, leased_build(engine) as build:
        monkeypatch.setattr(duckdb, "connect", in_seoul)
        (table,) = table_cells(build.stores.folder(layout.TABLES), LoadReport())
    assert table.rows == [["owl", "2031-01-02 23:04:00+00"]]


TITLES = ["Marsh End A.C.", "Ada Moss (runner)", "Ada Moss (painter)", "2031 Winter Games", "2031 Harvest Fair", "Moss"]


@pytest.mark.parametrize(
    ("cell", "context", "titles"),
    [
        ("marsh end", "", ["Marsh End A.C."]),
        ("Ada Moss", "", ["Ada Moss (runner)", "Ada Moss (painter)"]),
        ("2031", "winter games medals", ["2031 Winter Games"]),
        ("2031", "salary", []),
        ("Dora Finch", "", []),
    ],
)
def test_a_cell_names_the_titles_that_it_and_its_row_account_for(cell, context, titles):
    columns = {"document_row": list(range(len(TITLES))), "title": TITLES, "section": [""] * len(TITLES)}
    named = CellLinker(pa.record_batch(columns)).named_by(cell, stems_of(context))
    assert [TITLES[subject.first] for subject, _ in named] == titles


def test_rounding_never_lets_a_passage_hold_more_than_the_whole_question(club):
    with leased_build(club) as build:
        corpus = build.stores.derived(base_corpus)
        texts = [corpus.passage(row).text.split() for row in range(len(corpus))]
        questions = [" ".join(text[start:end]) for text in texts for start, end in combinations(range(len(text)), 2)]
        assert max(Keywords.of(corpus, question).coverage().max() for question in questions) == 1
