"""Drops, hashes or masks the credentials in a table as it is loaded, whatever its source."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from sense_pipelines.sources.base import Fetched, SourceTable
from sense_pipelines.sources.credentials import allowlist
from sense_pipelines.sources.credentials.masking import ADVICE, report_columns
from sense_pipelines.sources.credentials.names import CredentialKind, classify_name, is_credential
from sense_pipelines.sources.credentials.scanner import MASK, MIN_SECRET_CHARS, PREFILTER, mask_value
from sense_pipelines.sources.names import distinct_names, find_name
from sense_pipelines.sources.text_columns import may_contain
from sense_pipelines.sources.word_lists import word_list
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.text.budget import counted

_SAMPLED_VALUES = 100
_DIGEST_CHARS = 32
_TEXT = (pa.string(), pa.large_string())


def without_credentials(
    source: Fetched, table: SourceTable, targets: Sequence[str], report: LoadReport
) -> SourceTable | None:
    """The table without its credentials, or None if it has nothing else.

    A credential that is a key becomes its digest, so that joins still hold. `targets` is `declared_targets`.
    """
    table_id, names = f"{source.name}.{table.name}", distinct_names(table.rows.schema.names)
    first = next(table.rows, None) or pa.RecordBatch.from_pylist([], table.rows.schema)
    checked = [name for name in names if not allowlist.keeps_column(source, (table.name, *table.aliases), name)]
    keys = {*table.primary_key, *table.referenced, *(name for key in table.foreign_keys for name in key.columns)}
    keys |= {name for name in names if allowlist.is_declared_key(source, table.name, name, targets)}
    columns = dict(zip(names, first.columns, strict=True))
    found = [name for name in checked if _is_credential(name, columns[name])]
    dropped, digested = [name for name in found if name not in keys], [name for name in found if name in keys]
    report_columns(report, table_id, dropped, dropped == names)
    for name in digested:
        report.withhold(
            f"{table_id}.{name} looks like a credential, and is a key, so it holds digests in the place of its values. "
            f"{ADVICE}"
        )
    if dropped == names:
        return None
    redactor = _Redactor(names, dropped, digested, [name for name in checked if name not in {*found, *keys}])
    start = redactor.clean(first)

    def batches() -> Iterator[pa.RecordBatch]:
        yield from chain([start], map(redactor.clean, table.rows))
        for name, count in redactor.masked.items():
            report.withhold(
                f"{table_id}.{name}: masked what looks like a secret in {counted(count, 'value')}. {ADVICE}"
            )

    return replace(table, rows=pa.RecordBatchReader.from_batches(start.schema, batches()))


def _is_credential(name: str, values: pa.Array) -> bool:
    if pa.types.is_nested(values.type) and _has_credential_field(values.type):
        return True
    if pa.types.is_temporal(values.type) or not (classify_name(name) or values.type in _TEXT):
        return False
    is_empty_text = values.type in _TEXT and values.null_count == len(values)
    sample = values.drop_null()[:_SAMPLED_VALUES].to_pylist()
    return is_credential(name, sample) if sample else is_empty_text and classify_name(name) >= CredentialKind.KEY


def _has_credential_field(kind: pa.DataType) -> bool:
    fields = [kind.field(at) for at in range(kind.num_fields)]
    return any(
        (classify_name(one.name) >= CredentialKind.KEY and one.type in _TEXT) or _has_credential_field(one.type)
        for one in fields
    )


class _Redactor:
    def __init__(self, names: list[str], dropped: list[str], digested: list[str], scanned: list[str]) -> None:
        self._names, self._dropped, self._digested, self._scanned = names, set(dropped), digested, scanned
        # A table of settings has a row for each, and names it in another column.
        self._setting = next(filter(None, (find_name(word, names) for word in word_list("settingNames"))), None)
        self.masked: dict[str, int] = {}
        """How many values of each column were changed."""

    def clean(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = dict(zip(self._names, batch.columns, strict=True))
        changed = {name: _digests(columns[name]) for name in self._digested}
        changed |= {name: self._masked(name, columns) for name in self._scanned}
        kept = {name: changed.get(name, column) for name, column in columns.items() if name not in self._dropped}
        fields = dict(zip(self._names, batch.schema, strict=True))
        schema = pa.schema(fields[name].with_name(name).with_type(column.type) for name, column in kept.items())
        return pa.record_batch(list(kept.values()), schema)

    def _masked(self, name: str, columns: dict[str, pa.Array]) -> pa.Array:
        column = columns[name]
        is_wrapped = isinstance(column, pa.ExtensionArray)  # As JSON is.
        text = column.storage if is_wrapped else column
        if text.type not in _TEXT:
            return column
        is_suspect = (pc.max(pc.binary_length(text)).as_py() or 0) >= MIN_SECRET_CHARS and may_contain(text, PREFILTER)
        clear = _replaced(text, pc.match_substring_regex(text, PREFILTER), mask_value) if is_suspect else text
        if classify_name(name):  # Its first rows did not show it to be one.
            clear = _replaced(clear, pc.is_valid(clear), lambda value: MASK if _is_late_secret(name, value) else value)
        if self._setting and name.lower() in word_list("settingValues") and columns[self._setting].type in _TEXT:
            clear = _without_secret_settings(columns[self._setting], clear)
        if clear is not text and (count := pc.sum(pc.not_equal(clear, text)).as_py()):
            self.masked[name] = self.masked.get(name, 0) + count
        return pa.ExtensionArray.from_storage(column.type, clear) if is_wrapped else clear


def _is_late_secret(name: str, value: str) -> bool:
    return len(value) >= _DIGEST_CHARS // 2 and not value.isalpha() and is_credential(name, [value])


def _replaced(text: pa.Array, chosen: pa.Array, change: Callable[[str], str]) -> pa.Array:
    chosen = chosen.fill_null(False)
    if not chosen.true_count:
        return text
    return pc.replace_with_mask(text, chosen, pa.array(map(change, text.filter(chosen).to_pylist()), text.type))


def _without_secret_settings(settings: pa.Array, values: pa.Array) -> pa.Array:
    secret = [name for name in settings.drop_null().unique().to_pylist() if classify_name(name) >= CredentialKind.KEY]
    chosen = pc.and_(pc.is_in(settings, pa.array(secret, settings.type)), pc.is_valid(values))
    return _replaced(values, chosen, lambda value: MASK if is_credential("password", [value]) else value)


def _digests(values: pa.Array) -> pa.Array:
    digests = (None if one is None else hashlib.sha256(str(one).encode()).hexdigest() for one in values.to_pylist())
    return pa.array((digest and digest[:_DIGEST_CHARS] for digest in digests), pa.large_string())
