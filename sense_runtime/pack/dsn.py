"""Parses a connection string (DSN), which is PostgreSQL's or a SQLAlchemy URL, to separate out its password."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, unquote

ENV_REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
SECRET_KEYS = ("password", "sslpassword")

# SQLAlchemy adds its driver's name to the scheme.
_SCHEME = re.compile(r"(?P<jdbc>jdbc:)?postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_QUERY = re.compile(r"(?P<head>[^/@]*[/@].*?|[^/@]*?)\?(?P<query>[\w.+-]+=.*)", re.DOTALL)
_HOST = re.compile(r"\[(?P<address>[^\]]*)\](?::(?P<after>.*))?|(?P<name>[^:]*)(?::(?P<port>.*))?", re.DOTALL)
_KEYWORD = re.compile(r"(\w+)\s*=\s*(?:'((?:\\.|[^\\'])*+)'|((?:\\.|[^\s\\'])(?:\\.|[^\s\\])*+|$))\s*", re.DOTALL)
_STRAY_SECRET = re.compile(r"(?:password|pwd)\s*=|://", re.IGNORECASE)
_EXPECTED_FORMS = (
    "must be a URL such as postgresql://user:${PASSWORD}@host:5432/database, or key=value pairs as libpq reads them"
)
_URL = re.compile(r"(?P<scheme>\w+(?:\+\w+)?)://(?P<rest>.*)", re.DOTALL)
_SECRET_NAME = r"(?:password|passwd|passphrase|pwd|secret|token|api_?key|private_key|credentials_(?:base64|info))"
# As in ODBC's `Server=x;PWD={a;b}`, or in a string of libpq's.
_SECRET_PAIR = re.compile(rf"{_SECRET_NAME}\s*=\s*(\{{.*\}}|'[^']*'|[^;&\s]+)", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Url:
    """A SQLAlchemy URL, with its user, password and query decoded."""

    scheme: str
    user: str
    password: str
    location: str
    """The host, the port and the path."""
    query: dict[str, str]

    @property
    def backend(self) -> str:
        return self.scheme.partition("+")[0]

    def secrets(self) -> list[str]:
        named = [value for key, value in self.query.items() if re.search(f"{_SECRET_NAME}$", key, re.IGNORECASE)]
        inner = [found for part in (self.location, *self.query.values()) for found in _SECRET_PAIR.findall(part)]
        return list(filter(None, [self.password, *named, *inner]))

    def mapped(self, change: Callable[[str], str]) -> "Url":
        query = {key: change(value) for key, value in self.query.items()}
        return Url(self.scheme, change(self.user), change(self.password), change(self.location), query)


def parse_url(dsn: str) -> Url:
    """A `ValueError` never quotes the URL."""
    if not (url := _URL.fullmatch(dsn.strip())):
        raise ValueError("must be a SQLAlchemy URL, such as mysql://user:${PASSWORD}@host:3306/database")
    user, password, location, query = _split(url["rest"])
    return Url(url["scheme"].lower(), unquote(user), unquote(password), location, dict(parse_qsl(query)))


def masked(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = re.sub(rf"(?<!\w)(?:{re.escape(secret)}|{re.escape(quote(secret, safe=''))})(?!\w)", "***", text)
    return text


def secrets_in(dsn: str) -> list[str]:
    """The secrets of a URL, or of key=value pairs of any kind."""
    return parse_url(dsn).secrets() if _URL.fullmatch(dsn.strip()) else _SECRET_PAIR.findall(dsn)


def parse_dsn(dsn: str) -> dict[str, str]:
    """Returns the settings under libpq's keywords. A `ValueError` never quotes the DSN, which may hold a password."""
    dsn = dsn.strip()
    scheme = _SCHEME.match(dsn)
    settings = _libpq_settings(dsn[scheme.end() :]) if scheme else _parse_keywords(dsn)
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


def _split(rest: str) -> tuple[str, str, str, str]:
    """Unlike drivers, takes a password with an unescaped `@` or `/` whole, so that no part of it passes for a host."""
    head, query = found.group("head", "query") if (found := _QUERY.fullmatch(rest)) else (rest, "")
    credentials, _, location = ("", "", head) if head.startswith("/") else head.rpartition("@")
    user, _, password = credentials.partition(":")
    return user, password, location, query


def _libpq_settings(rest: str) -> dict[str, str]:
    user, password, location, query = _split(rest)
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
