"""Turns a database's URL into a source that holds no password."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, urlencode

from sense_pipelines.scaffold.draft import Draft
from sense_runtime.errors import SenseError
from sense_runtime.pack.dsn import ENV_REFERENCE, SECRET_KEYS, parse_dsn, parse_url, secrets_in
from sense_runtime.pack.loading import expand_env

_REFERENCE_MARKS = "${}"
_WEB_SCHEMES = ("http", "https", "ftp", "file")

_Hide = Callable[[str, str], str]


def is_server(argument: str) -> bool:
    """Whether an argument may hold a password, and so must never be repeated in a message."""
    return bool(re.search(r"://|:.*@|\b(host|dbname|password)\s*=", argument) or ENV_REFERENCE.fullmatch(argument))


def add_server(draft: Draft, argument: str) -> None:
    is_reference = ENV_REFERENCE.fullmatch(argument) is not None
    address = (expand_env(argument) if is_reference else argument).strip()
    scheme = re.match(r"(\w+)(\+\w+)?://", address.lower())
    is_postgres = not scheme or scheme[1] in ("postgres", "postgresql", *_WEB_SCHEMES)
    try:
        name, write = _postgres(address) if is_postgres else _other(address, draft)
    except ValueError as error:
        raise SenseError(f"A database's address {error}. For a file on the web, download it first.") from None
    name, secrets = draft.free_name(name, "database"), {}

    def hide(key: str, secret: str) -> str:
        if ENV_REFERENCE.fullmatch(secret):
            return secret
        variable = re.sub(r"\W", "_", f"{'DB_' if name[0].isdigit() else ''}{name}_{key}", flags=re.ASCII).upper()
        secrets[variable] = secret
        return f"${{{variable}}}"

    dsn = write(hide)
    if is_reference:
        dsn = argument
    elif secrets and (holders := [variable for variable, value in os.environ.items() if value == argument]):
        dsn = f"${{{min(holders)}}}"
    else:
        draft.secrets |= secrets
    draft.sources[name] = {"type": "postgres" if is_postgres else "sql", "dsn": dsn}


def _postgres(address: str) -> tuple[str, Callable[[_Hide], str]]:
    """The database's name, and a function that writes its URL with each secret hidden."""
    settings = parse_dsn(address)
    return settings.get("dbname", ""), lambda hide: _as_url(
        {key: hide(key, value) if key in SECRET_KEYS else value for key, value in settings.items()}
    )


def _other(address: str, draft: Draft) -> tuple[str, Callable[[_Hide], str]]:
    url = parse_url(address)
    location, name = url.location, url.location.partition("/")[2].partition("/")[0]
    if url.backend == "sqlite":
        location, name = f"/{draft.written(Path(location[1:]).resolve())}", Path(location).stem

    def write(hide: _Hide) -> str:
        login = quote(url.user, _REFERENCE_MARKS) + (f":{hide('password', url.password)}" if url.password else "")
        secrets = url.secrets()
        query = {
            key: hide(key, value) if value in secrets or secrets_in(value) else value
            for key, value in url.query.items()
        }
        return _with_query(f"{url.scheme}://{login}{'@' if login else ''}{location}", query)

    return name, write


def _as_url(settings: dict[str, str]) -> str:
    rest = dict(settings)

    def part(key: str, before: str = "") -> str:
        return before + quote(rest.pop(key), _REFERENCE_MARKS) if key in rest else ""

    login = part("user") + part("password", ":")
    # A socket's folder, an IPv6 address and a list of hosts are plainer as parameters.
    server = part("host") + part("port", ":") if re.fullmatch(r"[\w.${}-]+", rest.get("host", "")) else ""
    return _with_query(f"postgresql://{login}{'@' if login else ''}{server}/{part('dbname')}", rest)


def _with_query(url: str, query: dict[str, str]) -> str:
    return f"{url}?{urlencode(query, safe=_REFERENCE_MARKS + '/', quote_via=quote)}" if query else url
