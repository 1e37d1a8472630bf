"""Turns the URL parameters of other drivers into libpq's. One that is unknown is left for libpq to refuse."""

import os
from collections.abc import Mapping

from sense_runtime.errors import SenseError

# From the weakest.
_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_SCHEMA_KEYS = ("schema", "currentschema")
_RENAMED = {
    "applicationname": "application_name",
    "channelbinding": "channel_binding",
    "connecttimeout": "connect_timeout",
    "logintimeout": "connect_timeout",
    "username": "user",
}
_SERVER_TYPES = {"master": "primary", "primary": "primary", "secondary": "standby", "slave": "standby"}
# These tune a driver's pool, caches and time-outs, or tag its connections. None of them bears on security.
_IGNORED = """
    pgbouncer connection_limit pool_timeout socket_timeout statement_cache_size max_connection_lifetime
    max_idle_connection_lifetime supa workaround uselibpqcompat pool_mode statement_timeout query_timeout
    prepared_statement_cache_size pool_max_conns pool_min_conns pool_max_conn_lifetime pool_max_conn_idle_time
    default_query_exec_mode statement_cache_capacity sockettimeout tcpkeepalive preparethreshold preferquerymode
    preparedstatementcachequeries preparedstatementcachesizemib rewritebatchedinserts defaultrowfetchsize stringtype
    binarytransfer autosave readonly loggerlevel loadbalancehosts assumeminserverversion characterencoding useunicode
"""
_TRANSLATED = ("ssl", "sslaccept", "sslfactory", "targetservertype")


def schemas_in(settings: Mapping[str, str]) -> list[str]:
    """The schemas named by Prisma's `schema` parameter or JDBC's `currentSchema`."""
    return [name.strip() for key in _SCHEMA_KEYS for name in settings.get(key, "").split(",") if name.strip()]


def for_libpq(settings: Mapping[str, str]) -> dict[str, str]:
    if "sslidentity" in settings:
        raise SenseError(
            "The dsn has Prisma's sslidentity, a PKCS #12 file, which libpq cannot read. "
            "Convert it to PEM files, and give them as sslcert and sslkey."
        )
    dropped = {*_IGNORED.split(), *_SCHEMA_KEYS, *_TRANSLATED}
    result = {_RENAMED.get(key, key): value for key, value in settings.items() if key not in dropped}
    if kind := _SERVER_TYPES.get(settings.get("targetservertype", "").lower()):
        result.setdefault("target_session_attrs", kind)
    if "sslaccept" in settings and "sslcert" in result and "sslkey" not in result:
        result.setdefault("sslrootcert", result.pop("sslcert"))  # To Prisma, that is the authority's certificate.
    if mode := _ssl_mode(settings):
        result["sslmode"] = mode
    trusts_system = settings.get("sslaccept") == "strict" or settings.get("sslfactory", "").endswith("JavaSSLFactory")
    if trusts_system and mode == "verify-full" and "PGSSLROOTCERT" not in os.environ:
        result.setdefault("sslrootcert", "system")
    return result


def _ssl_mode(settings: Mapping[str, str]) -> str | None:
    """The strongest mode that any parameter asks for. Another driver's parameter never weakens libpq's default."""
    spellings = {"true": "require", "1": "require", "no-verify": "require", "false": "disable", "0": "disable"}
    own, other = (spellings.get(value := settings.get(key, "").lower(), value) for key in ("sslmode", "ssl"))
    is_strict = settings.get("sslaccept") == "strict" and own != "disable"
    asked = [other or "disable", "verify-full" if is_strict else "disable"]
    without = own or os.environ.get("PGSSLMODE") or "prefer"
    if not {without, *asked} <= set(_SSL_MODES):
        raise SenseError(f"The dsn's ssl or sslmode must be one of true, false, {', '.join(_SSL_MODES)}.")
    strongest = max(without, *asked, key=_SSL_MODES.index)
    return strongest if own or strongest != without else None
