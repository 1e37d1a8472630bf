import json
from contextlib import closing

import duckdb
import pytest
from click.testing import CliRunner

from benchmarks.costly.files import database as sqlite_file
from benchmarks.costly.files import text_row, workbook
from sense_runtime.cli import main

BCRYPT = "$2b$12$" + "R9h/cIPz0gi.URNNX3kh2OPST9/PgBkqquzi.Ss7KIUgO2t0jWMUW"
SHOP = """
CREATE TABLE users (id int PRIMARY KEY, name text, password_hash text, token_count int, secret_santa text);
CREATE TABLE keys (api_key text PRIMARY KEY, user_id int REFERENCES users (id));
CREATE TABLE calls (api_key text REFERENCES keys (api_key), note text);
CREATE VIEW everything AS SELECT * FROM users;
CREATE VIEW renamed AS SELECT name, password_hash AS p FROM users;
INSERT INTO users VALUES (1, 'Ann', 'hunter2', 7, 'Bo');
INSERT INTO keys VALUES ('hunter2-key', 1);
INSERT INTO calls VALUES ('hunter2-key', 'see mysql://root:hunter2@db/shop')
"""
SUPABASE = f"""
CREATE SCHEMA auth; CREATE SCHEMA storage; CREATE SCHEMA hdb_catalog;
CREATE TABLE auth.users (instance_id uuid, id int PRIMARY KEY, email text, encrypted_password text);
CREATE TABLE auth.refresh_tokens (id int, token text);
CREATE TABLE storage.buckets (id text);
CREATE TABLE hdb_catalog.hdb_metadata (id int);
CREATE TABLE profiles (id int PRIMARY KEY REFERENCES auth.users, name text, api_key text);
INSERT INTO auth.users SELECT NULL, n, 'a@b.c', '{BCRYPT}' FROM generate_series(1, 20) n;
INSERT INTO profiles VALUES (1, 'Ann', 'hunter2')
"""


@pytest.fixture(params=["postgres", "sqlite", "duckdb"])
def shop(request, tmp_path):
    if request.param == "postgres":
        return {"dsn": request.getfixturevalue("create_database")(SHOP).dsn}
    file = tmp_path / "shop.db"
    if request.param == "sqlite":
        file.write_bytes(sqlite_file(SHOP))
    else:
        with closing(duckdb.connect(file)) as database:
            database.execute(SHOP)
    return {"type": request.param, "path": str(file)}


def everything_in(loaded):
    rows = [loaded.rows(f'FROM db."{table.name}"') for table in loaded.catalog.tables]
    return f"{rows} {loaded.catalog} {loaded.report}"


def test_credentials_stay_out_and_are_listed_while_keys_still_join(load, shop):
    loaded = load(**shop)
    harmless = ["id", "name", "token_count", "secret_santa"]
    assert loaded.columns() == {
        "calls": ["api_key", "note"],
        "everything": harmless,
        "keys": ["api_key", "user_id"],
        "users": harmless,
    }
    assert "hunter2" not in everything_in(loaded)
    joined = "SELECT name, note FROM calls JOIN keys USING (api_key) JOIN users ON id = user_id"
    assert loaded.rows(joined) == [("Ann", "see mysql://root:REDACTED@db/shop")]
    assert loaded.references("calls") == [(("api_key",), "db.keys", ("api_key",), False)]
    said = "\n".join(loaded.report.remarks())
    assert all(part in said for part in ("db.users.password_hash", "db.keys.api_key", "db.calls.note", "db.renamed"))


@pytest.mark.parametrize("naming", [{"keep": ["users.password_hash"]}, {"include": ["*", "users.password_hash"]}])
def test_a_column_that_the_pack_names_is_kept(load, shop, naming):
    assert load(**shop, **naming).rows("SELECT password_hash FROM users") == [("hunter2",)]


def test_files_of_every_format_lose_their_credentials(load, tmp_path):
    files = {
        "a.csv": f"id,Password,digest,token\n1,hunter2,{BCRYPT},word\n",
        "b.json": json.dumps([{"id": 1, "login": {"user": "ann", "clientSecret": "hunter2"}}]),
        "options.csv": "key,value\nsmtp_password,hunter2\ntheme,dark\n",
        "secrets.csv": "api_key\nhunter2\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "c.xlsx").write_bytes(workbook(text_row(3, A="2", B="pg://a:hunter2@db")))
    duckdb.sql("SELECT 1 AS id, {'password': 'hunter2'} AS login").to_parquet(str(tmp_path / "d.parquet"))
    loaded = load(type="tables", path=str(tmp_path), tables={"a": {"types": {"Password": "VARCHAR"}}})
    assert "hunter2" not in everything_in(loaded) and BCRYPT not in everything_in(loaded)
    assert loaded.columns() == {
        "a": ["id", "token"],
        "b": ["id", "login_user"],
        "c": ["id", "name"],
        "d": ["id"],
        "options": ["key", "value"],
    }
    assert loaded.rows("SELECT value FROM options") == [("REDACTED",), ("dark",)]


def test_a_platforms_schemas_stay_out_unless_the_pack_names_them(load, create_database):
    dsn = create_database(SUPABASE).dsn
    loaded = load(dsn=dsn)
    assert loaded.columns() == {"profiles": ["id", "name"]}
    said = "\n".join(loaded.report.remarks())
    assert all(
        part in said for part in ("'auth' (2 tables)", "'storage'", "'hdb_catalog' (1 table), which is Hasura's")
    )
    for naming in ({"schemas": ["auth"]}, {"include": ["auth.users"]}, {"keep": ["auth.users"]}):
        assert load(dsn=dsn, **naming).columns()["users"] == ["instance_id", "id", "email"]


def test_a_schema_of_ones_own_is_read_whatever_it_is_called(load, create_database):
    script = (
        "CREATE SCHEMA auth; CREATE SCHEMA storage; CREATE TABLE auth.users (id int); CREATE TABLE storage.bins (a int)"
    )
    assert load(dsn=create_database(script).dsn).columns() == {"users": ["id"], "bins": ["a"]}


def test_init_lists_what_stays_out(create_database, tmp_path):
    said = CliRunner().invoke(main, ["init", create_database(SUPABASE).owner_url, "--out", str(tmp_path)]).output
    assert "left out the schema 'auth'" in said and "profiles.api_key is left out" in said
    assert list(json.loads((tmp_path / "pack.json").read_bytes())["expectations"]) == ["profiles"]


def test_a_pack_whose_live_build_and_expectations_have_what_now_stays_out_is_released(create_database, write_pack):
    source = {"type": "postgres", "dsn": create_database(SUPABASE).dsn}
    pack = write_pack(sources={"db": source | {"keep": ["*"]}})
    assert pack.build().manifest.counts.tables == 5
    filled = "expect_column_values_to_not_be_null"
    suites = {
        "users": [{"type": filled, "kwargs": {"column": "id"}}],
        "profiles": [{"type": filled, "kwargs": {"column": name}} for name in ("id", "api_key")],
    }
    assert pack.write(sources={"db": source}, expectations=suites).build().manifest.counts.tables == 1
