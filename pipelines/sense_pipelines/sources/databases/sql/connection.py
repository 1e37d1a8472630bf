"""Connects to a database through SQLAlchemy. The password goes to the driver and nowhere else."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import NoSuchModuleError

from sense_runtime.errors import SenseError
from sense_runtime.pack.dsn import ENV_REFERENCE, Url, masked, parse_url
from sense_runtime.pack.loading import expand_env

MYSQL = ("mysql", "mariadb")
_DRIVERS = {
    "mssql": "pyodbc",
    "snowflake": "snowflake-sqlalchemy",
    "bigquery": "sqlalchemy-bigquery",
    "oracle": "oracledb",
    "databricks": "databricks-sqlalchemy",
    "redshift": "sqlalchemy-redshift",
    "trino": "trino",
}


def resolve(dsn: str) -> Url:
    """A pack's `dsn` with its variables filled in. One that stands for a part of the URL needs no escaping."""
    try:
        if ENV_REFERENCE.fullmatch(dsn.strip()):
            return parse_url(expand_env(dsn))
        return parse_url(dsn).mapped(lambda part: expand_env(part).rstrip("\r\n"))
    except ValueError as error:
        raise SenseError(f"With its variables filled in, the dsn {error}.") from None


@contextmanager
def connect(url: Url, folder: Path) -> Iterator[sa.Connection]:
    """Nothing is ever committed. A database file's relative path starts from `folder`."""
    try:
        connection = _engine(url, folder).connect()
    except (NoSuchModuleError, ImportError) as error:
        if url.backend == "duckdb":
            raise SenseError(
                'A DuckDB file needs no dsn: write "type": "duckdb", and name the file under "path".'
            ) from None
        package = getattr(error, "name", None) if "+" in url.scheme else None
        package = package or _DRIVERS.get(url.backend) or "its SQLAlchemy dialect"
        raise SenseError(
            f"There is no driver for {url.scheme}:// here ({error}). Install {package} beside Sense."
        ) from None
    except SenseError:
        raise
    except Exception as error:  # A driver may raise anything, and may quote its settings.
        raise SenseError(f"Cannot connect: {cause_of(error, url)}. Check the dsn, and that the server runs.") from None
    try:
        yield connection.execution_options(no_parameters=True)
    finally:
        connection.invalidate()  # Closing it would first read the rest of an unfinished result.


def _engine(url: Url, folder: Path) -> sa.Engine:
    # SQLAlchemy's default driver for MySQL is under the GPL, and is not installed with Sense.
    scheme = f"{url.scheme}+pymysql" if url.scheme in MYSQL else url.scheme
    address = sa.make_url(f"{scheme}://{url.location}").update_query_dict(url.query)
    address = address.set(username=url.user or None, password=url.password or None)
    arguments = {}
    if url.backend == "sqlite" and "uri" not in url.query:
        if not (file := folder / (address.database or "")).is_file():  # SQLite would make an empty one.
            raise SenseError(f"There is no file {file}.")
        address = address.set(database=str(file))
    if address.get_driver_name() == "pymysql":
        from pymysql.converters import encoders

        arguments["conv"] = encoders  # With no decoders, each value comes as the server printed it.
    return sa.create_engine(address, poolclass=sa.NullPool, connect_args=arguments)


def cause_of(error: Exception, url: Url) -> str:
    """The driver's own words, on one line and without any secret."""
    original = getattr(error, "orig", None) or error
    texts = [part for part in original.args if isinstance(part, str)]
    text = masked(texts[-1] if texts else str(original), url.secrets())
    return " ".join(text.split()).rstrip(".") or type(original).__name__
