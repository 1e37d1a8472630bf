import duckdb
import pytest

from sense_runtime.sql.sandbox import Sandbox


@pytest.fixture(scope="session")
def database_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("tables") / "_sense.duckdb"
    with duckdb.connect(file) as connection:
        connection.execute("CREATE SCHEMA shop")
        connection.execute("CREATE TABLE shop.notes AS FROM (VALUES (1, 'drop off'), (2, 'pick up')) AS t(id, note)")
        connection.execute("CREATE VIEW notes AS FROM shop.notes")
    (file.parent / "other.csv").write_text("word\nhidden\n")
    return file


@pytest.fixture(scope="session")
def database(database_file):
    opened = Sandbox(database_file)
    yield opened
    opened.close()


@pytest.fixture
def limited(database_file, monkeypatch):
    """Opens the database under other limits, such as `SQL_ROWS=2`."""
    opened = []

    def open_database(**limits):
        for name, value in limits.items():
            monkeypatch.setenv(f"SENSE_MAX_{name}", str(value))
        opened.append(Sandbox(database_file))
        return opened[-1]

    yield open_database
    for database in opened:
        database.close()
