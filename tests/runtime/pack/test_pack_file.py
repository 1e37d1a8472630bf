import json

import pytest

from sense_runtime.errors import SenseError
from sense_runtime.pack.loading import expand_env, find_pack_file, load_pack

SHA = "ab" * 32


@pytest.fixture
def load(tmp_path):
    def load(content=None, **keys):
        data = content if content is not None else json.dumps({"name": "shop", "sources": {}} | keys).encode()
        (tmp_path / "pack.json").write_bytes(data)
        return load_pack(tmp_path / "pack.json").pack

    return load


def source(**keys):
    return {"sources": {"s": {"type": "tables", **keys}}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"embeder": {}}, "unknown key 'embeder'. Did you mean 'embedder'?"),
        ({"embedder": {"base_url": "x"}}, "embedder: unknown key 'base_url'. Did you mean 'baseUrl'?"),
        (source(path="a", exlude=[]), "sources.s: unknown key 'exlude'. Did you mean 'exclude'?"),
        (source(path="a", tables={"t": {"primarykey": []}}), "sources.s.tables.t: unknown key 'primarykey'. Did"),
        ({"sources": {"s": {"type": "document", "path": "a"}}}, "Did you mean 'documents'?"),
        ({"sources": {"s": {"path": "a"}}}, "sources.s.type: is required"),
        ({"format": 2, "aKeyOfTheFuture": 1}, "it has format 2, and this Sense reads up to 1. Upgrade Sense."),
        ({"sources": {"Ingested": {"type": "tables", "path": "a"}}}, "is reserved for the items that agents add"),
        ({"sources": {name: {"type": "tables", "path": "a"} for name in ("a-b", "a_b")}}, "same name in Dagster"),
        ({"chunking": {"tokens": 30, "overlap": 30}}, "'overlap' must be less than 'tokens'"),
        ({"name": "../shop"}, "name: '../shop' must be up to 64 letters"),
        (source(), "give either 'path' (a live source) or 'url'"),
        (source(path="a", url="https://example.org/a", sha256=SHA), "give either 'path'"),
        (source(url="https://example.org/a"), "a 'url' needs either 'sha256'"),
        (source(url="https://example.org/a", sha256=SHA, sums="S"), "a 'url' needs either 'sha256'"),
        (source(path="a", sha256=SHA), "'sha256' and 'sums' pin a 'url'"),
        (source(path="a", headers={"A": "b"}), "'headers' are sent to a 'url'"),
        (source(url="https://example.org/a", sha256="abc"), "sha256: must be 64 hexadecimal digits"),
        (source(url="data/a.csv", sha256=SHA), "for a local file use 'path'"),
        (source(url="https://[example.org/a", sha256=SHA), "url: is not a valid URL"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, keys, message):
    with pytest.raises(SenseError) as refusal:
        load(**keys)
    assert message in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_it_is_read_as_editors_save_it(load, encoding):
    text = '{\r\n"name": "shop", "description": "Säge für 5 €",\r\n"sources": {}}\r\n'
    assert load(text.encode(encoding)).description == "Säge für 5 €"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"name": "a", "sources": {}, "name": "b"}', "the key 'name' appears twice"),
        (b'{"name": "a",\n "sources": {} "x"}', "line 2, column 16"),
        (b"", "is not valid JSON"),
        (b"[]", "is not valid"),
    ],
)
def test_broken_json_is_refused(load, content, message):
    with pytest.raises(SenseError, match=message):
        load(content)


def test_a_pin_may_be_in_capitals(load):
    assert load(**source(url="https://example.org/a", sha256=SHA.upper())).sources["s"].sha256 == SHA


def test_a_refusal_does_not_repeat_a_url(load):
    with pytest.raises(SenseError) as refusal:
        load(**source(url="ftp://ann:hunter2@example.org/a", sha256=SHA))
    assert "hunter2" not in str(refusal.value)


def test_variables_stay_unexpanded_until_they_are_used(load, monkeypatch):
    monkeypatch.setenv("EXPORTS", "/mnt/${NOT_AGAIN}")
    path = load(**source(path="${EXPORTS}/$5.csv")).sources["s"].path
    assert (path, expand_env(path)) == ("${EXPORTS}/$5.csv", "/mnt/${NOT_AGAIN}/$5.csv")


def test_an_empty_variable_is_named(monkeypatch):
    monkeypatch.setenv("EXPORTS", "")
    with pytest.raises(SenseError, match="the environment variable EXPORTS is not set"):
        expand_env("${EXPORTS}/a.csv")


def test_a_pack_is_found_by_its_folder_or_file(load, tmp_path):
    load()
    assert find_pack_file(tmp_path) == find_pack_file(tmp_path / "pack.json") == tmp_path.resolve() / "pack.json"
    assert find_pack_file("x" * 5000) is None


def test_passages_may_be_shorter_than_the_default_overlap(load):
    assert load(chunking={"tokens": 16}).settings().chunking.tokens == 16
