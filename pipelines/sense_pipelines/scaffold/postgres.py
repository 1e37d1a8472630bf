"""Turns a PostgreSQL URL into a source that holds no password."""

import os
import re
from urllib.parse import quote, urlencode

from sense_pipelines.scaffold.draft import Draft
from sense_runtime.errors import SenseError
from sense_runtime.pack.dsn import ENV_REFERENCE, SECRET_KEYS, parse_dsn
from sense_runtime.pack.loading import expand_env

_REFERENCE_MARKS = "${}"


def is_server(argument: str) -> bool:
    """Whether an argument may hold a password, and so must never be repeated in a message."""
    return bool(re.search(r"://|:.*@|\b(host|dbname|password)\s*=", argument) or ENV_REFERENCE.fullmatch(argument))


def add_server(draft: Draft, argument: str) -> None:
    is_reference = ENV_REFERENCE.fullmatch(argument) is not None
    try:
        settings = parse_dsn(expand_env(argument) if is_reference else argument)
    except ValueError as error:
        raise SenseError(f"A database's address {error}. For a file on the web, download it first.") from None
    name = draft.free_name(settings.get("dbname", ""), "database")
    secrets = [key for key in SECRET_KEYS if key in settings and not ENV_REFERENCE.fullmatch(settings[key])]
    if is_reference:
        dsn = argument
    elif secrets and (holders := [variable for variable, value in os.environ.items() if value == argument]):
        dsn = f"${{{min(holders)}}}"
    else:
        for key in secrets:
            variable = f"{'DB_' if name[0].isdigit() else ''}{name}_{key}".upper()
            draft.secrets[variable], settings[key] = settings[key], f"${{{variable}}}"
        dsn = _as_url(settings)
    draft.sources[name] = {"type": "postgres", "dsn": dsn}


def _as_url(settings: dict[str, str]) -> str:
    rest = dict(settings)

    def part(key: str, before: str = "") -> str:
        return before + quote(rest.pop(key), _REFERENCE_MARKS) if key in rest else ""

    login = part("user") + part("password", ":")
    # A socket's folder, an IPv6 address and a list of hosts are plainer as parameters.
    server = part("host") + part("port", ":") if re.fullmatch(r"[\w.${}-]+", rest.get("host", "")) else ""
    url = f"postgresql://{login}{'@' if login else ''}{server}/{part('dbname')}"
    return f"{url}?{urlencode(rest, safe=_REFERENCE_MARKS + '/', quote_via=quote)}" if rest else url
