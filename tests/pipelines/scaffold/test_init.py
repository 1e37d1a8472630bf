import json
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from sense_pipelines.defs.run import build_pack
from sense_pipelines.scaffold.draft import Draft
from sense_pipelines.scaffold.language import embedder_for
from sense_pipelines.scaffold.servers import add_server
from sense_runtime import open_pack
from sense_runtime.chunking.document import Document
from sense_runtime.cli import main
from sense_runtime.pack.dsn import parse_dsn
from sense_runtime.pack.loading import load_pack
from sense_runtime.pack.sources import PostgresSource

REPORT = "The night shift found that the bearing of the third pump was running hot, and they replaced it. " * 2
FILES = {
    "guide/priming.md": "# Priming\n\nTurn the priming wheel until water runs from the bleed valve on the casing.\n",
    "stock.csv": "id,kind,qty\n1,rake,3\n2,fork,5\n",
    "ragged [old].csv": "shed,kind,qty\nnorth,rake,3\neast,fork,5\nsouth,hoe,4,spare\n",
    "links.tsv": "Subject\tRelation\tObject\nFern Pump\tFEEDS\tDock Tank\n",
    "shifts.jsonl": json.dumps({"id": "a", "subject": "Hot bearing", "body": REPORT}),
    "package.json": '{"name": "site", "private": true}',
    ".env": "KEY=1",
}


def sense(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def test_a_mixed_folder_becomes_a_pack_that_builds_and_passes_its_smoke_test(tmp_path):
    data = write(tmp_path / "Pump Works", FILES)
    with closing(sqlite3.connect(data / "main.db")) as database:
        database.executescript("CREATE TABLE valves (id INTEGER PRIMARY KEY, size); INSERT INTO valves VALUES (7, 2)")
    said = sense("init", data, "--out", tmp_path / "pack").stdout
    assert "smoke test" in said and "ragged [old].csv" in said and "line 4" in said and "package.json" in said
    file = tmp_path / "pack/pack.json"
    pack = json.loads(file.read_bytes())
    assert pack["name"] == "pump_works" and pack["sources"]["documents"]["path"] == "../Pump Works"
    kinds = sorted(source["type"] for source in pack["sources"].values())
    assert kinds == ["documents", "records", "sqlite", "tables", "triples"]
    assert set(pack["expectations"]) == {"stock", "valves"}
    file.write_text(json.dumps(pack | {"embedder": {"provider": "hash"}}))
    counts = build_pack(load_pack(file)).manifest.counts
    assert (counts.tables, counts.rows, counts.documents) == (2, 3, 2)
    cases = json.loads((tmp_path / "pack/gold.json").read_bytes())["sets"]["smoke"]
    assert {case["tool"] for case in cases} == {"nl2sql", "vector_search", "knowledge_graph"}
    scores = json.loads(sense("bench", "pump_works", "--json").stdout)
    assert scores["systems"]["sense"]["recall"]["mean"] == 1


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        ({}, "nowhere", "There is no file or folder"),
        ({"data/song.mp3": "x"}, "data", "holds no file that can be read"),
        ({"a.csv": FILES["ragged [old].csv"]}, "a.csv", "line 4"),
        ({"a.md": "Text.", "out/pack.json": "mine"}, "a.md", "exists already"),
        ({}, "postgresql://me@127.0.0.1/shop&password=hunter2", "must be a URL such as postgresql://"),
        ({}, "nosuchbase://me:hunter2@127.0.0.1/shop", "There is no driver"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, monkeypatch, files, source, message):
    monkeypatch.chdir(write(tmp_path, files))
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    result = sense("init", source, "--out", "out")
    assert result.exit_code == 1 and message in result.stderr and "hunter2" not in result.output
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:hun%40ter2@127.0.0.1:5433/shop?sslmode=disable",
        "postgresql+psycopg://me:hun@ter2@127.0.0.1/shop",
        "postgres://[::1]:5433/shop?user=me&password=hun%40ter2",
        "host=/run/sockets dbname=shop user='my self' password=hun@ter2",
    ],
)
def test_a_password_becomes_a_reference_and_the_rest_stays(tmp_path, address):
    add_server(draft := Draft(tmp_path), address)
    dsn = PostgresSource(**draft.sources["shop"]).dsn
    assert parse_dsn(dsn) == parse_dsn(address) | {"password": "${SHOP_PASSWORD}"}
    assert draft.secrets == {"SHOP_PASSWORD": "hun@ter2"} and "ter2" not in repr(draft)


def test_a_url_that_came_from_a_variable_refers_to_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_URL", url := "postgresql://me:hunter2@127.0.0.1/shop")
    add_server(draft := Draft(tmp_path), url)
    assert draft.sources["shop"]["dsn"] == "${SHOP_URL}" and not draft.secrets


@pytest.mark.parametrize(
    ("text", "is_foreign"),
    [
        (REPORT, False),
        ("Die Nachtschicht hat in der Halle das heiße Lager an der dritten Pumpe ersetzt.", True),
        ("El turno de noche fue a cambiar el rodamiento caliente de la tercera bomba.", True),
        ("창고에서 밸브를 교체했다", True),
        ("夜班在仓库里更换了第三台水泵的轴承。", True),
        ("def prime(pump):\n    return pump.wheel.turn(3)\n", False),
        ("", False),
    ],
)
def test_the_embedder_follows_the_language_of_the_text(text, is_foreign):
    assert bool(embedder_for([Document("a", text, "a")])) is is_foreign


def test_a_multilingual_model_is_named_in_the_pack(tmp_path):
    said = sense("init", write(tmp_path, {"밸브.md": "창고에서 밸브를 교체했다"}), "--out", tmp_path).stdout
    assert "is not English" in said
    assert "multilingual" in json.loads((tmp_path / "pack.json").read_bytes())["embedder"]["model"]


def test_a_folder_gives_its_data_but_not_its_secrets(tmp_path):
    shifts = "".join(json.dumps({"id": number, "body": REPORT}) + "\n" for number in range(40))
    files = {
        ".gitignore": "private/",
        "private/deep/keys.csv": "user,password\nann,hunter2\n",
        "config/dev.json": '{"host": "a", "password": "hunter2"}',
        "config/live.json": '{"host": "b", "password": "hunter2"}',
        "clients/c1.json": '{"id": 1, "name": "Ann"}',
        "clients/c2.json": '{"id": 2, "name": "Bo", "vip": true}',
        "single.json": '[{"id": 1}]',
        "repeats.csv": f'id,body\n1,"{REPORT}"\n1,"{REPORT}"\n',
        "cut.jsonl": shifts + '{"id": ',
    }
    said = sense("init", write(tmp_path / "data", files), "--out", tmp_path / "pack").stdout
    pack = json.loads((tmp_path / "pack/pack.json").read_bytes())
    assert set(pack["expectations"]) == {"clients", "single", "repeats"}
    assert {"/private", "/config/dev.json"} < set(pack["sources"]["tables"]["exclude"])
    assert "git ignores it" in said and "cut.jsonl, line 41" in said and "cut" not in pack["sources"]


def test_costly_files_and_masked_secrets_are_named(tmp_path):
    files = {
        "deep.json": '[{"a": ' + "[" * 600 + "]" * 600 + "}]",
        "cut.pdf": "%PDF-",
        "settings.py": 'DB_PASSWORD = "hunter2"',
        "stock.csv": FILES["stock.csv"],
    }
    said = sense("init", write(tmp_path / "data", files), "--out", tmp_path / "pack").stdout
    assert "deep.json" in said and "nested too deeply" in said and "A build will skip documents:cut.pdf" in said
    assert "settings.py: masked what looks like a secret (line 1)" in said and "hunter2" not in said


def test_the_drafted_metrics_give_the_figures_of_the_data(tmp_path):
    files = {
        "orders.csv": "id,placed_on,shipped_on,is_deleted\n1,2030-01-05,2030-01-07,false\n2,2030-02-01,,true\n",
        "order_items.csv": "id,order_id,quantity,unit_price,discount\n1,1,2,10,0.5\n2,1,1,4,0\n3,2,9,9,0\n",
    }
    said = sense("init", write(tmp_path / "till", files), "--out", tmp_path / "pack").stdout
    pack = json.loads((file := tmp_path / "pack/pack.json").read_bytes())
    assert pack["semantics"]["tables"] == {"orders": {"time": "placed_on"}} and "average_order_value" in said
    file.write_text(json.dumps(pack | {"embedder": {"provider": "hash"}, "expectations": {}}))
    build_pack(load_pack(file))
    with open_pack(file) as till:
        found = till.call("metrics", {"metrics": ["revenue", "units_sold", "order_count", "average_order_value"]})
    assert found.data["rows"] == [[14, 3, 1, 14]]


def test_definitions_are_imported_and_not_loaded(tmp_path):
    files = {
        "stock.csv": FILES["stock.csv"],
        "rows.json": '[{"base_table": 1}, {"base_table": 2}]',
        "guide/priming.md": FILES["guide/priming.md"],
        "ossie.json": '{"semantic_model": [{"datasets": []}]}',
        "snow.yaml": "tables: [{name: stock, base_table: {table: stock}}]",
        "dbt/dbt_project.yml": "name: shed",
        "dbt/models/docs.md": "{% docs stock %} What is in the shed. {% enddocs %}",
        "dbt/target/run_results.json": '[{"status": "ok"}]',
        "dbt/target/manifest.json": '{"metadata": {"dbt_schema_version": "v12"}, "nodes": {}}',
        "dbt/target/semantic_manifest.json": '{"semantic_models": [], "project_configuration": {}}',
    }
    data = write(tmp_path / "shed", files)
    assert "no data" in sense("init", data / "dbt", "--out", tmp_path / "none").stderr
    sense("init", data, "--out", tmp_path / "pack")
    pack = json.loads((file := tmp_path / "pack/pack.json").read_bytes())
    imports = ["ossie.json", "snow.yaml", "dbt/target/semantic_manifest.json"]
    assert pack["semantics"] == {"import": [f"../shed/{name}" for name in imports]}
    file.write_text(json.dumps(pack | {"embedder": {"provider": "hash"}, "expectations": {}}))
    counts = build_pack(load_pack(file)).manifest.counts
    assert (counts.tables, counts.documents) == (2, 1)
