"""The models of the `sources` in pack.json, one for each source type."""

import re
from io import BytesIO, TextIOWrapper
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Discriminator, Field, Tag, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from sense_runtime import plugins
from sense_runtime.errors import suggest
from sense_runtime.pack.base import Spec
from sense_runtime.pack.dsn import ENV_REFERENCE, SECRET_KEYS, parse_dsn, parse_url, secrets_in

_CELL_RANGE = r"^[A-Za-z]{1,3}[1-9][0-9]{0,8}:[A-Za-z]{1,3}([1-9][0-9]{0,8})?$"


class Source(Spec):
    type: str
    """The kind of source, which chooses its reader."""
    path: str | None = Field(default=None, min_length=1)
    """A live source: a file, folder, archive or glob. It is relative to the pack, absolute, or in `s3://` or `gs://`."""
    url: str | None = None
    """A pinned source: an http, https or file URL. Needs `sha256`, or `sums` if it is the base of many files."""
    sha256: str | None = None
    """The SHA-256 of the file at `url`."""
    sums: str | None = None
    """A SHA256SUMS file in the pack, which lists the files under `url`."""
    headers: dict[str, str] = Field(default_factory=dict)
    """HTTP headers to send to the server of `url`. A value may hold `${NAME}`."""
    include: list[str] = Field(default_factory=list)
    """Patterns of the only files, tables or columns to load."""
    exclude: list[str] = Field(default_factory=list)
    """Patterns of files, tables or columns to leave out."""
    keep: list[str] = Field(default_factory=list)
    """Patterns of files, tables, columns or fields to load as they are, though they look secret or git ignores them."""

    @field_validator("sha256")
    @classmethod
    def _hexadecimal(cls, digest: str | None) -> str | None:
        if digest is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", digest):
            raise ValueError("must be 64 hexadecimal digits")
        return digest and digest.lower()

    @field_validator("headers")
    @classmethod
    def _header_names(cls, headers: dict[str, str]) -> dict[str, str]:
        if not all(re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) for name in headers):
            raise ValueError('each key must be a header\'s bare name, as in {"Authorization": "Bearer ${TOKEN}"}')
        return headers

    @field_validator("url")
    @classmethod
    def _readable_url(cls, url: str | None) -> str | None:
        try:
            urlsplit(url or "")
        except ValueError:
            raise ValueError("is not a valid URL") from None
        return url

    @model_validator(mode="after")
    def _located(self) -> Self:
        self._check_location()
        return self

    def _check_location(self) -> None:
        if (self.path is None) == (self.url is None):
            raise ValueError("give either 'path' (a live source) or 'url' (a pinned one)")
        if self.url is None and (self.sha256 or self.sums):
            raise ValueError("'sha256' and 'sums' pin a 'url'; a 'path' is read as it is at build time")
        if self.url is None and self.headers:
            raise ValueError("'headers' are sent to a 'url'; a 'path' has no use for them")
        if self.url is not None and (self.sha256 is None) == (self.sums is None):
            raise ValueError("a 'url' needs either 'sha256' (one file) or 'sums' (many files)")
        if self.url is not None and not self.url.lower().startswith(("http://", "https://", "file://", "${")):
            raise ValueError("'url' must start with http://, https:// or file://; for a local file use 'path'")


class TextSource(Source):
    encoding: str | None = None
    """The encoding of all its text, such as `cp1250`, by any name that Python knows. By default it is detected."""

    @field_validator("encoding")
    @classmethod
    def _known_codec(cls, encoding: str | None) -> str | None:
        try:
            if encoding is not None:
                TextIOWrapper(BytesIO(), encoding)  # Unlike `codecs.lookup`, this refuses codecs such as base64.
        except (LookupError, ValueError):
            raise ValueError(f"'{encoding}' is not a text encoding. Use a name such as utf-8 or cp1250") from None
        return encoding


class TableSpec(Spec):
    primary_key: list[str] | None = None
    """Columns that identify a row."""
    foreign_keys: dict[str, str] = Field(default_factory=dict)
    """Maps a column to the `table.column` or `source.table.column` that it refers to."""
    types: dict[str, str] = Field(default_factory=dict)
    """Maps a column to its DuckDB type."""
    date_format: str | None = None
    """How dates are written, such as `%d/%m/%Y`."""
    comment: str | None = None
    """What the table holds. Agents are shown it, and one of up to three words is another name for the table."""
    may_be_empty: bool = False
    """Release the table without rows even if the live build has some."""
    ranges: list[Annotated[str, Field(pattern=_CELL_RANGE)]] = Field(default_factory=list)
    """For a sheet or CSV file: the cells of each table on it, such as `A1:D9`, or `A12:D` for all rows from 12."""
    header_rows: int | None = Field(default=None, ge=0, le=20)
    """For a sheet or CSV file: how many rows the header has, below any title."""
    totals: Literal["keep", "drop"] | None = None
    """For a sheet or CSV file: `keep` loads every row of totals, and `drop` also leaves out the doubtful ones."""
    titles: Literal["keep", "drop"] | None = None
    """For a sheet or CSV file: whether rows with a single cell are data (`keep`) or section titles (`drop`)."""
    inherited: SkipJsonSchema[bool] = False
    """Set by `extends`: what it says of a table or a column that this pack leaves out is passed over."""


class TabularSource(Source):
    tables: dict[str, TableSpec] = Field(default_factory=dict)
    """What the files do not say about a table, by its name."""


class DatabaseSource(TabularSource):
    queries: dict[str, str] = Field(default_factory=dict)
    """Maps a table's name to the `SELECT` that makes it. With any, only the tables in `include` are copied too."""

    @field_validator("queries")
    @classmethod
    def _distinct_names(cls, queries: dict[str, str]) -> dict[str, str]:
        names = [name.lower() for name in queries]
        if len(set(names)) < len(names) or not all(name.split() and name == " ".join(name.split()) for name in names):
            raise ValueError("each needs a name of its own, whatever its letter case, with no space around it")
        return queries


class SqliteSource(TextSource, DatabaseSource):
    """SQLite databases."""

    type: Literal["sqlite"]
    encoding: str | None = None
    """The encoding of any values that are not valid UTF-8. The default is `cp1252`."""


class DuckdbSource(DatabaseSource):
    """DuckDB databases."""

    type: Literal["duckdb"]


class ServerSource(DatabaseSource):
    dsn: str
    """`${NAME}`, or a URL such as `mysql://user:${NAME}@host/database`. It may not hold a password itself."""
    schemas: list[str] = Field(default_factory=list)
    """The only schemas to read. By default, all that a PostgreSQL role may use, or else the connection's own."""
    path: SkipJsonSchema[str | None] = None
    url: SkipJsonSchema[str | None] = None
    sha256: SkipJsonSchema[str | None] = None
    sums: SkipJsonSchema[str | None] = None
    headers: SkipJsonSchema[dict[str, str]] = Field(default_factory=dict)

    def _check_location(self) -> None:
        for key in ("path", "url", "sha256", "sums", "headers"):
            if getattr(self, key):
                raise ValueError(f"a {self.type} source is read from its 'dsn', and has no use for '{key}'")


class PostgresSource(ServerSource):
    """A PostgreSQL database, read in one snapshot."""

    type: Literal["postgres"]

    @field_validator("dsn")
    @classmethod
    def _without_password(cls, dsn: str) -> str:
        settings = {} if ENV_REFERENCE.fullmatch(dsn.strip()) else parse_dsn(dsn)
        _refuse_secrets([settings[key] for key in SECRET_KEYS if key in settings], "postgresql")
        return dsn


class SqlSource(ServerSource):
    """MySQL, MariaDB or any other database that has a SQLAlchemy URL."""

    type: Literal["sql"]

    @field_validator("dsn")
    @classmethod
    def _without_password(cls, dsn: str) -> str:
        if not ENV_REFERENCE.fullmatch(dsn.strip()):
            _refuse_secrets((url := parse_url(dsn)).secrets(), url.scheme)
        return dsn


def _refuse_secrets(secrets: list[str], scheme: str) -> None:
    if not all(map(ENV_REFERENCE.fullmatch, secrets)):
        raise ValueError(
            "holds a password, which does not belong in a pack. Write ${NAME} in its place, as in "
            f"{scheme}://user:${{DB_PASSWORD}}@host/database, and set that environment variable"
        )


class TablesSource(TextSource, TabularSource):
    """Files of rows: CSV, TSV, Excel and OpenDocument workbooks, Parquet, JSON and JSON Lines."""

    type: Literal["tables"]


class DocumentsSource(TextSource):
    """Markdown, PDF, Office files, web pages, email, text, source code and more, with a document for each file."""

    type: Literal["documents"]


class RecordFields(Spec):
    id: str = "id"
    """The field that identifies a record."""
    title: str = "title"
    """The field that holds its title."""
    text: str = "text"
    """The field that holds its text. With a path such as `sections.body`, each object at that path is a record."""
    importance: str = "importance"
    """The field that holds its importance, from 0 to 1. A record without one gets 0.5."""


class RecordsSource(TextSource):
    """Files of rows, with a document for each row."""

    type: Literal["records"]
    fields: RecordFields = RecordFields()
    """Which field of a record plays each part. The others become metadata."""


class TriplesSource(TextSource):
    """Files of rows, with a graph edge for each row."""

    type: Literal["triples"]


class PluginSource(TabularSource):
    """A source whose reader comes from another package. The reader validates the other keys."""

    model_config = ConfigDict(extra="allow")

    dsn: str | None = None

    def _check_location(self) -> None:
        if self.dsn is None or self.path or self.url or self.sha256 or self.sums:
            return super()._check_location()
        try:
            return _refuse_secrets(secrets_in(self.dsn), self.type)
        except ValueError as error:
            raise ValueError(f"its dsn {error}") from None

    @field_validator("type")
    @classmethod
    def _installed(cls, name: str) -> str:
        if name not in (known := plugins.installed("sources")):
            raise ValueError(f"unknown source type '{name}'. {suggest(name, known)}")
        return name


def _tag(source: Any) -> str:
    name = source.get("type") if isinstance(source, dict) else getattr(source, "type", None)
    built_in = ("sqlite", "duckdb", "postgres", "sql", "tables", "documents", "records", "triples")
    # A plug-in may have had this name first, and keeps it.
    is_taken = name == "sql" and name in plugins.installed("sources").keys() - plugins.built_in("sources")
    return f"<{name}>" if name in built_in and not is_taken else "<plugin>"


AnySource = Annotated[
    Annotated[SqliteSource, Tag("<sqlite>")]
    | Annotated[DuckdbSource, Tag("<duckdb>")]
    | Annotated[PostgresSource, Tag("<postgres>")]
    | Annotated[SqlSource, Tag("<sql>")]
    | Annotated[TablesSource, Tag("<tables>")]
    | Annotated[DocumentsSource, Tag("<documents>")]
    | Annotated[RecordsSource, Tag("<records>")]
    | Annotated[TriplesSource, Tag("<triples>")]
    | Annotated[SkipJsonSchema[PluginSource], Tag("<plugin>")],
    Discriminator(_tag),
]
