"""Masks the secrets in documents and records, and tells the load report what was withheld, never quoting it."""

from collections.abc import Iterable, Sequence
from typing import Any

from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.credentials.allowlist import keeps_field, keeps_file
from sense_pipelines.sources.credentials.names import is_credential
from sense_pipelines.sources.credentials.scanner import Secret, mask_secrets, mask_value
from sense_pipelines.sources.names import name_list
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.chunking.pages import page_label, page_starts

ADVICE = "If that is wrong, name it under the source's 'keep'."
_LOCATIONS_SHOWN = 20


class FileMasker:
    def __init__(self, source: Fetched, file: str) -> None:
        self._source, self._file = source, file
        self._is_kept = keeps_file(source, file)
        self._locations: dict[str, None] = {}
        self._fields: dict[str, None] = {}

    def text(self, text: str, *, is_code: bool = False) -> str:
        """Masks a whole file's text."""
        if self._is_kept:
            return text
        text, secrets = mask_secrets(text, is_code=is_code)
        self._locations |= dict.fromkeys(_locations(text, secrets) if secrets else ())
        return text

    def value(self, value: Any, place: str, field: str = "") -> Any:
        """Masks a record's field, or another value that has a single location. It may be nested."""
        if self._is_kept or (field and keeps_field(self._source, field)):
            return value
        if isinstance(value, dict):
            return {name: self.value(item, place, name) for name, item in value.items() if not self.drops(name, item)}
        if isinstance(value, list):
            return [self.value(item, place) for item in value]
        if isinstance(value, str) and (masked := mask_value(value)) != value:
            self._locations[place] = None
            return masked
        return value

    def report_to(self, report: LoadReport) -> None:
        where = f"{self._source.name}:{self._file}"
        if self._locations:
            places = name_list(list(self._locations), _LOCATIONS_SHOWN)
            report.withhold(f"{where}: masked what looks like a secret ({places}). {ADVICE}")
        for field in self._fields:
            report.withhold(f"{where}: left out the field '{field}', which looks like a credential. {ADVICE}")

    def drops(self, name: str, value: Any) -> bool:
        """Whether a field is a credential, and so is left out."""
        is_found = not self._is_kept and is_credential(name, value if isinstance(value, list) else [value])
        if dropped := is_found and not keeps_field(self._source, name):
            self._fields[name] = None
        return dropped


def report_columns(report: LoadReport, table_id: str, columns: Sequence[str], is_whole_table: bool) -> None:
    for column in columns:
        parts = [f"{table_id}.{column}", table_id] if is_whole_table else [f"{table_id}.{column}"]
        report.withhold(f"{table_id}.{column} is left out: it looks like a credential. {ADVICE}", parts)


def report_view(report: LoadReport, table_id: str, read: str) -> None:
    report.withhold(f"{table_id} is left out: it reads {read}, which looks like a credential. {ADVICE}", [table_id])


def _locations(text: str, secrets: Sequence[Secret]) -> Iterable[str]:
    pages, line, counted_to, key_line = page_starts(text), 1, 0, -1
    for secret in secrets:
        line += text.count("\n", counted_to, secret.start)
        counted_to = secret.start
        # A private key has a mask on each of its lines, and is listed by its first.
        if not (secret.is_private_key and line - key_line <= 1):
            yield page_label(pages, secret.start, secret.end) if pages else f"line {line}"
        key_line = line if secret.is_private_key else -1
