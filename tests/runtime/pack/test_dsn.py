import json
from pathlib import Path

import pytest

from sense_runtime.errors import SenseError
from sense_runtime.pack.dsn import parse_dsn
from sense_runtime.pack.loading import load_pack
from sense_runtime.pack.sources import PostgresSource

HERE = {"user": "ada", "host": "localhost", "port": "5433", "dbname": "shop"}


def load(folder: Path, **source: str) -> object:
    (folder / "pack.json").write_text(json.dumps({"name": "p", "sources": {"db": {"type": "postgres", **source}}}))
    return load_pack(folder / "pack.json").pack.sources["db"]


@pytest.mark.parametrize(
    ("dsn", "settings"),
    [
        ("postgresql://ada@localhost:5433/shop", HERE),
        (" POSTGRES://ada:@localhost:5433/shop\r\n", HERE),
        ("postgresql+psycopg2://localhost:5433/shop?user=ada", HERE),
        ("user=ada host = localhost port='5433' dbname=shop", HERE),
        ("postgresql://ada:p%40ss@localhost:5433/shop", HERE | {"password": "p@ss"}),
        ("postgresql://ada:p@s/s#%zz:@localhost:5433/shop", HERE | {"password": "p@s/s#%zz:"}),
        (
            "postgresql://ada:a?b=c@localhost:5433/shop?sslmode=require",
            HERE | {"password": "a?b=c", "sslmode": "require"},
        ),
        ("postgresql://localhost:5433/shop?user=ada@corp", HERE | {"user": "ada@corp"}),
        ("postgresql://[::1]:1,localhost:2", {"host": "::1,localhost", "port": "1,2"}),
        ("postgresql:///shop?host=%2Frun%2Fdb", {"dbname": "shop", "host": "/run/db"}),
        (r"password='a \'b\\' dbname=", {"password": "a 'b\\"}),
    ],
)
def test_a_dsn_is_read_in_each_of_its_forms(dsn: str, settings: dict[str, str]) -> None:
    assert parse_dsn(dsn) == settings


@pytest.mark.parametrize(
    "dsn", ["${URL}", "postgresql://ada:${PW}@${HOST}:${PORT}/shop", "postgresql://localhost/shop", "password=${PW}"]
)
def test_a_password_may_come_from_the_environment(tmp_path: Path, dsn: str) -> None:
    assert load(tmp_path, dsn=dsn) == PostgresSource(type="postgres", dsn=dsn)


@pytest.mark.parametrize(
    "dsn",
    [
        "postgresql://ada:hunter2@localhost/shop",
        "postgresql://ada:x/y@hunter2@localhost/shop",
        "postgresql://ada:hunter2${REST}@localhost/shop",
        "postgresql://localhost/shop?user=ada&password=hunter2",
        "host=localhost PASSWORD = 'hunter2'",
        "host=localhost password=a hunter2",
        "Host=localhost;Password=hunter2",
        "mysql://ada:hunter2@localhost/shop",
    ],
)
def test_a_literal_password_is_refused_and_not_repeated(tmp_path: Path, dsn: str) -> None:
    with pytest.raises(SenseError, match=r"sources\.db\.dsn: .*postgresql://user:\$\{\w+\}@host") as refusal:
        load(tmp_path, dsn=dsn)
    assert "hunter2" not in str(refusal.value)


def test_a_postgres_source_has_no_path(tmp_path: Path) -> None:
    with pytest.raises(SenseError, match="has no use for 'path'"):
        load(tmp_path, dsn="${URL}", path="shop.db")
