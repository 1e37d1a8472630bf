import re

import pytest
from sqlglot import exp, parse_one

from sense_runtime.engine.pack import leased_build
from sense_runtime.sql.verified import respelling
from sense_runtime.sql.verified.matching import match
from tests.runtime.sql.verified.packs import PACKS

# Those that take a reader's judgement go on to the parser, and then to the agent with the verified query at hand.
MIN_SHARE_MATCHED = 0.85


@pytest.fixture(scope="module")
def engines(make_pack):
    def build(pack):
        queries = [{"questions": [question], "sql": sql} for question, (sql, _, _) in pack["queries"].items()]
        files = {f"t/{name}.csv": rows for name, rows in pack["files"].items()}
        source = {"type": "tables", "path": "t", "tables": pack["tables"]}
        return make_pack(files, sources={"s": source}, semantics=pack["semantics"] | {"queries": queries})

    return {name: build(pack) for name, pack in PACKS.items()}


def cases(engines):
    for name, pack in PACKS.items():
        with leased_build(engines[name]) as build:
            yield from ((build.stores, question, *rest) for question, rest in pack["queries"].items())


def written_out(question, sql, arguments):
    """The statement with each argument typed in by hand."""
    for name, value in zip(re.findall(r"{(\w+)}", question), arguments, strict=True):
        literal = exp.convert(value).sql()
        sql = sql.replace(f"${name}", f"{literal}::DATE" if re.fullmatch(r"'\d{4}-.*", literal) else literal)
    return parse_one(sql, "duckdb").sql("duckdb")


def test_paraphrases_get_the_verified_query_with_the_right_arguments(engines):
    missed, count = [], 0
    for stores, question, sql, paraphrases, _ in cases(engines):
        for paraphrase, arguments in paraphrases.items():
            count += 1
            if found := match(stores, paraphrase):
                assert parse_one(found.sql, "duckdb").sql("duckdb") == written_out(question, sql, arguments), paraphrase
                assert question in found.notes[0]
                stores.database.query(found.sql)
            else:
                missed.append(paraphrase)
    assert 1 - len(missed) / count >= MIN_SHARE_MATCHED, missed


@pytest.mark.parametrize("favourite", [None, 0, 1, 2])
def test_no_near_miss_gets_a_verified_query_even_if_a_model_takes_every_word_for_one_table(
    engines, monkeypatch, favourite
):
    if favourite is not None:
        monkeypatch.setattr(respelling, "similar_stems", lambda _, __, names: [{respelling.stem(names[favourite]): 1}])
    results = {miss: match(stores, miss) for stores, *_, misses in cases(engines) for miss in misses}
    assert [miss for miss, found in results.items() if found] == []


def test_a_model_may_name_a_table_in_another_word_and_the_answer_says_so(engines, monkeypatch):
    monkeypatch.setattr(respelling, "similar_stems", lambda *_: [{"student": 0.8, "cours": 0.6}])
    data = engines["school"].call("nl2sql", {"question": "How many learners are there?"}).data
    assert data["rows"] == [[3]]
    assert data["notes"] == [
        'This is the verified query "How many students are there?".',
        "'learners' is taken to mean 'students'.",
    ]


def test_ask_runs_it_and_names_it_with_its_arguments(engines):
    text = engines["shop"].ask("top 1 customers in peru by sales").text
    assert "Bo Sun" in text and "Ann Lee" not in text
    assert "by revenue in {country}?\", with n = 1, country = 'Peru'." in text


def test_a_declined_question_gets_the_nearest_verified_query_and_the_declared_descriptions(engines):
    data = engines["shop"].call("nl2sql", {"question": "Which gleeful products have a price over 15?"}).data
    assert data["sql"] is None and "In soles, with tax" in data["schema"]
    assert '"Which products have a price over 15?": SELECT name FROM products WHERE price > 15' in data["schema"]
    assert "verified" not in engines["shop"].call("nl2sql", {"question": "Who is a gleeful zebra?"}).data["schema"]
