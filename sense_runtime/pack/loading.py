"""Finds, reads and validates pack.json and the JSON files beside it, and expands `${NAME}` references."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from sense_runtime.errors import SenseError
from sense_runtime.pack.base import check_format_version, explain
from sense_runtime.pack.dsn import ENV_REFERENCE
from sense_runtime.pack.merging import merged
from sense_runtime.pack.model import PACK_FORMAT, Pack
from sense_runtime.pack.sources import Source

PACK_FILE = "pack.json"
GOLD_FILE = "gold.json"

ModelT = TypeVar("ModelT", bound=BaseModel)


@dataclass(frozen=True)
class PackFile:
    path: Path
    pack: Pack
    """With all that it inherits."""
    base: "PackFile | None" = None
    """The pack that it extends."""
    written: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The file's own JSON."""

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def paths(self) -> list[Path]:
        """This file, and each that it extends."""
        return [self.path, *(self.base.paths if self.base else ())]

    def folder_of(self, *keys: str) -> Path:
        """Where a relative path under these keys starts: in the folder of the pack that has them in its own file."""
        value: Any = self.written
        for key in keys:
            value = value.get(key) if isinstance(value, Mapping) else None
        return self.base.folder_of(*keys) if self.base and value is None else self.folder

    def path_of(self, written: str, *keys: str) -> Path:
        """Resolves the path that is written under these keys."""
        return _resolved(self.folder_of(*keys), written)


def _resolved(folder: Path, written: str) -> Path:
    """Backslashes count as slashes, so a pack written on Windows works elsewhere."""
    return folder / os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111 (pathlib raises on an unknown user)


def find_pack_file(target: str | Path) -> Path | None:
    """The pack file that a folder or file name stands for, if there is one."""
    if target == "":  # Which pathlib would take for the working folder.
        return None
    path = Path(os.path.expanduser(target))  # noqa: PTH111 (pathlib raises on an unknown user)
    if os.path.isdir(path):  # noqa: PTH112 (pathlib raises on a name that is too long)
        path /= PACK_FILE
    return path.resolve() if os.path.isfile(path) else None  # noqa: PTH113


def load_pack(path: Path) -> PackFile:
    return _load(path, ())[0]


def _load(path: Path, extended_by: tuple[Path, ...]) -> tuple[PackFile, Any]:
    """The pack, and its JSON with all that it inherits."""
    own, resolved = read_json(path), path.resolve()
    _check_storable(own, path)
    if not (isinstance(own, dict) and isinstance(written := own.get("extends"), str)):
        return PackFile(resolved, _validated(own, Pack, path), written=own), own
    if (found := find_pack_file(_resolved(resolved.parent, expand_env(written)))) is None:
        raise SenseError(f"{path} extends '{written}', where there is no pack. Give a pack's folder or its file.")
    if found in (resolved, *extended_by):
        raise SenseError(f"{path} extends '{written}', which leads back to it. A pack cannot extend itself.")
    base, inherited = _load(found, (*extended_by, resolved))
    try:
        data = merged(
            inherited, check_format_version(own, PACK_FORMAT), has_gold=resolved.with_name(GOLD_FILE).exists()
        )
    except ValueError as error:
        raise SenseError(f"{path} is not valid: {error}") from None
    pack, ancestor = _validated(data, Pack, path), base
    while ancestor.base and ancestor.pack.name.lower() != pack.name.lower():
        ancestor = ancestor.base
    if ancestor.pack.name.lower() == pack.name.lower():
        raise SenseError(f"{path} has the name of {ancestor.path}, which it extends. Give it a name of its own.")
    return PackFile(resolved, pack, base, own), data


def read_model(path: Path, model: type[ModelT]) -> ModelT:
    data = read_json(path)
    _check_storable(data, path)
    return _validated(data, model, path)


def _validated(data: Any, model: type[ModelT], path: Path) -> ModelT:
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
