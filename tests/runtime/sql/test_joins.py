import pytest

FILES = {
    "tables/authors.csv": "id,name,country\n1,Ada Moss,Peru\n2,Ben Reed,Peru\n3,Cy Holt,Kenya\n4,Di Frost,Chile\n",
    "tables/books.csv": """id,title,author_id,price,language
1,Tides,1,10,Spanish
2,Dunes,1,20,French
3,Ben Reed,1,30,Spanish
4,Peaks,2,40,Spanish
5,Rivers,3,100,French
6,Caves,3,5,French
""",
    "tables/readers.csv": "id,name,city\n1,Eve,Leeds\n2,Fay,Leeds\n3,Gus,York\n4,Hal,Bath\n",
    # Eve borrowed Tides twice.
    "tables/loans.csv": """id,book_id,reader_id,lent_on
1,1,1,2031-01-05
2,1,1,2031-02-05
3,1,2,2031-02-09
4,2,1,2032-03-01
5,4,3,2032-03-02
6,5,3,2032-04-02
7,2,3,2032-04-03
""",
    "tables/parcels.csv": "id,sender_id,recipient_id\n1,1,2\n2,1,3\n3,2,3\n",
    "tables/lamps.csv": "id,colour\n1,red\n2,red\n",
}
KEYS = {
    "authors": {},
    "readers": {},
    "lamps": {},
    "books": {"author_id": "authors.id"},
    "loans": {"book_id": "books.id", "reader_id": "readers.id"},
    "parcels": {"sender_id": "readers.id", "recipient_id": "readers.id"},
}


@pytest.fixture(scope="module")
def library(make_pack):
    tables = {name: {"primaryKey": ["id"], "foreignKeys": keys} for name, keys in KEYS.items()}
    return make_pack(FILES, sources={"library": {"type": "tables", "path": "tables", "tables": tables}})


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many books are from Peru?", [4]),
        ("List the books by Ben Reed", ["Peaks"]),
        ("What is the country of the author of Rivers?", ["Kenya"]),
        ("Which authors have at least two books?", ["Ada Moss", "Cy Holt"]),
        # Rows with no match count as zero.
        ("Which authors have fewer than 2 books?", ["Ben Reed", "Di Frost"]),
        ("How many authors have fewer than 2 books?", [2]),
        ("How many readers have more than two loans?", [2]),
        # Absence
        ("Which authors have no books?", ["Di Frost"]),
        ("How many books have no loans?", [2]),
        ("Which readers have no loans in 2032?", ["Fay", "Hal"]),
        ("Which authors do not have Spanish books?", ["Cy Holt", "Di Frost"]),
        # However many related rows match, a row counts once.
        ("How many authors have Spanish books?", [2]),
        ("How many readers does Tides have?", [2]),
        ("What is the total price of books with loans in 2031?", [10]),
        ("Which authors have both Spanish and French books?", ["Ada Moss"]),
    ],
)
def test_answers_across_tables(library, question, expected):
    data = library.call("nl2sql", {"question": question}).data
    assert data["reason"] is None
    assert sorted(data["rows"]) == [[value] for value in expected]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many books does each author have?", [["Ada Moss", 3], ["Ben Reed", 1], ["Cy Holt", 2]]),
        ("How many books does each reader have?", [["Eve", 2], ["Fay", 1], ["Gus", 3]]),
        ("What is the total price of books per country?", [["Kenya", 105], ["Peru", 100]]),
        (
            "List the French books and their authors",
            [["Caves", "Cy Holt"], ["Dunes", "Ada Moss"], ["Rivers", "Cy Holt"]],
        ),
        ("Which author has the most books?", [["Ada Moss", 3]]),
        ("Which author has the fewest books?", [["Di Frost", 0]]),
        ("Which author has the most expensive book?", [["Cy Holt", 100]]),
        ("Which author has the highest average price?", [["Cy Holt", 52.5]]),
        ("Which sender has the most parcels?", [["Eve", 2]]),
        ("Which recipient has the most parcels?", [["Gus", 2]]),
        ("How many loans per month?", [["2031-01-01", 1], ["2031-02-01", 2], ["2032-03-01", 2], ["2032-04-01", 2]]),
    ],
)
def test_groups_and_lists_across_tables(library, question, expected):
    assert sorted(library.call("nl2sql", {"question": question}).data["rows"]) == expected


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Which reader has the most parcels?", "more than one way"),
        ("How many lamps does each reader have?", "no keys join"),
    ],
)
def test_abstains_where_the_join_is_unsafe_or_open(library, question, reason):
    data = library.call("nl2sql", {"question": question}).data
    assert data["sql"] is None
    assert reason in data["reason"]


def test_a_row_counts_once_in_each_group_that_it_belongs_to(library):
    data = library.call("nl2sql", {"question": "What is the total price of books in each city?"}).data
    assert data["rows"] == [["York", 160], ["Leeds", 30]]
    assert data["notes"]


def test_ask_shows_related_rows_as_no_answer(library):
    question = {"question": "Which fair books are in Spanish?", "budget": 1000}
    lead = next(part for part in library.call("ask", question).text.split("\n\n") if part.startswith("Not an answer"))
    assert "'fair'" in lead
    assert "Tides" in lead
    assert "Dunes" not in lead
    assert "Not an answer" not in library.call("nl2sql", question).text
