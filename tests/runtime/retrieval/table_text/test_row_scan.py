"""Values and rows that a build's indexes leave out are found by a scan, or else said not to have been searched."""

import pytest

from sense_runtime import open_pack
from sense_runtime.engine.pack import leased_build
from sense_runtime.errors import LimitError
from sense_runtime.retrieval.table_text.row_scan import scan_tables
from sense_runtime.sql.sandbox import Sandbox

LONG_TITLE = " ".join(letter * 30 for letter in "uvwxy")
MEMBERS = "".join(f"{200_000 - n},Member {n:05},m{n:05}@example.org,K-{n:05},{1 + n % 2}\n" for n in range(50_100))
MEMBERS += "3,Member Club,,,1\n4,王小明,,,1\n5,Tam Quist,,,1\n"
FILES = {
    "t/members.csv": f"id,name,email,code,club_id\n{MEMBERS}700001,Zoë O'Zyx,zoe@example.org,Z-1,2\n2,Rex,,,1\n",
    "t/clubs.csv": f"id,name,motto\n1,Otters,{LONG_TITLE}\n2,Herons,{'on and ' * 400}xylophone\n",
    "t/coaches.csv": "id,name,club_id\n1,Ada Brook,1\n",
    "t/fines.csv": "id,member_code\n1,K-50098\n",
}
IN_CLUB = {"primaryKey": ["id"], "foreignKeys": {"club_id": "clubs.id"}}
TABLES = {"members": IN_CLUB, "coaches": IN_CLUB, "clubs": {"primaryKey": ["id"]}}
NOTHING = "Nothing relevant was found"


@pytest.fixture(scope="module")
def league(write_pack):
    pack = write_pack(FILES, sources={"league": {"type": "tables", "path": "t", "tables": TABLES}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENSE_MAX_GRAPH_TABLE_ROWS", "50000")
        pack.release()
    with open_pack(pack.folder) as engine:
        yield engine


@pytest.fixture
def statements(monkeypatch):
    sent, query = [], Sandbox.query
    monkeypatch.setattr(Sandbox, "query", lambda self, sql: sent.append(sql) or query(self, sql))
    return sent


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("What is the email of Member 50099?", [["m50099@example.org"]]),
        ("What is the email of zoe o'zyx?", [["zoe@example.org"]]),
        ("Which member has the email m50097@example.org?", [["Member 50097"]]),
        ("What is the name of the member with code k 50096?", [["Member 50096"]]),
        ("What is the name of the member with code K-50098?", [["Member 50098"]]),
        ("What is the email of Member 00007?", [["m00007@example.org"]]),
        (f"What is the name of the club with the motto {LONG_TITLE}?", [["Otters"]]),
    ],
)
def test_nl2sql_finds_a_value_past_the_index(league, question, rows):
    assert league.call("nl2sql", {"question": question}).data["rows"] == rows


@pytest.mark.parametrize("question", ["700001", "Who is Zyx?", "Z-1", "Tell me about zoe@example.org"])
def test_ask_finds_a_row_of_a_table_past_the_keyword_limit(league, question):
    result = league.ask(question)
    assert "700001 | Zoë O'Zyx | zoe@example.org | Z-1 | 2" in result.text
    cited = next(one["location"] for one in result.data["citations"] if one["tool"] == "vector_search")
    assert league.call("sql", {"query": cited}).data["rows"][0][0] == 700_001


@pytest.mark.parametrize(
    ("question", "row"),
    [
        ("Why is Member Club barred?", "3 | Member Club"),
        ("王小明 住在哪里", "4 | 王小明"),
        ("why did tam quist cancel last winter's lessons", "5 | Tam Quist"),
    ],
)
def test_ask_finds_a_name_that_is_made_of_column_names_or_has_no_capitals(league, question, row):
    assert row in league.ask(question).text


def test_the_row_with_an_id_comes_before_those_that_hold_the_number_elsewhere(league):
    assert "2 | Rex | NULL | NULL | 1" in league.ask("Tell me about member 2").text


def test_ask_finds_a_word_past_the_indexed_part_of_a_cell(league):
    assert "2 | Herons | on and" in league.ask("xylophone").text


@pytest.mark.parametrize("arguments", [{"question": "Which team has Zoë O'Zyx?"}, {"start": "Zoë O'Zyx"}])
def test_the_graph_shows_the_row_of_a_table_that_it_leaves_out(league, arguments):
    data = league.call("knowledge_graph", arguments).data
    assert "700001 | Zoë O'Zyx" in data["context"]
    assert data["notes"][0] == "Not an answer, only rows of league.members, which the graph lacks"


def test_what_a_scan_does_not_find_is_absent(league):
    assert league.ask("Who is Quillfeather?").text.startswith(NOTHING)
    assert "Some rows" not in league.ask("What is the email of the member K-99999?").text
    data = league.call("nl2sql", {"question": "What is the email of Quillfeather?"}).data
    assert data["notes"] == ["The question got no query: no table, column or stored value explains 'Quillfeather'"]


def test_a_scan_that_runs_out_of_time_is_not_taken_for_absence(league, monkeypatch):
    def too_slow(self, sql):
        raise LimitError("The statement was stopped.")

    monkeypatch.setattr(Sandbox, "query", too_slow)
    asked = league.ask("Who is Zyx?")
    assert NOTHING not in asked.text
    assert any(note.startswith("Not searched: members, ") for note in asked.data["notes"])
    data = league.call("nl2sql", {"question": "What is the email of Zoë O'Zyx?"}).data
    assert "stored value" not in data["reason"]
    assert data["notes"][-1].startswith("Not searched: members.name, members.email, members.code")


@pytest.mark.parametrize(("limit", "facts"), [(3, 1), (50_000, 45)])
def test_facts_that_are_not_found_by_keyword_are_named(make_pack, monkeypatch, limit, facts):
    monkeypatch.setenv("SENSE_MAX_KEYWORD_ROWS", str(limit))
    rows = "".join(f"Yard {yard},HOLDS,Crate {crate}\n" for yard in range(4) for crate in range(facts))
    engine = make_pack(
        {"f.csv": f"subject,relation,object\n{rows}"}, sources={"f": {"type": "triples", "path": "f.csv"}}
    )
    result = engine.ask("Who is Quillfeather?")
    assert NOTHING not in result.text
    assert result.data["notes"][-1].startswith("Not searched: facts of f")


def test_a_pack_with_nothing_left_out_is_never_scanned(plant, statements):
    assert plant.ask("Who is Quillfeather?").text.startswith(NOTHING)
    assert plant.call("nl2sql", {"question": "What is the price of Quillfeather?"}).data["sql"] is None
    assert statements == []


def test_a_question_of_names_and_operators_alone_starts_no_scan(league, statements):
    assert league.ask("How many members are there?").data["route"][0] == "nl2sql"
    assert statements == ["SELECT COUNT(*) AS count FROM members"]


def test_a_scan_finds_a_number_in_a_column_of_any_type(make_pack):
    rows = [
        *("a,Ostrava,-70412,3.5,2001-01-01", "b,Ostrava,5,88231.5,2001-01-01", "c,Ostrava,5,19.99,2001-01-01"),
        *("d,Ostrava,5,19.5,1987-01-01", "e,Ostrava,5,3.5,1992-07-23", "f,Ostrava,5,3.5,1992-01-01"),
    ]
    files = {"lots.csv": "\n".join(["batch,town,balance,price,made", *rows])}
    engine = make_pack(files, sources={"s": {"type": "tables", "path": "lots.csv"}})
    with leased_build(engine) as build:
        for written, batch in zip(["70412", "88231", "19.99", "1987", "1992-07-23"], "abcde", strict=True):
            (found,) = scan_tables(build.stores, build.stores.catalog.tables, f"Ostrava {written}").tables
            assert [row.cells[0] for row in found.rows] == [batch]
