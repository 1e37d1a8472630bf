"""Databases on a real PostgreSQL server of the tests' own, and sources loaded as a build loads them."""

import itertools
from contextlib import ExitStack, closing
from dataclasses import dataclass

import duckdb
import pytest

from scripts.postgres_server import MISSING, server_programs, throwaway_server
from sense_pipelines.progress import LoggedProgress
from sense_pipelines.sources.databases.postgres.connection import connect
from sense_pipelines.sources.fetch.snapshot import Snapshot, take_snapshot
from sense_pipelines.steps.tables.build import build_tables
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.pack.dsn import parse_dsn

_GRANT_ALL = """
DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_|^information_schema$' LOOP
        EXECUTE format('GRANT USAGE ON SCHEMA %1$I TO reader', name);
        EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA %1$I TO reader', name);
    END LOOP;
END $$
"""


class Database:
    """One database, which its owner changes and the role `reader` may only SELECT from."""

    password = "p@ss/w'rd \\%zz#hunter2"

    def __init__(self, owner_url, name):
        self.name = name
        self.owner_url = f"{owner_url.rpartition('/')[0]}/{name}"
        self.place = self.owner_url.partition("@")[2]
        self.dsn = f"postgresql://reader:${{READER_PASSWORD}}@{self.place}"

    def as_owner(self):
        return connect(parse_dsn(self.owner_url))

    def run(self, script):
        with self.as_owner() as server:
            server.run(script)


@pytest.fixture(scope="session")
def owner_url():
    if server_programs() is None:
        pytest.skip(MISSING)
    with throwaway_server() as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("READER_PASSWORD", Database.password)
        Database(url, "postgres").run(f"CREATE ROLE reader LOGIN PASSWORD $${Database.password}$$")
        yield url


@pytest.fixture(scope="session")
def create_database(owner_url):
    numbers = itertools.count()

    def create(script):
        database = Database(owner_url, f"shop{next(numbers)}")
        Database(owner_url, "postgres").run(f"CREATE DATABASE {database.name}")
        database.run(f"{script}; {_GRANT_ALL}")
        return database

    return create


@dataclass
class Loaded:
    snapshot: Snapshot
    report: LoadReport
    catalog: Catalog
    database: duckdb.DuckDBPyConnection

    def rows(self, query):
        return self.database.execute(query).fetchall()

    def columns(self):
        return {table.name: [column.name for column in table.columns] for table in self.catalog.tables}

    def references(self, table):
        return [
            (key.columns, key.table, key.references, key.inferred) for key in self.catalog.table(table).foreign_keys
        ]


@pytest.fixture(scope="session")
def snapshot(write_pack):
    def take(report=None, progress=None, **source):
        pack_file = write_pack(sources={"db": {"type": "postgres", **source}}).load()
        taken = take_snapshot("db", pack_file, report or LoadReport(), progress or LoggedProgress(print))
        return taken, taken.fetched("db", pack_file.pack.sources["db"])

    return take


@pytest.fixture(scope="session")
def load(snapshot, tmp_path_factory):
    """Runs the source and the `tables` step for a source called `db`."""
    with ExitStack() as opened:

        def run(progress=None, **source):
            out, report = tmp_path_factory.mktemp("tables"), LoadReport()
            taken, fetched = snapshot(report, progress, **source)
            build_tables([fetched], out, report)
            database = opened.enter_context(closing(duckdb.connect(out / layout.DATABASE_FILE, read_only=True)))
            database.execute("SET TimeZone = 'UTC'")
            return Loaded(
                taken, report, Catalog.model_validate_json((out / layout.CATALOG_FILE).read_bytes()), database
            )

        yield run
