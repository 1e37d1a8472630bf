"""Recognises the schemas in which a hosting platform or an extension keeps its own records."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from sense_pipelines.sources.databases.relations import Relation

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


def platform_schemas(relations: Sequence[Relation]) -> dict[str, str]:
    """The platform's name, by schema."""
    schemas = {relation.schema for relation in relations}
    columns = {f"{one.schema}.{one.name}.{column.name}" for one in relations for column in one.columns}
    found = {
        mark.partition(".")[0]: platform for platform, marks in _BY_CONTENT.items() for mark in marks if mark in columns
    }
    found |= {schema: found["auth"] for schema in _BESIDE_AUTH.get(found.get("auth", ""), ()) if schema in schemas}
    for platform, patterns in _BY_NAME.items():
        found |= {schema: platform for schema in schemas if any(fnmatchcase(schema, one) for one in patterns)}
    return found
