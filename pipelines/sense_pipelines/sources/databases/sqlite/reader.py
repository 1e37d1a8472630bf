"""The `sqlite` source: every table and view of a database file, with its keys."""

import marshal
import re
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path

from sense_pipelines.sources.base import Fetched, Part, SourceFile, SourceTable
from sense_pipelines.sources.credentials.allowlist import keeps_column, keeps_table
from sense_pipelines.sources.credentials.masking import report_view
from sense_pipelines.sources.credentials.names import CredentialKind, classify_name, hides_credential
from sense_pipelines.sources.databases.queries import failed, plain_selection, queries_of
from sense_pipelines.sources.databases.sqlite_columns import SqliteColumn, sqlite_rows
from sense_pipelines.sources.decoding import ENCODING_ADVICE
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.names import NameSelection, distinct_names, find_name, table_prefix, table_spec
from sense_pipelines.sources.parts import as_part, digest_of
from sense_pipelines.sources.signatures import is_sqlite
from sense_pipelines.sources.type_inference.inference import infer_types
from sense_runtime.artifacts.catalog import ForeignKey, quote
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError

# The tables in which the full-text and R-tree modules keep their indexes.
_SHADOWS = ("data", "idx", "content", "docsize", "config", "segments", "segdir", "stat", "node", "parent", "rowid")
# A full-text index over another table's rows, or a view of such an index.
_INDEX_ONLY = re.compile(r"USING\s+(fts\d\s*\(.*\bcontent\s*=|fts5vocab|fts4aux)", re.IGNORECASE | re.DOTALL)
_HASHED_ROWS = 1_024


def read_sqlite(source: Fetched, report: LoadReport) -> Iterator[SourceTable | Part]:
    selection = NameSelection(source)
    for file in source.files:
        where = f"{source.name}:{file.name}"
        quota.begin(where, file.size)
        if not is_sqlite(file.path):
            raise SenseError(f"{where} is not a SQLite database, or is encrypted. Check the source's path and type.")
        try:
            with closing(sqlite3.connect(f"{file.path.resolve().as_uri()}?mode=ro&immutable=1", uri=True)) as database:
                database.text_factory = _text_factory(file.encoding, where, report.notes)
                yield from _Database(database, source, file, selection, report).tables()
        except sqlite3.Error as error:
            raise SenseError(f"{where} cannot be read: {error}. Check it with PRAGMA integrity_check.") from None
    selection.check_all_matched()


def copy_database(origin: Path, target: Path) -> None:
    """Copies through SQLite, so that rows still in a write-ahead log come along and none is half written."""
    if not is_sqlite(origin):
        shutil.copyfile(origin, target)  # Reading it gives the error, with the source's name.
        return
    target.unlink(missing_ok=True)
    # With no log or journal nothing is being written, and a folder that is read-only could not take their files.
    is_quiet = not any(Path(f"{origin.resolve()}-{ending}").exists() for ending in ("wal", "journal"))
    for options in ("mode=ro", "immutable=1") if is_quiet else ("mode=ro",):
        try:
            with (
                closing(sqlite3.connect(f"{origin.resolve().as_uri()}?{options}", uri=True)) as live,
                closing(sqlite3.connect(target)) as copy,
            ):
                # Takes the read lock within the time-out; `backup` alone would wait for ever.
                live.execute("BEGIN")
                live.execute("SELECT count(*) FROM sqlite_master").fetchone()
                live.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.Error as error:
            cause = error
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
                break
        else:
            return
    raise SenseError(f"{origin} cannot be copied: {cause}. Check the file, and build again when no program locks it.")


def _text_factory(encoding: str | None, where: str, notes: list[str]) -> Callable[[bytes], str]:
    """A decoder that tries UTF-8, and then `encoding` or cp1252. One value is too short to detect an encoding."""

    @cache
    def default_encoding() -> str:
        notes.append(f"{where}: values that are not UTF-8 were read as cp1252. If they look wrong, {ENCODING_ADVICE}.")
        return "cp1252"

    def decode(data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data.decode(encoding or default_encoding(), "replace")

    return decode


@dataclass
class _Database:
    _connection: sqlite3.Connection
    _source: Fetched
    _file: SourceFile
    _selection: NameSelection
    _report: LoadReport

    @cached_property
    def _prefix(self) -> str:
        return table_prefix(self._source, self._file)

    def tables(self) -> Iterator[SourceTable | Part]:
        listed = self._connection.execute(
            "SELECT name, rootpage, sql FROM sqlite_master WHERE type IN ('table', 'view') "
            r"AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name"
        ).fetchall()
        virtual = [name for name, _, sql in listed if sql.upper().startswith("CREATE VIRTUAL")]
        shadows = {f"{name}_{ending}" for name in virtual for ending in _SHADOWS}
        queries = queries_of(self._source, "sqlite")
        for table, page, sql in listed:
            if table in shadows or (table in virtual and _INDEX_ONLY.search(sql)):
                continue
            quota.begin(f"{self._source.name}:{self._file.name}, table '{table}',", self._file.size)
            if self._selection.skips_table(self._prefix + table):
                continue
            if find_name(table, queries) or (queries and not self._source.include):
                self._mark_patterns(table, table)
            elif page or self._check_reads(table, table) is not None:
                yield from self._part(sql, table, table)
        for number, (name, sql) in enumerate(queries.items()):
            quota.begin(f"{self._source.name}:{self._file.name}, query '{name}',", self._file.size)
            # Under its own name, the view would hide a table of that name from the queries.
            view = f"sense query {number}"
            try:
                self._connection.execute(f"CREATE TEMP VIEW {quote(view)} AS {sql}")
                if (lost := self._check_reads(view, name, sql)) is not None:
                    yield from self._part(sql, view, name, lost)
            except sqlite3.OperationalError as error:
                raise SenseError(f"Source '{self._source.name}': {failed(name, error)}") from None

    def _mark_patterns(self, table: str, name: str) -> None:
        """Count the patterns that name a table as matched, though it is not loaded."""
        with suppress(sqlite3.OperationalError):  # A view may be broken.
            self._selection.columns(self._prefix + name, [one.name for one in self._columns(table)])

    def _part(self, sql: str, table: str, called: str, lost: set[str] | None = None) -> Iterator[SourceTable | Part]:
        def key() -> object:
            referenced = sorted(column for name, column in self._referenced if name == table.lower())
            shape = [self._prefix, called, sql, repr(self._columns(table)), referenced, sorted(lost or ())]
            return [self._digest(table), shape]

        return as_part(self._source, self._report, key, self._read(table, called, lost), self._selection)

    def _digest(self, table: str) -> str:
        """Any write changes the file, so only a table's own rows tell whether it has changed."""

        def blocks() -> Iterator[bytes]:
            rows = self._connection.execute(f"SELECT * FROM {quote(table)}")
            while some := rows.fetchmany(_HASHED_ROWS):
                quota.credit(len(block := marshal.dumps(some, 2)))  # Later versions depend on objects' identities.
                yield block

        decode, self._connection.text_factory = self._connection.text_factory, str
        try:
            return digest_of(blocks())
        except sqlite3.Error:  # Its text is not UTF-8, or reading it says what is wrong.
            return self._file.sha256
        finally:
            self._connection.text_factory = decode

    @cached_property
    def _referenced(self) -> set[tuple[str, str]]:
        """The tables and columns that foreign keys name, in lower case."""
        listed = self._connection.execute(
            'SELECT "table", "to" FROM sqlite_master, pragma_foreign_key_list(name) WHERE rootpage'
        )
        return {(table.lower(), column.lower()) for table, column in listed if column}

    def _id(self, table: str) -> str:
        return f"{self._source.name}.{self._prefix}{table}"

    def _check_reads(self, view: str, name: str, query: str = "") -> set[str] | None:
        """The excluded columns that a plain query merely shows, in lower case.

        None if a view, virtual table or query must be left out, since it cannot be run here, or may show what is
        excluded or a credential.
        """
        reads: list[tuple[str, str, str | None]] = []

        def authorizer(action: int, origin: str | None, column: str | None, _: str | None, within: str | None) -> int:
            if action == sqlite3.SQLITE_READ and origin and origin != view and (column or query):
                reads.append((origin, column or "", within))
            return sqlite3.SQLITE_OK

        self._connection.set_authorizer(authorizer)
        try:
            self._connection.execute(f"SELECT * FROM {quote(view)} LIMIT 1").fetchall()
        except sqlite3.OperationalError as error:
            if query:
                raise
            self._report.notes.append(f"{self._id(name)} is left out: SQLite cannot run it here ({error}).")
            return None
        finally:
            self._connection.set_authorizer(None)
        plain = plain_selection(query, "sqlite") if query else None
        lost, reasons = set(), []
        for origin, column in dict.fromkeys(read[:2] for read in reads):
            if not (cause := self._why_excluded(origin, column)):
                continue
            if plain and column and origin.lower() == plain.table and column.lower() not in plain.used:
                lost.add(column.lower())
            else:
                reasons.append(f"it reads {origin}{'.' if column else ''}{column}, which {cause}")
        if reasons:
            self._report.notes.append(f"{self._id(name)} is left out: {reasons[0]}.")
        if reasons or self._hides_credential(view, name, [read[:2] for read in reads if query or read[2] == view]):
            self._mark_patterns(view, name)
            return None
        return lost

    def _why_excluded(self, table: str, column: str) -> str | None:
        if self._selection.excludes(self._prefix + table, column):
            return "is excluded"
        stored = self._columns(table) if self._source.exclude else []
        is_generated = any(one.generated and one.name == column for one in stored)
        if is_generated and any(self._selection.excludes(self._prefix + table, one.name) for one in stored):
            return "may be computed from an excluded column"
        return None

    def _hides_credential(self, view: str, name: str, reads: Iterable[tuple[str, str]]) -> bool:
        for origin, column in () if keeps_table(self._source, [self._prefix + name]) else reads:
            is_plain = classify_name(column) >= CredentialKind.KEY
            is_withheld = is_plain and not keeps_column(self._source, [self._prefix + origin], column)
            if is_withheld and hides_credential((one.name for one in self._columns(view)), column):
                report_view(self._report, self._id(name), f"{origin}.{column}")
                return True
        return False

    def _read(self, table: str, called: str, lost: set[str] | None = None) -> Iterator[SourceTable]:
        """A query has `lost`, and is loaded even if `include` does not name it."""
        name, table_id = self._prefix + called, self._id(called)
        stored = self._columns(table)
        chosen = self._selection.columns(name, written := [one.name for one in stored])
        if lost is not None and not chosen:
            chosen = NameSelection(replace(self._source, include=())).columns(name, written)
        kept = {as_: stored[at] for at, as_ in chosen.items()}
        has_excluded = any(self._selection.excludes(name, one.name) for one in stored)
        for column, one in list(kept.items()):
            if (is_lost := one.name.lower() in (lost or ())) or (one.generated and has_excluded):
                cause = "holds what is excluded" if is_lost else "may be computed from an excluded column"
                self._report.notes.append(f"{table_id}.{column} is left out: it {cause}.")
                del kept[column]
        if not kept:
            return
        rows = sqlite_rows(self._connection, table, kept)
        (count,) = self._connection.execute(f"SELECT count(*) FROM {quote(table)}").fetchone()
        loaded_as = {one.name.lower(): column for column, one in kept.items()}
        key = [one.name.lower() for one in sorted(stored, key=lambda one: one.key_position) if one.key_position]
        with infer_types(name, rows, table_spec(self._source, name), table_id, self._report.notes) as result:
            yield replace(
                result,
                rows_read=count,
                primary_key=tuple(loaded_as[one] for one in key) if loaded_as.keys() >= set(key) else (),
                foreign_keys=tuple(self._foreign_keys(table, loaded_as)),
                referenced=tuple(as_ for one, as_ in loaded_as.items() if (table.lower(), one) in self._referenced),
            )

    def _columns(self, table: str) -> list[SqliteColumn]:
        described = self._connection.execute("SELECT name, type, pk, hidden FROM pragma_table_xinfo(?)", (table,))
        return [
            SqliteColumn(name, kind.upper(), key, hidden > 1) for name, kind, key, hidden in described if hidden != 1
        ]

    def _foreign_keys(self, table: str, loaded_as: Mapping[str, str]) -> Iterator[ForeignKey]:
        """Yields the keys as declared: a target may be in another case, or missing. No `references` means its key."""
        listed = self._connection.execute(
            'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq', (table,)
        ).fetchall()
        for (_, target), group in groupby(listed, key=lambda row: row[:2]):
            pairs = [(column.lower(), reference) for _, _, column, reference in group]
            if all(column in loaded_as for column, _ in pairs):
                yield ForeignKey(
                    columns=tuple(loaded_as[column] for column, _ in pairs),
                    table=self._id(target),
                    references=tuple(distinct_names([reference for _, reference in pairs if reference])),
                )
