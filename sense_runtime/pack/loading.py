"""Finds, reads and validates pack.json and the JSON files beside it, and expands `${NAME}` references."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from sense_runtime.errors import SenseError
from sense_runtime.pack.base import explain
from sense_runtime.pack.dsn import ENV_REFERENCE
from sense_runtime.pack.model import Pack
from sense_runtime.pack.sources import Source

PACK_FILE = "pack.json"

ModelT = TypeVar("ModelT", bound=BaseModel)


@dataclass(frozen=True)
class PackFile:
    path: Path
    pack: Pack

    @property
    def folder(self) -> Path:
        return self.path.parent

    def path_of(self, written: str) -> Path:
        """Resolves a source's `path`. Backslashes count as slashes, so a pack written on Windows works elsewhere."""
        path = os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111 (pathlib raises on an unknown user)
        return self.folder / path


def find_pack_file(target: str | Path) -> Path | None:
    """The pack file that a folder or file name stands for, if there is one."""
    if target == "":  # Which pathlib would take for the working folder.
        return None
    path = Path(os.path.expanduser(target))  # noqa: PTH111 (pathlib raises on an unknown user)
    if os.path.isdir(path):  # noqa: PTH112 (pathlib raises on a name that is too long)
        path /= PACK_FILE
    return path.resolve() if os.path.isfile(path) else None  # noqa: PTH113


def load_pack(path: Path) -> PackFile:
    return PackFile(path.resolve(), read_model(path, Pack))


def read_model(path: Path, model: type[ModelT]) -> ModelT:
    data = read_json(path)
    _check_storable(data, path)
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise SenseError(f"{path} is not valid: {explain(error)}") from None


def _check_storable(data: Any, path: Path) -> None:
    """Refuses lone surrogates and NaN, which Python's JSON parser accepts but a build cannot store."""
    try:
        json.dumps(data, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeEncodeError as error:
        half = f"\\u{ord(error.object[error.start]):04x}"
        raise SenseError(f"{path} is not valid JSON: {half} is half of a character. Remove it.") from None
    except ValueError:
        raise SenseError(f"{path} is not valid JSON: it holds NaN or an infinite number. Write a finite one.") from None
    except RecursionError:
        raise SenseError(f"{path} is not valid JSON: it is nested too deeply.") from None


def read_json(path: Path) -> Any:
    """Reads JSON as editors save it: UTF-8, UTF-16 or Windows-1252, with or without a byte order mark."""
    try:
        data = path.read_bytes()
        try:
            text = data.decode(json.detect_encoding(data))
        except UnicodeDecodeError:
            text = data.decode("cp1252")
        return json.loads(text, object_pairs_hook=_unique_keys)
    except OSError as error:
        raise SenseError(f"Cannot read {path}: {error.strerror}.") from None
    except json.JSONDecodeError as error:
        raise SenseError(
            f"{path} is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}."
        ) from None
    except (ValueError, RecursionError) as error:
        raise SenseError(f"{path} is not valid JSON: {error}.") from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key '{key}' appears twice in one object")
        found[key] = value
    return found


def bucket_address(source: Source) -> str | None:
    """The source's `path` with its variables filled in, if it is in object storage."""
    path = expand_env(source.path or "")
    return path if is_bucket(path) else None


def is_bucket(path: str) -> bool:
    return path.lower().startswith(("s3://", "gs://"))


def expand_dsn(dsn: str) -> str:
    """As `expand_env`, but a variable that is a URL's password is escaped."""
    password = rf"(://[^/@:]*:)({ENV_REFERENCE.pattern})(?=@)"
    return expand_env(re.sub(password, lambda found: found[1] + quote(expand_env(found[2]), safe=""), dsn))


def expand_env(text: str) -> str:
    """Replace each `${NAME}` from the environment. The result may be a secret: never store or show it."""

    def value(match: re.Match[str]) -> str:
        if not (found := os.environ.get(match[1])):
            raise SenseError(f"The pack uses ${{{match[1]}}}, but the environment variable {match[1]} is not set.")
        return found

    return ENV_REFERENCE.sub(value, text)
