"""Withholds a platform's own schemas and credential columns, judged from the catalog before any row is read.

A column that its name alone does not give away is judged by its values, when the table is loaded.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.credentials import allowlist
from sense_pipelines.sources.credentials.masking import report_columns, report_view
from sense_pipelines.sources.credentials.names import CredentialKind, classify_name, hides_credential
from sense_pipelines.sources.databases.relations import Attribute, FullName, Relation
from sense_pipelines.sources.names import find_name, table_spec
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.pack.sources import ServerSource, TabularSource
from sense_runtime.text.budget import counted

_TEXT_OR_BYTES = re.compile(r"text|character.*|varchar|bytea|blob|uuid", re.IGNORECASE)
# Nobody else gives a schema one of these names.
_BY_NAME = {
    "Supabase": ["supabase_*", "_supavisor", "_realtime", "graphql_public", "pgsodium", "pgsodium_masks"],
    "Hasura": ["hdb_catalog", "hdb_views", "hdb_pro_catalog"],
    "Timescale": ["_timescaledb_*", "timescaledb_information", "timescaledb_experimental"],
    "Neon": ["neon_auth", "neon_migration"],
    "Citus": ["citus_internal", "columnar_internal"],
    "Heroku": ["_heroku", "heroku_ext"],
    "PgBouncer": ["pgbouncer"],
    "pglogical": ["pglogical"],
}
# These names are anybody's, so each schema is known by a table and a column that the platform puts in it.
_BY_CONTENT = {
    "Supabase": [
        "auth.users.raw_app_meta_data",
        "auth.users.instance_id",
        "auth.users.encrypted_password",
        "auth.refresh_tokens.instance_id",
        "storage.objects.bucket_id",
        "vault.secrets.nonce",
        "vault.decrypted_secrets.decrypted_secret",
        "realtime.subscription.claims",
    ],
    "Nhost": ["auth.user_security_keys.credential_public_key", "storage.files.uploaded_by_user_id"],
}
# Once its `auth` schema shows whose the database is, the platform's other schemas are its own as well.
_BESIDE_AUTH = {"Supabase": ["storage", "vault", "realtime", "extensions", "graphql", "net", "cron", "_analytics"]}


class SensitiveFilter:
    def __init__(
        self, source: Fetched, relations: Sequence[Relation], names: Mapping[FullName, str], report: LoadReport
    ) -> None:
        self._source, self._names, self._report = source, names, report
        self._relations = {one.full_name: one for one in relations}
        self._targets = allowlist.declared_targets([source])
        self._platforms = _platform_schemas(relations)
        self._left_out: dict[str, list[str]] = defaultdict(list)
        self.referenced: dict[FullName, set[str]] = defaultdict(set)
        """The columns that a foreign key refers to."""
        for key in (key for relation in relations for key in relation.foreign_keys):
            self.referenced[key.target].update(key.references)

    def aliases(self, relation: Relation) -> tuple[str, ...]:
        return self._names.get(relation.full_name, relation.name), relation.name, ".".join(relation.full_name)

    def columns(self, relation: Relation, wanted: Sequence[Attribute]) -> list[Attribute]:
        """The wanted columns that may be read."""
        table_id = f"{self._source.name}.{self._names[relation.full_name]}"
        if not wanted:
            return []
        if relation.schema in self._platforms and not self._is_named(relation):
            self._left_out[relation.schema].append(table_id)
            return []
        if read := self._credential_behind(relation):
            report_view(self._report, table_id, read)
            return []
        withheld = [one for one in wanted if self._is_credential(relation, one) and not self._is_needed(relation, one)]
        report_columns(self._report, table_id, [one.name for one in withheld], len(withheld) == len(wanted))
        return [column for column in wanted if column not in withheld]

    def report_schemas(self) -> None:
        for schema, tables in self._left_out.items():
            self._report.withhold(
                f"{self._source.name}: left out the schema '{schema}' ({counted(len(tables), 'table')}), which is "
                f"{self._platforms[schema]}'s own. To load a table of it, name it under the source's 'keep'.",
                tables,
            )

    def _is_named(self, relation: Relation) -> bool:
        spec, name = self._source.spec, self._names[relation.full_name]
        if isinstance(spec, ServerSource) and find_name(relation.schema, spec.schemas):
            return True
        if isinstance(spec, TabularSource) and find_name(name, spec.tables):
            return True
        starts = (f"{relation.schema}.".lower(), f"{name}.".lower())
        is_included = any(f"{pattern.lower()}.".startswith(starts) for pattern in self._source.include)
        is_target = any(f".{name.lower()}." in target for target in self._targets)
        return is_included or is_target or allowlist.keeps_table(self._source, self.aliases(relation))

    def _is_credential(self, relation: Relation, column: Attribute) -> bool:
        is_plain = classify_name(column.name) >= CredentialKind.KEY and _TEXT_OR_BYTES.fullmatch(column.type)
        return bool(is_plain) and not allowlist.keeps_column(self._source, self.aliases(relation), column.name)

    def _is_needed(self, relation: Relation, column: Attribute) -> bool:
        """Whether a key or the pack's `types` need the column. It is then dealt with when the table is loaded."""
        table = self._names[relation.full_name]
        if find_name(column.name, table_spec(self._source, table).types):
            return True
        own = [*relation.primary_key, *(name for key in relation.foreign_keys for name in key.columns)]
        is_declared = allowlist.is_declared_key(self._source, table, column.name, self._targets)
        return is_declared or column.name in own or column.name in self.referenced[relation.full_name]

    def _credential_behind(self, view: Relation) -> str | None:
        """A credential column that the view reads, and may show under another name."""
        if allowlist.keeps_table(self._source, self.aliases(view)):
            return None
        for full_name, name in view.reads:
            origin = self._relations.get(full_name)
            is_read = origin and any(one.name == name and self._is_credential(origin, one) for one in origin.columns)
            if is_read and name and hides_credential((one.name for one in view.columns), name):
                return f"{full_name[1]}.{name}"
        return None


def _platform_schemas(relations: Sequence[Relation]) -> dict[str, str]:
    """The schemas in which a hosting platform or an extension keeps its own records, each with the platform's name."""
    schemas = {relation.schema for relation in relations}
    columns = {f"{one.schema}.{one.name}.{column.name}" for one in relations for column in one.columns}
    found = {
        mark.partition(".")[0]: platform for platform, marks in _BY_CONTENT.items() for mark in marks if mark in columns
    }
    found |= {schema: found["auth"] for schema in _BESIDE_AUTH.get(found.get("auth", ""), ()) if schema in schemas}
    for platform, patterns in _BY_NAME.items():
        found |= {schema: platform for schema in schemas if any(fnmatchcase(schema, one) for one in patterns)}
    return found
