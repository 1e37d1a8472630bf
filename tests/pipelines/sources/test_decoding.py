import random
import sqlite3
from contextlib import closing

import pytest
from pydantic import ValidationError

from sense_pipelines.sources.decoding import UnreadableFile, read_lines
from sense_runtime import open_pack
from sense_runtime.errors import SenseError
from sense_runtime.pack.sources import SqliteSource, TablesSource

WESTERN = "Säge;7,25 €\r\nÖl und Größe\rend\n"
RUSSIAN = "Клапан на складе заменили вчера вечером, и теперь насос работает без перебоев.\n"
JAPANESE = "倉庫でバルブを交換しました。\nポンプは正常に動いています。\n"
POLISH = "Zawór w magazynie został wymieniony wczoraj, więc pompa działa już bez żadnych zakłóceń, jak sądzę.\n"
LONG_ASCII = "plain\n" * 300_000


@pytest.fixture
def decode(tmp_path):
    def run(data, *arguments):
        (tmp_path / "file").write_bytes(data)
        return "".join(read_lines(tmp_path / "file", *arguments))

    return run


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((WESTERN, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")),
        *((RUSSIAN, name) for name in ("cp1251", "koi8_r", "utf-16-le")),
        *((JAPANESE, name) for name in ("cp932", "utf-16-be")),
        (POLISH, "cp1250"),
        ("café", "latin-1"),
        ("", "utf-8"),
        *(pytest.param(LONG_ASCII + RUSSIAN * 50, name, id=f"late {name}") for name in ("utf-8", "cp1251")),
        pytest.param(LONG_ASCII + "Säge\n", "cp1252", id="late accent"),
        pytest.param("a" + "倉" * 400_000, "utf-8", id="sample ends inside a character"),
    ],
)
def test_text_is_read_as_it_was_saved_and_only_a_guess_is_noted(decode, text, encoding):
    notes = []
    is_intact = decode(text.encode(encoding), None, notes.append) == text
    assert is_intact
    assert len(notes) == (0 if encoding.startswith("utf") else 1)


def test_a_byte_order_mark_and_stray_nuls_are_dropped(decode):
    assert decode(b"\xef\xbb\xbfvalve\0 seat", "utf-8") == "valve seat"


@pytest.mark.parametrize("data", [random.Random(0).randbytes(2_000), b"%PDF-1.7\n", bytes(100), bytes(range(256))])
def test_binary_data_is_refused(decode, data):
    with pytest.raises(UnreadableFile, match=r"binary data.*'encoding'"):
        decode(data)


@pytest.mark.parametrize(
    ("kind", "name", "template"),
    [
        ("tables", "a.csv", "id,text\n1,@\n"),
        ("tables", "a.json", '[{"text": "@"}]'),
        ("records", "a.jsonl", '{"text": "@"}\n'),
        ("triples", "a.csv", "subject,relation,object\npump,in,@\n"),
        ("documents", "a.md", "@"),
        ("documents", "a.html", "<p>@"),
    ],
)
def test_a_declared_encoding_is_used_and_a_guess_or_a_misfit_names_the_file(read_files, report, kind, name, template):
    files = {name: template.replace("@", "Eskişehir").encode("cp857")}
    assert "Eskişehir" in str(read_files(kind, files, encoding="cp857"))
    assert report.notes == []
    read_files(kind, files)
    [note] = report.notes
    assert note.startswith(f"shop:{name}: it is not UTF-8") and "'encoding'" in note
    if kind == "documents":
        assert read_files(kind, files, encoding="utf-8") == []
        assert [(one.file, "'encoding'" in one.reason) for one in report.skipped] == [(name, True)]
    else:
        with pytest.raises(SenseError, match=f"shop:{name} cannot be read: it is not valid utf-8.*'encoding'"):
            read_files(kind, files, encoding="utf-8")


def test_a_bad_byte_beyond_the_sample_names_the_file(read_files):
    with pytest.raises(SenseError, match=r"shop:a\.csv cannot be read: it is not valid utf-8.*'encoding'"):
        read_files("tables", {"a.csv": f"größe\n{LONG_ASCII}".encode() + b"S\xe4ge\n"})


def test_sqlite_values_that_are_not_utf8_take_the_declared_encoding(read_files, report):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE t (v); INSERT INTO t VALUES (CAST(x'e4e0' AS TEXT)), ('é')")
        files = {"a.db": database.serialize()}
    assert read_files("sqlite", files, encoding="cp1251") == {"t": [{"v": "да"}, {"v": "é"}]}
    assert report.notes == []
    assert read_files("sqlite", files) == {"t": [{"v": "äà"}, {"v": "é"}]}
    assert "'encoding'" in report.notes[0]


@pytest.mark.parametrize("encoding", ["klingon", "base64", ""])
@pytest.mark.parametrize(("model", "kind"), [(TablesSource, "tables"), (SqliteSource, "sqlite")])
def test_an_unknown_encoding_is_refused(model, kind, encoding):
    with pytest.raises(ValidationError, match="is not a text encoding"):
        model(type=kind, path=".", encoding=encoding)


def test_a_changed_encoding_reads_the_files_again(write_pack):
    pack = write_pack({"a.txt": b"pump \xe4\xe0", "b.csv": b"name\n\xe4\xe0\n"})
    for encoding, text in [("cp1252", "äà"), ("cp1251", "да")]:
        docs = {"type": "documents", "path": "a.txt", "encoding": encoding}
        pack.write(sources={"docs": docs, "shop": docs | {"type": "tables", "path": "b.csv"}}).build()
        with open_pack(pack.folder) as engine:
            assert f"pump {text}" in engine.call("vector_search", {"query": "pump"}).text
            assert text in engine.call("sql", {"query": "SELECT name FROM b"}).text
