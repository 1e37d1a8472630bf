"""Schemas as databases really have them: clipped names, numbers held as text, flags, and keys with roles."""

import sqlite3
from contextlib import closing

import pytest

SCRIPT = """
CREATE TABLE Employee (eid INTEGER PRIMARY KEY, EMP_FNAME TEXT, EMP_LNAME TEXT, city TEXT, remote TEXT,
    ReportsTo INTEGER REFERENCES Employee (eid));
INSERT INTO Employee VALUES (1, 'Ann', 'Lee', 'Leeds', 'N', NULL), (2, 'Bo', 'Kim', 'York', 'Y', 1),
    (3, 'Ann', 'Kim', 'York', 'Y', 1), (4, 'Cy', 'Fox', 'Bath', 'N', 2);
CREATE TABLE client (id INTEGER PRIMARY KEY, name TEXT, rating INTEGER, discount_rate INTEGER, insured INTEGER);
INSERT INTO client VALUES (1, 'Acme', 5, 10, 1), (2, 'Bolt', 3, 20, 0), (3, 'Crow', 4, 15, 1);
CREATE TABLE invoice (id INTEGER PRIMARY KEY, client_id INTEGER REFERENCES client (id), amount INTEGER, pages TEXT,
    issued_on DATE, last_update DATE, prepared_by INTEGER REFERENCES Employee (eid),
    approved_by INTEGER REFERENCES Employee (eid));
INSERT INTO invoice VALUES (1001, 1, 60, '9', '2031-01-10', '2032-01-01', 2, 1),
    (1002, 1, 70, '10', '2031-01-20', '2032-01-01', 2, 1), (1003, 2, 100, '2', '2031-02-05', '2032-01-01', 3, 2),
    (1004, 3, 20, '30', '2032-03-01', '2032-03-01', 4, 1);
"""


@pytest.fixture(scope="module")
def office(make_pack, tmp_path_factory):
    file = tmp_path_factory.mktemp("office") / "office.sqlite"
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(SCRIPT)
    return make_pack({}, sources={"office": {"type": "sqlite", "path": str(file)}})


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        # Names
        ("What is the id of Ann Kim?", [[3]]),
        ("What are the names of the employees in Bath?", [["Cy", "Fox"]]),
        ("What is the discount percentage of Bolt?", [[20]]),
        ("What is the amount of invoice 1003?", [[100]]),
        ("Where is Cy Fox?", [["Bath"]]),
        ("Who is in Leeds?", [["Ann", "Lee"]]),
        # As text, '9' would be the greatest.
        ("What is the maximum number of pages of the invoices?", [[30]]),
        ("How many employees are remote?", [[2]]),
        ("Which clients are not insured?", [["Bolt"]]),
        ("Number of employees by city", [["Bath", 1], ["Leeds", 1], ["York", 2]]),
        ("How many people are in York?", [[2]]),
        ("When was the last invoice?", [["2032-03-01"]]),
        # Keys with roles
        ("Who reports to Ann Lee?", [["Ann", "Kim"], ["Bo", "Kim"]]),
        ("Who is Bo Kim's manager?", [["Ann", "Lee"]]),
        ("How many invoices were approved by Bo Kim?", [[1]]),
        ("How many invoices were prepared by Bo Kim?", [[2]]),
        # Words for sums. Bolt has the largest single invoice.
        ("Which client has the highest revenue?", [["Acme", 130]]),
        ("How much has Acme spent?", [[130]]),
        ("How much has Acme paid?", [[130]]),
        ("Revenue by client", [["Acme", 130], ["Bolt", 100], ["Crow", 20]]),
        # The date of the last edit is not when an invoice happened.
        ("Monthly revenue in 2031", [["2031-01-01", 130], ["2031-02-01", 100]]),
    ],
)
def test_reads_a_schema_in_the_askers_words(office, question, expected):
    data = office.call("nl2sql", {"question": question}).data
    assert data["reason"] is None
    assert sorted(data["rows"]) == expected


@pytest.mark.parametrize("question", ["What is Acme's pay?", "How much was Acme paid?"])
def test_what_someone_is_paid_is_not_their_revenue(office, question):
    assert office.call("nl2sql", {"question": question}).data["sql"] is None


@pytest.mark.parametrize(
    "question",
    [
        "How many invoices were repaired in 2031?",
        "How many invoices does Bo Kim have?",
    ],
)
def test_abstains_where_a_verb_or_a_role_is_open(office, question):
    assert office.call("nl2sql", {"question": question}).data["sql"] is None
