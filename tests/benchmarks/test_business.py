import hashlib

import pytest

from benchmarks import business
from benchmarks.business.cases import Case, cases_of, load
from benchmarks.business.needs import needs_of
from benchmarks.metrics.execution import Reference
from benchmarks.suites.business import outcomes

SCHEMA = {
    "Shop": {"ShopID": "INTEGER", "City": "VARCHAR"},
    "Sale": {"ShopID": "INTEGER", "Amount": "INTEGER"},
    "Visit": {"ShopID": "INTEGER"},
}
TABLES = "Shop(ShopID INTEGER, City VARCHAR)\nSale(ShopID INTEGER, Amount INTEGER)\nVisit(ShopID INTEGER)\n"
SALE_TO_SHOP = frozenset({("sale", "shopid"), ("shop", "shopid")})


@pytest.mark.parametrize("name", ["saas", "webshop", "freight", "payroll"])
def test_every_reference_on_made_up_data_finds_rows(name, tmp_path):
    cases = load(name, tmp_path).cases + cases_of(business.questions(name), tmp_path, defined=True)
    cases = [case for case in cases if "CURRENT_DATE" not in "".join(case.sql)]
    assert sum(bool(case.references) for case in cases) > 160
    assert [case.text for case in cases if not all(reference.rows for reference in case.references)] == []


@pytest.mark.parametrize("name", business.TUNING)
def test_no_question_is_asked_twice(name):
    texts = [question.text.lower() for question in business.questions(name)]
    assert len(set(texts)) == len(texts) >= 100


def test_an_external_question_counts_only_with_a_reference(tmp_path, monkeypatch):
    key = hashlib.sha256(b'shop\t"Big" sales?').hexdigest()[:12]
    (tmp_path / "external.toml").write_text(f'[{key}]\nsql = []\ndefined = ["SELECT 1"]\n')
    (tmp_path / "asked.tsv").write_text('database\tquestion\nshop\t"Big" sales?\nshop\tOther\nbank\t"Big" sales?\n')
    monkeypatch.setattr(business, "_FOLDER", tmp_path)
    (found,) = business.external_questions("shop", tmp_path / "asked.tsv")
    assert (found.text, found.sql, found.defined) == ('"Big" sales?', (), ("SELECT 1",))
    assert business.external_questions("bank", tmp_path / "asked.tsv") == ()


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT City, sum(Amount) FROM Sale JOIN Shop USING (ShopID) GROUP BY City",
        "SELECT City FROM Shop WHERE ShopID NOT IN (SELECT ShopID FROM Sale)",
        "SELECT City FROM Shop p WHERE NOT EXISTS (SELECT 1 FROM Sale s WHERE s.ShopID = p.ShopID)",
        "WITH c AS (SELECT City FROM Sale s JOIN Shop p ON p.ShopID = s.ShopID) SELECT count(*) FROM c",
    ],
)
def test_a_join_is_needed_however_it_is_written(sql):
    needs = needs_of(sql, SCHEMA)
    assert (needs.tables, needs.joins) == ({"sale", "shop"}, {SALE_TO_SHOP})


def test_needs_are_met_only_by_every_table_and_join():
    needs = needs_of("SELECT count(*) FROM Sale JOIN Visit USING (ShopID)", SCHEMA)
    one, both = "Joins: Sale.ShopID = Shop.ShopID", 'Joins: Sale.ShopID = Shop.ShopID; "Visit".ShopID = Shop.ShopID'
    assert needs.met_by(TABLES + both, "shop")
    assert not needs.met_by(TABLES + one, "shop")
    assert not needs.met_by(TABLES.replace("Visit(", "Other(") + both, "shop")


def test_any_answer_to_an_unanswerable_question_counts_against_it():
    unanswerable = Case("a", "Profit?", (), ())
    assert not unanswerable.accepts([(1,)])
    assert [outcomes(unanswerable, right) for right in (False, None)] == [
        {"unanswerable and given": True},
        {"unanswerable and given": False},
    ]


def test_any_reference_makes_an_answer_right():
    case = Case("a", "Sales?", ("", ""), (Reference([(3,)], 1, False), Reference([(5,)], 1, False)))
    assert [case.accepts([(value,)]) for value in (3, 4, 5)] == [True, False, True]
    assert outcomes(case, None) == {"right": False, "wrong and given": False, "declined": True}
