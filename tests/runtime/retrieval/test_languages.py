"""Keyword search in packs that are not all English."""

import json

import pyarrow as pa
import pytest

from sense_pipelines.steps.languages import choose_analyzer
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.index import Postings
from sense_runtime.indexing.terms import bm25_tables
from sense_runtime.text.analyzers import analyzer_for
from sense_runtime.text.words import ENGLISH

GERMAN = {
    "häuser": "Die alten Häuser am Fluss wurden im letzten Winter von der Gemeinde verkauft.",
    "ventil": "Der Monteur prüft das Ventil jeden Morgen, bevor die Anlage gestartet wird.",
}
IN_ENGLISH = {"war": "The war was replacing all of the engineers that the company had trained."}
KOREAN = {"밸브": "창고에서 안전밸브를 교체했습니다.", "물": "정비사가 탱크에 물을 채우고 압력을 확인합니다."}
FILLER = "Im Sommer bleibt das Tor bis zum späten Abend für alle Besucher geöffnet. "


def pack_of(make_pack, texts, files=None, **sources):
    records = "".join(json.dumps({"id": name, "text": text}) + "\n" for name, text in texts.items())
    sources["texts"] = {"type": "records", "path": "texts.jsonl"}
    return make_pack({"texts.jsonl": records, **(files or {})}, sources=sources)


def found(engine, query):
    return [hit["document"] for hit in engine.call("vector_search", {"query": query, "mode": "keyword"}).data["hits"]]


@pytest.fixture(scope="module")
def mixed(make_pack):
    long = {"lang": f"{FILLER * 5}Die Schlüssel zu den Türmen liegen beim Pförtner. {FILLER * 3}"}
    files = {"teile.csv": "id,teil,lager\n1,Dichtungen,Bremen\n2,Schrauben,Kassel\n"}
    return pack_of(make_pack, GERMAN | IN_ENGLISH | KOREAN | long, files, teile={"type": "tables", "path": "teile.csv"})


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Haus", ["häuser"]),
        ("Haeusern", ["häuser"]),
        ("Wo sind die Ventile?", ["ventil", "häuser", "lang"]),
        ("welche wurden", []),
        ("replaced engineer", ["war"]),
        ("wars", ["war"]),
        ("밸브는", ["밸브"]),
        ("물", ["물"]),
    ],
)
def test_each_language_of_a_pack_is_stemmed(mixed, query, expected):
    assert found(mixed, query)[:1] == expected[:1]
    assert set(found(mixed, query)) <= set(expected)


def test_an_excerpt_holds_the_sentence_with_another_form_of_the_word(mixed):
    shown = mixed.call("vector_search", {"query": "Turm", "mode": "keyword", "budget": 80}).text
    assert "Türmen" in shown and shown.count("Sommer") < 8


def test_table_rows_are_stemmed_as_the_documents_are(mixed):
    assert "Bremen" in mixed.ask("Lager der Dichtung").text


def test_ingested_items_are_stemmed_as_the_pack_is(make_pack):
    engine = pack_of(make_pack, GERMAN)
    engine.call("sense_ingest", {"items": [{"id": "neu", "text": "Drei Bücher fehlen."}]})
    assert found(engine, "Buch") == ["neu"]


@pytest.mark.parametrize(
    ("language", "written", "asked"),
    [
        ("es", "reparaciones", "reparación"),
        ("fr", "remplacée", "remplacer"),
        ("fr", "remplacée", "remplacee"),
        ("fr", "thé", "thés"),
        ("fr", "UN", "UN"),
        ("pt", "informações", "informação"),
        ("ru", "новый", "новыми"),
        ("ru", "pumps", "pump"),
        ("tr", "kitapları", "kitap"),  # noqa: RUF001
    ],
)
def test_two_forms_of_a_word_share_a_term(language, written, asked):
    terms = analyzer_for((language,)).terms
    assert set(terms(written)) & set(terms(asked))


@pytest.mark.parametrize(
    ("texts", "languages"),
    [
        ([], ("en",)),
        (["fn main() { let de = la(1); }", "| 1 | 2 |"], ("en",)),
        ([IN_ENGLISH["war"]] * 50 + [GERMAN["ventil"]], ("en",)),
        ([IN_ENGLISH["war"]] * 5 + [GERMAN["ventil"]], ("de", "en")),
        (["夜班在仓库里更换了第三台水泵的轴承。"], ("en",)),
    ],
)
def test_a_language_needs_a_share_of_the_text_and_rules_of_its_own(texts, languages):
    assert choose_analyzer(pa.table({"text": pa.array(texts, pa.string())})).languages == languages


def test_an_index_that_names_no_languages_is_searched_in_english():
    tables = bm25_tables(pa.table({"text": [GERMAN["häuser"]], "context": [""], "section": [""]}), ENGLISH)
    tables[layout.TERMS_FILE] = tables[layout.TERMS_FILE].replace_schema_metadata()
    postings = Postings(tables)
    assert postings.postings(postings.analyzer.terms("Häuser wurden"))[1].tolist() == [1, 1]
