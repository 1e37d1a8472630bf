"""Parses a PostgreSQL connection string (DSN), as a URL or as key=value pairs, to separate out its password."""

import re
from urllib.parse import unquote

ENV_REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
SECRET_KEYS = ("password", "sslpassword")

# SQLAlchemy adds its driver's name to the scheme.
_SCHEME = re.compile(r"(?P<jdbc>jdbc:)?postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_QUERY = re.compile(r"(?P<head>[^/@]*[/@].*?|[^/@]*?)\?(?P<query>\w+=.*)", re.DOTALL)
_HOST = re.compile(r"\[(?P<address>[^\]]*)\](?::(?P<after>.*))?|(?P<name>[^:]*)(?::(?P<port>.*))?", re.DOTALL)
_KEYWORD = re.compile(r"(\w+)\s*=\s*(?:'((?:\\.|[^\\'])*+)'|((?:\\.|[^\s\\'])(?:\\.|[^\s\\])*+|$))\s*", re.DOTALL)
_STRAY_SECRET = re.compile(r"(?:password|pwd)\s*=|://", re.IGNORECASE)
_EXPECTED_FORMS = (
    "must be a URL such as postgresql://user:${PASSWORD}@host:5432/database, or key=value pairs as libpq reads them"
)


def parse_dsn(dsn: str) -> dict[str, str]:
    """Returns the settings under libpq's keywords. A `ValueError` never quotes the DSN, which may hold a password."""
    dsn = dsn.strip()
    scheme = _SCHEME.match(dsn)
    settings = _parse_url(dsn[scheme.end() :]) if scheme else _parse_keywords(dsn)
    if not re.fullmatch(r"[\d,]*", ENV_REFERENCE.sub("", settings.get("port", ""))):
        raise ValueError("has a port that is not a number")
    # After a wrong separator a password is part of another value, where nothing would hide it.
    if any(_STRAY_SECRET.search(value) for key, value in settings.items() if key not in SECRET_KEYS):
        raise ValueError(_EXPECTED_FORMS)
    if scheme and scheme["jdbc"] and settings.get("ssl", "false").lower() in ("true", ""):
        # To JDBC this means that the server's certificate is checked too, unless the URL says otherwise.
        is_checked = not settings.get("sslfactory", "").endswith("NonValidatingFactory")
        settings.setdefault("sslmode", "verify-full" if is_checked else "require")
    return {key: value for key, value in settings.items() if value}


def _parse_url(rest: str) -> dict[str, str]:
    """Unlike libpq, takes a password with an unescaped `@` or `/` whole, so that no part of it passes for a host."""
    head, query = found.group("head", "query") if (found := _QUERY.fullmatch(rest)) else (rest, "")
    credentials, _, location = head.rpartition("@")
    user, _, password = credentials.partition(":")
    servers, _, database = location.partition("/")
    hosts = [host for server in servers.split(",") if (host := _HOST.fullmatch(server))]
    settings = {
        "user": user,
        "password": password,
        "host": ",".join(host["address"] or host["name"] or "" for host in hosts),
        "port": ",".join(host["after"] or host["port"] or "" for host in hosts),
        "dbname": database,
    }
    for pair in filter(None, query.split("&")):
        key, equals, value = pair.partition("=")
        if not equals or not key.isidentifier():
            raise ValueError("has a parameter after '?' that is not key=value")
        settings[key.lower()] = value
    return {key: unquote(value) for key, value in settings.items()}


def _parse_keywords(dsn: str) -> dict[str, str]:
    settings, at = {}, 0
    while found := _KEYWORD.match(dsn, at):
        settings[found[1].lower()] = re.sub(r"\\(.)", r"\1", found[2] or found[3] or "", flags=re.DOTALL)
        at = found.end()
    # Other drivers divide their pairs with semicolons.
    if not settings or at < len(dsn) or re.search(r";\s*(password|pwd)\s*=", dsn, re.IGNORECASE):
        raise ValueError(_EXPECTED_FORMS)
    return settings
